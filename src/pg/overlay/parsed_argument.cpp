#include "pg/overlay/parsed_argument.h"

extern "C" {
#include "nodes/primnodes.h"
#include "tcop/pquery.h"
}

namespace asof::pg {
namespace {

bool belongs_to_running_portal(const FmgrInfo& function) {
  const QueryDesc* query = ActivePortal != nullptr ? ActivePortal->queryDesc : nullptr;
  return query != nullptr && query->estate != nullptr &&
         query->estate->es_query_cxt == function.fn_mcxt;
}

}  // namespace

// get_fn_expr_arg_stable() trusts every $1, but a PL/pgSQL variable is one too, and changes while
// the FmgrInfo lives. A portal's parameters do not.
bool first_argument_is_fixed(const FmgrInfo& function) {
  if (function.fn_expr == nullptr || !IsA(function.fn_expr, FuncExpr)) {
    return false;
  }
  const void* argument = linitial(castNode(FuncExpr, function.fn_expr)->args);
  if (IsA(argument, Param)) {
    return static_cast<const Param*>(argument)->paramkind == PARAM_EXTERN &&
           belongs_to_running_portal(function);
  }
  return IsA(argument, Const);
}

std::string_view identity_of(Datum varlena) {
  auto* value = reinterpret_cast<struct varlena*>(DatumGetPointer(varlena));
  // These point to memory, whose contents can change.
  if (VARATT_IS_EXTERNAL(value) && !VARATT_IS_EXTERNAL_ONDISK(value)) {
    value = call([&] { return pg_detoast_datum(value); });
  }
  return {reinterpret_cast<const char*>(value), VARSIZE_ANY(value)};
}

}  // namespace asof::pg
