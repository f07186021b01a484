#include "pg/functions/arguments.h"

extern "C" {
#include "access/htup_details.h"
#include "funcapi.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
}

namespace asof::pg {
namespace {

bool is_literal_type(Oid type) {
  return type == TEXTOID || type == VARCHAROID || type == UNKNOWNOID;
}

bool is_time(Oid type) { return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID; }

Oid base_type_of(Oid type) {
  return call([&] { return getBaseType(type); });
}

std::string name_of_type(Oid type) {
  return call([&] { return format_type_be(type); });
}

Datum parse_array_of(const char* literal, Oid type, int32 typmod) {
  return call(
      [&] { return OidInputFunctionCall(F_ARRAY_IN, const_cast<char*>(literal), type, typmod); });
}

}  // namespace

TypedValue argument(FunctionCallInfo fcinfo, int n) {
  return {PG_GETARG_DATUM(n), call([&] { return get_fn_expr_argtype(fcinfo->flinfo, n); }),
          PG_ARGISNULL(n)};
}

const char* literal_of(TypedValue argument) {
  if (argument.is_null || !is_literal_type(argument.type)) {
    return nullptr;
  }
  return argument.type == UNKNOWNOID ? DatumGetCString(argument.value)
                                     : call([&] { return TextDatumGetCString(argument.value); });
}

ArgumentConverter::ArgumentConverter(const FormData_pg_attribute& column,
                                     std::function<bool(Oid)> takes_operand, bool may_truncate)
    : column_(column),
      column_type_(base_type_of(column.atttypid)),
      takes_operand_(std::move(takes_operand)),
      may_truncate_(may_truncate) {}

void ArgumentConverter::choose_way(Oid type) {
  base_type_ = type == column_type_ ? type : base_type_of(type);
  Oid function = InvalidOid;
  if (takes_operand_(base_type_)) {
    way_ = Way::kAsItIs;
  } else if (is_literal_type(base_type_)) {
    way_ = Way::kInput;
    call([&] { getTypeInputInfo(column_type_, &function, &input_parameter_); });
  } else {
    // Other assignment casts round, and would find the wrong row.
    const CoercionContext context =
        is_time(base_type_) && is_time(column_type_) && (may_truncate_ || column_type_ != DATEOID)
            ? COERCION_ASSIGNMENT
            : COERCION_IMPLICIT;
    if (!call([&] {
          return find_coercion_pathway(column_type_, base_type_, context, &function) ==
                     COERCION_PATH_FUNC &&
                 get_func_nargs(function) == 1;
        })) {
      throw SqlError(ERRCODE_DATATYPE_MISMATCH,
                     "column " + quoted(NameStr(column_.attname)) + " is of type " +
                         name_of_type(column_.atttypid) + " but the argument is of type " +
                         name_of_type(type))
          .hint("Cast the argument, or pass it as an untyped literal or parameter.");
    }
    way_ = Way::kCast;
  }
  if (OidIsValid(function)) {
    call([&] { fmgr_info(function, &function_); });
  }
  given_type_ = type;
}

TypedValue ArgumentConverter::convert(TypedValue argument) {
  if (argument.type != given_type_) {
    choose_way(argument.type);
  }
  if (argument.is_null || way_ == Way::kAsItIs) {
    return {argument.value, base_type_, argument.is_null};
  }
  const char* literal = literal_of({argument.value, base_type_, false});
  return {call([&] {
            return way_ == Way::kCast ? FunctionCall1(&function_, argument.value)
                                      : InputFunctionCall(&function_, const_cast<char*>(literal),
                                                          input_parameter_, -1);
          }),
          column_type_, false};
}

KeyReader::KeyReader(Relation table, const Definition& definition) : codec_(definition.key) {
  for (size_t part = 0; part < codec_.parts(); ++part) {
    parts_.emplace_back(
        *TupleDescAttr(table->rd_att, definition.key_columns[part] - 1),
        [this, part](Oid type) { return codec_.takes_operand(part, type); }, false);
  }
}

int32 KeyReader::row_typmod() {
  if (!row_typmod_) {
    row_typmod_ = call([&] {
      TupleDesc fields = CreateTemplateTupleDesc(static_cast<int>(parts_.size()));
      for (size_t i = 0; i < parts_.size(); ++i) {
        TupleDescInitEntry(fields, static_cast<AttrNumber>(i + 1), "part", parts_[i].column_type(),
                           -1, 0);
      }
      return BlessTupleDesc(fields)->tdtypmod;
    });
  }
  return *row_typmod_;
}

Datum KeyReader::parse_array(const char* literal) {
  return parts_.size() == 1 ? parse_array_of(literal, parts_[0].column_type(), -1)
                            : parse_array_of(literal, RECORDOID, row_typmod());
}

bool KeyReader::read_part(size_t part, TypedValue argument, std::string& key) {
  const TypedValue value = parts_[part].convert(argument);
  return !value.is_null && codec_.append_operand(part, value.value, value.type, key) == Fit::kExact;
}

bool KeyReader::read_row(Datum row, std::string& key) {
  HeapTupleData tuple{};
  TupleDesc fields = call([&] {
    tuple.t_data = DatumGetHeapTupleHeader(row);
    tuple.t_len = HeapTupleHeaderGetDatumLength(tuple.t_data);
    return lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(tuple.t_data),
                                  HeapTupleHeaderGetTypMod(tuple.t_data));
  });
  std::vector<TypedValue> given;
  for (int i = 0; i < fields->natts; ++i) {
    if (const FormData_pg_attribute* field = TupleDescAttr(fields, i); !field->attisdropped) {
      TypedValue& value = given.emplace_back(TypedValue{0, field->atttypid, false});
      value.value = call([&] { return heap_getattr(&tuple, i + 1, fields, &value.is_null); });
    }
  }
  call([&] { ReleaseTupleDesc(fields); });

  if (given.size() != parts_.size()) {
    throw SqlError(ERRCODE_DATATYPE_MISMATCH, "the key has " + std::to_string(parts_.size()) +
                                                  " columns but the argument has " +
                                                  std::to_string(given.size()))
        .hint("Pass ROW(...) with a value for each key column, in the table's order.");
  }
  bool possible = true;
  for (size_t part = 0; part < parts_.size(); ++part) {
    possible &= read_part(part, given[part], key);
  }
  return possible;
}

bool KeyReader::read(TypedValue argument, std::string& key) {
  key.clear();
  if (argument.type != last_type_) {
    last_type_is_row_ = call([&] { return type_is_rowtype(argument.type); });
    last_type_ = argument.type;
  }
  if (parts_.size() == 1 && !last_type_is_row_) {
    return read_part(0, argument, key);
  }
  if (argument.is_null) {
    return false;
  }
  if (last_type_is_row_) {
    return read_row(argument.value, key);
  }
  const char* literal = literal_of(argument);
  if (literal == nullptr) {
    throw SqlError(ERRCODE_DATATYPE_MISMATCH, "the key has " + std::to_string(parts_.size()) +
                                                  " columns but the argument is of type " +
                                                  name_of_type(argument.type))
        .hint("Pass ROW(...) with a value for each key column, in the table's order.");
  }
  const int32 typmod = row_typmod();
  return read_row(call([&] {
                    return OidInputFunctionCall(F_RECORD_IN, const_cast<char*>(literal), RECORDOID,
                                                typmod);
                  }),
                  key);
}

CheckpointReader::CheckpointReader(Relation table, const Definition& definition)
    : codec_(definition.checkpoint),
      converter_(
          *TupleDescAttr(table->rd_att, definition.checkpoint_column - 1),
          [this](Oid type) { return codec_.takes_operand(type); }, true) {}

std::optional<int64_t> CheckpointReader::read(TypedValue argument) {
  const TypedValue value = converter_.convert(argument);
  if (value.is_null) {
    return std::nullopt;
  }
  const ScalarCodec::Operand operand = codec_.operand(value.value, value.type);
  return operand.fit == Fit::kBelowAll ? kLowest : operand.floor;
}

Datum CheckpointReader::parse_array(const char* literal) const {
  return parse_array_of(literal, converter_.column_type(), -1);
}

}  // namespace asof::pg
