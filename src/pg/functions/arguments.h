// The key and checkpoint arguments of functions, which may be of any type that makes sense.
#pragma once

#include "pg/schema/definition.h"

namespace asof::pg {

struct TypedValue {
  Datum value;
  Oid type;
  bool is_null;
};

TypedValue argument(FunctionCallInfo fcinfo, int n);

// Brings values of other types to one that a column's codec takes: text through the column's input
// function, as if it had been an untyped literal, and the rest through a cast.
class ArgumentConverter {
 public:
  // With `may_truncate`, a time may be cast to a coarser type, which gives the last one not after
  // it.
  ArgumentConverter(const FormData_pg_attribute& column, std::function<bool(Oid)> takes_operand,
                    bool may_truncate);

  Oid column_type() const { return column_type_; }
  // The result's type is not a domain.
  TypedValue convert(TypedValue argument);

 private:
  enum class Way { kAsItIs, kInput, kCast };

  void choose_way(Oid type);

  const FormData_pg_attribute& column_;
  Oid column_type_;
  std::function<bool(Oid)> takes_operand_;
  bool may_truncate_;
  Oid given_type_ = InvalidOid;  // what the rest was chosen for
  Oid base_type_ = InvalidOid;
  Way way_ = Way::kAsItIs;
  FmgrInfo function_{};
  Oid input_parameter_ = InvalidOid;
};

class KeyReader {
 public:
  KeyReader(Relation table, const Definition& definition);

  // Returns false if no row can have this key. A composite key is a row value.
  bool read(TypedValue argument, std::string& key);
  // Reads an array literal of keys.
  Datum parse_array(const char* literal);

 private:
  bool read_part(size_t part, TypedValue argument, std::string& key);
  bool read_row(Datum row, std::string& key);
  int32 row_typmod();

  const KeyCodec& codec_;
  std::vector<ArgumentConverter> parts_;
  std::optional<int32> row_typmod_;
  Oid last_type_ = InvalidOid;
  bool last_type_is_row_ = false;
};

class CheckpointReader {
 public:
  CheckpointReader(Relation table, const Definition& definition);

  // The greatest checkpoint that is not above the argument, or kLowest; empty for NULL.
  std::optional<int64_t> read(TypedValue argument);
  Datum parse_array(const char* literal) const;

 private:
  const ScalarCodec& codec_;
  ArgumentConverter converter_;
};

// Null unless the value is text, or a literal still without a type.
const char* literal_of(TypedValue argument);

}  // namespace asof::pg
