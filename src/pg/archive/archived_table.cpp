#include "pg/archive/archived_table.h"

extern "C" {
#include "access/htup_details.h"
#include "mb/pg_wchar.h"
}

namespace asof::pg {
namespace {

// Writer and Reader have the same calls, so that one function states the layout for both.
class Writer {
 public:
  void plain(const auto& value) { append(out, value); }
  void flag(bool value) { append(out, uint8_t{value}); }
  void bytes(const std::string& value) { append_sized(out, value); }
  void text(const std::string& value) { bytes(value); }
  void name(const std::string& value) { bytes(value); }
  void list(const auto& items, auto each) {
    plain(static_cast<uint32_t>(std::ranges::distance(items)));
    std::ranges::for_each(items, each);
  }
  void options(const Options& options) {
    list(options, [&](const auto& option) {
      name(option.first);
      text(option.second);
    });
  }
  void signatures(const std::map<std::string, uint64_t>& signatures) {
    list(signatures, [&](const auto& signature) {
      text(signature.first);
      plain(signature.second);
    });
  }

  std::string out;
};

class Reader {
 public:
  explicit Reader(Bytes stored) : in(stored) {}

  template <class T>
  void plain(T& value) {
    value = in.read<T>();
  }
  void flag(bool& value) { value = in.read<uint8_t>() != 0; }
  void bytes(std::string& value) { value = in.read_sized(); }
  void text(std::string& value) {
    bytes(value);
    require_sound(call([&] { return pg_verifymbstr(value.data(), value.size(), true); }),
                  "a text is not in its encoding");
  }
  void name(std::string& value) {
    text(value);
    require_sound(!value.empty() && value.size() < NAMEDATALEN, "a name is empty or too long");
  }
  void list(auto& items, auto each) {
    repeat([&] { each(items.emplace_back()); });
  }
  void options(Options& options) {
    repeat([&] {
      std::string key;
      std::string value;
      name(key);
      text(value);
      options.set(key, value);
    });
  }
  void signatures(std::map<std::string, uint64_t>& signatures) {
    repeat([&] {
      std::string path;
      text(path);
      plain(signatures[path]);
    });
  }

  ByteReader in;

 private:
  void repeat(auto body) {
    for (auto count = in.read<uint32_t>(); count > 0; --count) {
      check_for_interrupts();
      body();
    }
  }
};

void lay_out(auto& io, auto& tables) {
  io.list(tables, [&](auto& table) {
    io.name(table.schema);
    io.name(table.name);
    io.options(table.options);
    io.list(table.columns, [&](auto& column) {
      require_sound(table.columns.size() <= MaxHeapAttributeNumber, "a table has too many columns");
      io.name(column.name);
      io.text(column.type);
      io.text(column.collation);
      io.flag(column.not_null);
      io.plain(column.source);
      io.text(column.expression);
      io.plain(column.sequence);
      io.options(column.options);
      io.signatures(column.signatures);
    });
    io.list(table.checks, [&](auto& check) {
      io.name(check.name);
      io.text(check.expression);
      io.flag(check.is_valid);
      io.flag(check.no_inherit);
    });
    io.bytes(table.manifest);
  });
}

}  // namespace

std::string encode_archived_tables(const std::vector<ArchivedTable>& tables) {
  Writer writer;
  writer.name(GetDatabaseEncodingName());
  lay_out(writer, tables);
  return std::move(writer.out);
}

std::vector<ArchivedTable> decode_archived_tables(Bytes bytes) {
  Reader reader(bytes);
  std::string encoding;
  reader.name(encoding);
  if (encoding != GetDatabaseEncodingName()) {
    throw SqlError(ERRCODE_FEATURE_NOT_SUPPORTED, "the archive's encoding is " + encoding +
                                                      ", and this database's is " +
                                                      GetDatabaseEncodingName())
        .hint("Restore into a database that was created with the archive's encoding.");
  }
  std::vector<ArchivedTable> tables;
  lay_out(reader, tables);
  require_sound(reader.in.rest().empty(), "its tables have bytes left over");
  return tables;
}

}  // namespace asof::pg
