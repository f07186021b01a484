// asof.at(valid, c) becomes valid @> c while planning. A support function does that without the
// parsing that inlining an SQL function would cost every plan.
#include "pg/boundary/boundary.h"

extern "C" {
#include "catalog/pg_operator_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
}

ASOF_SQL_FUNCTION(asof_at_support) {
  auto* request = reinterpret_cast<Node*>(PG_GETARG_POINTER(0));
  if (!IsA(request, SupportRequestSimplify)) {
    PG_RETURN_POINTER(nullptr);
  }
  const List* arguments = castNode(SupportRequestSimplify, request)->fcall->args;
  return asof::pg::call([&] {
    Expr* contains = make_opclause(OID_RANGE_CONTAINS_ELEM_OP, BOOLOID, false,
                                   static_cast<Expr*>(linitial(arguments)),
                                   static_cast<Expr*>(lsecond(arguments)), InvalidOid, InvalidOid);
    set_opfuncid(castNode(OpExpr, contains));
    PG_RETURN_POINTER(contains);
  });
}
