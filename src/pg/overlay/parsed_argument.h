#pragma once

#include <string_view>

#include "pg/boundary/boundary.h"

namespace asof::pg {

// Whether the first argument is sure to be the same in every call through this FmgrInfo.
bool first_argument_is_fixed(const FmgrInfo& function);

// Bytes that are equal only for equal values. A value that is compressed or in a TOAST table is
// not unpacked for this.
std::string_view identity_of(Datum varlena);

// A function's first argument in parsed form, kept at the call site until the argument changes.
template <class Parsed>
class ParsedArgument {
 public:
  // The result of `parse` must not point into the argument.
  template <class Parse>
  static Parsed& get(FunctionCallInfo fcinfo, Parse parse) {
    FmgrInfo& function = *fcinfo->flinfo;
    if (function.fn_extra == nullptr) [[unlikely]] {
      function.fn_extra =
          make_in<ParsedArgument>(function.fn_mcxt, first_argument_is_fixed(function));
    }
    return static_cast<ParsedArgument*>(function.fn_extra)->of(PG_GETARG_DATUM(0), parse);
  }

  explicit ParsedArgument(bool fixed) : fixed_(fixed) {}

 private:
  template <class Parse>
  Parsed& of(Datum argument, Parse parse) {
    // An equal address proves nothing: each row's memory is used again for the next.
    const std::string_view identity = fixed_ ? std::string_view() : identity_of(argument);
    if (parsed_ && identity == identity_) {
      return *parsed_;
    }
    // First, since PL/pgSQL keeps a call site after catching its error.
    parsed_.reset();
    identity_ = identity;
    return parsed_.emplace(parse(argument));
  }

  bool fixed_;
  std::string identity_;
  std::optional<Parsed> parsed_;
};

}  // namespace asof::pg
