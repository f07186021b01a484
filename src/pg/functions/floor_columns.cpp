#include "pg/functions/floor_columns.h"

#include "pg/fdw/named_columns.h"
#include "pg/schema/lists.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/paths.h"
#include "utils/builtins.h"
}

namespace asof::pg {
namespace {

constexpr int kDeclaredArguments = 3;

set_rel_pathlist_hook_type next_path_hook = nullptr;

// Null unless the relation is a call of asof.floor or asof.floor_many alone.
FuncExpr* floor_call_of(const RangeTblEntry* entry) {
  if (entry->rtekind != RTE_FUNCTION || list_length(entry->functions) != 1) {
    return nullptr;
  }
  Node* expression = linitial_node(RangeTblFunction, entry->functions)->funcexpr;
  if (!IsA(expression, FuncExpr) ||
      list_length(castNode(FuncExpr, expression)->args) != kDeclaredArguments) {
    return nullptr;
  }
  const std::string_view symbol = call([&]() -> const char* {
    char* library = nullptr;
    char* name = nullptr;
    fmgr_symbol(castNode(FuncExpr, expression)->funcid, &library, &name);
    return library != nullptr ? name : "";
  });
  return symbol == "asof_floor" || symbol == "asof_floor_many" ? castNode(FuncExpr, expression)
                                                               : nullptr;
}

void pass_columns(FuncExpr* floor, const RelOptInfo* rel) {
  Bitmapset* used = add_columns_of(rel->reltarget->exprs, rel->relid, nullptr);
  for (const RestrictInfo* clause : pointers_in<RestrictInfo>(rel->baserestrictinfo)) {
    used = add_columns_of(clause->clause, rel->relid, used);
  }
  std::vector<AttrNumber> columns;
  for (AttrNumber column = 1; column <= rel->max_attr; ++column) {
    if (has_column(used, column)) {
      columns.push_back(column);
    }
  }
  if (std::ssize(columns) == rel->max_attr) {
    return;
  }
  call([&] {
    const Datum list =
        PointerGetDatum(buildint2vector(columns.data(), static_cast<int>(columns.size())));
    floor->args = lappend(list_copy(floor->args),
                          makeConst(INT2VECTOROID, -1, InvalidOid, -1, list, false, false));
  });
}

void on_relation_paths(PlannerInfo* root, RelOptInfo* rel, Index index, RangeTblEntry* entry) {
  if (next_path_hook != nullptr) {
    call([&] { next_path_hook(root, rel, index, entry); });
  }
  if (FuncExpr* floor = floor_call_of(entry)) {
    pass_columns(floor, rel);
  }
}

}  // namespace

void install_floor_projection() {
  next_path_hook = std::exchange(set_rel_pathlist_hook, Shim<on_relation_paths>::run);
}

std::optional<std::span<const AttrNumber>> wanted_floor_columns(FunctionCallInfo call_info) {
  if (call_info->nargs == kDeclaredArguments) {
    return std::nullopt;
  }
  const auto* list = reinterpret_cast<const int2vector*>(
      DatumGetPointer(call_info->args[kDeclaredArguments].value));
  return std::span(list->values, list->dim1);
}

}  // namespace asof::pg
