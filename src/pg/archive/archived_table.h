// What an archive keeps of a table apart from its pages, and the stored form of that. It holds no
// OID, so it means the same in any database and release. docs/archive-format.md has the bytes.
//
// SQL text is written and read under the settings that the procedures declare.
#pragma once

#include <map>

#include "core/base/bytes.h"
#include "pg/schema/options.h"

namespace asof::pg {

struct ArchivedSequence {
  int64_t start;
  int64_t increment;
  int64_t min;
  int64_t max;
  int64_t last;
  int32_t was_used;
  int32_t cycles;
};

struct ArchivedColumn {
  enum class Source : uint8_t {
    kNone,
    kDefault,
    kStored,
    kVirtual,
    kIdentityAlways,
    kIdentityByDefault,  // serial columns too
  };

  std::string name;
  std::string type;
  std::string collation;  // empty for the type's own
  bool not_null = false;
  Source source = Source::kNone;
  std::string expression;
  ArchivedSequence sequence{};
  Options options;
  // How the type and each label and attribute in it are stored, by their paths.
  std::map<std::string, uint64_t> signatures;
};

struct ArchivedCheck {
  std::string name;
  std::string expression;
  bool is_valid;
  bool no_inherit;
};

struct ArchivedTable {
  std::string schema;
  std::string name;
  Options options;
  std::vector<ArchivedColumn> columns;
  std::vector<ArchivedCheck> checks;
  std::string manifest;
};

std::string encode_archived_tables(const std::vector<ArchivedTable>& tables);
// The texts that it returns are valid in this database's encoding, and no more is known of them.
std::vector<ArchivedTable> decode_archived_tables(Bytes bytes);

// All but the manifest.
ArchivedTable describe_for_archive(Relation table);
// Makes the table, empty, and with the column ids and codes that its segments use.
Oid create_archived_table(const ArchivedTable& table, const std::string& schema);

}  // namespace asof::pg
