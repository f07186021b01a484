#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "utils/tuplestore.h"
}

namespace asof::pg {

// A set-returning function's result.
class ResultRows {
 public:
  explicit ResultRows(FunctionCallInfo call_info);

  TupleDesc columns() const { return columns_; }
  void add(Datum* values, bool* nulls);
  void add(std::initializer_list<std::optional<Datum>> values);

 private:
  Tuplestorestate* rows_;
  TupleDesc columns_;
};

Datum text_datum(const std::string& text);

}  // namespace asof::pg
