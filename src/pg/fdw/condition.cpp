#include "pg/fdw/condition.h"

#include "pg/index/table_index.h"
#include "pg/schema/lists.h"

extern "C" {
#include "access/stratnum.h"
#include "catalog/pg_operator_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
}

namespace asof::pg {
namespace {

static_assert(Condition::kLess + 1 == BTLessStrategyNumber &&
              Condition::kGreater + 1 == BTGreaterStrategyNumber);

Oid type_of(const Expr* expression) {
  return call([&] { return getBaseType(exprType(reinterpret_cast<const Node*>(expression))); });
}

Oid default_family(const Expr* column) {
  const Oid type = type_of(without_relabelling(column));
  return call([&] { return lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf; });
}

std::span<const AttrNumber> indexed_columns(const TableIndex* index) {
  return index != nullptr ? index->attnums() : std::span<const AttrNumber>();
}

class Matcher {
 public:
  Matcher(const Definition& definition, const TableIndex* index, PlannerInfo* root, RelOptInfo* rel)
      : definition_(definition), index_(index), root_(root), rel_(rel) {}

  std::optional<Condition> match(RestrictInfo* clause) const {
    if (clause->pseudoconstant || !restriction_is_securely_promotable(clause, rel_)) {
      return std::nullopt;
    }
    std::optional<Condition> found = match_expression(clause->clause);
    if (found) {
      found->clause = clause;
    }
    return found;
  }

 private:
  static Expr* argument(const List* arguments, int n) {
    return static_cast<Expr*>(list_nth(arguments, n));
  }

  std::optional<Condition> match_expression(Expr* clause) const {
    if (Expr* checkpoint = as_of_operand(definition_, rel_, clause)) {
      return match_as_of(checkpoint);
    }
    if (IsA(clause, OpExpr) && list_length(castNode(OpExpr, clause)->args) == 2) {
      const OpExpr* test = castNode(OpExpr, clause);
      return match_comparison(argument(test->args, 0), argument(test->args, 1), test->opno,
                              test->inputcollid);
    }
    if (IsA(clause, ScalarArrayOpExpr) && castNode(ScalarArrayOpExpr, clause)->useOr) {
      return match_any(*castNode(ScalarArrayOpExpr, clause));
    }
    if (IsA(clause, RowCompareExpr)) {
      return match_row_comparison(*castNode(RowCompareExpr, clause));
    }
    if (is_orclause(clause)) {
      return match_cursor(castNode(BoolExpr, clause)->args);
    }
    return std::nullopt;
  }

  bool is_operand(Expr* expression) const {
    return call([&] {
      auto* node = reinterpret_cast<Node*>(expression);
      return IsA(node, Const) || IsA(node, Param) ||
             (!bms_is_member(static_cast<int>(rel_->relid), pull_varnos(root_, node)) &&
              !contain_volatile_functions(node));
    });
  }

  std::optional<Condition> match_as_of(Expr* element) const {
    if (!is_operand(element)) {
      return std::nullopt;
    }
    return Condition{
        Condition::kValid, 0, Condition::kContains, definition_.checkpoint.type(), false, element};
  }

  std::optional<Condition> match_column(Expr* side, Expr* operand, Oid type, Oid opno,
                                        Oid collation) const {
    const AttrNumber column = column_of(rel_, side);
    Condition found{Condition::kKey, 0, Condition::kEqual, type, false, operand};
    const std::vector<AttrNumber>& key = definition_.key_columns;
    const std::span<const AttrNumber> indexed = indexed_columns(index_);
    const KeyCodec* codec = nullptr;
    bool takes_operand = false;
    if (const auto place = std::ranges::find(indexed, column); place != indexed.end()) {
      found.column = Condition::kIndexed;
      found.part = static_cast<int>(place - indexed.begin());
      codec = &index_->codec();
    } else if (column == definition_.checkpoint_column) {
      found.column = Condition::kCheckpoint;
      takes_operand = definition_.checkpoint.takes_operand(type);
    } else if (column == definition_.version_column) {
      found.column = Condition::kVersion;
      takes_operand = definition_.version.takes_operand(type);
    } else if (const auto part = std::ranges::find(key, column); part != key.end()) {
      found.part = static_cast<int>(part - key.begin());
      codec = &definition_.key;
    }
    takes_operand |= codec != nullptr && codec->takes_operand(found.part, type);
    if (!takes_operand || !is_operand(operand)) {
      return std::nullopt;
    }

    const Oid family = default_family(side);
    const int strategy = call([&] { return get_op_opfamily_strategy(opno, family); });
    if (strategy == 0) {
      return std::nullopt;
    }
    found.op = static_cast<Condition::Operator>(strategy - 1);
    const bool agrees_with_bytes =
        codec == nullptr ||
        (found.op == Condition::kEqual ? !OidIsValid(collation) || call([&] {
          return get_collation_isdeterministic(collation);
        })
                                       : codec->keeps_order(found.part, collation));
    return agrees_with_bytes ? std::optional(found) : std::nullopt;
  }

  std::optional<Condition> match_comparison(Expr* left, Expr* right, Oid opno,
                                            Oid collation) const {
    if (column_of(rel_, left) != InvalidAttrNumber) {
      return match_column(left, right, type_of(right), opno, collation);
    }
    if (column_of(rel_, right) != InvalidAttrNumber) {
      return match_column(right, left, type_of(left), call([&] { return get_commutator(opno); }),
                          collation);
    }
    return std::nullopt;
  }

  std::optional<Condition> match_any(const ScalarArrayOpExpr& test) const {
    Expr* left = argument(test.args, 0);
    Expr* array = argument(test.args, 1);
    if (column_of(rel_, left) == InvalidAttrNumber) {
      return std::nullopt;
    }
    const Oid array_type = type_of(array);
    const Oid type = call([&] { return getBaseType(get_element_type(array_type)); });
    std::optional<Condition> found = match_column(left, array, type, test.opno, test.inputcollid);
    if (!found || found->op != Condition::kEqual) {
      return std::nullopt;
    }
    found->op = Condition::kAny;
    found->is_loose =
        found->column == Condition::kCheckpoint || found->column == Condition::kVersion;
    return found;
  }

  // (a, b) > (x, y) implies a >= x.
  std::optional<Condition> match_row_comparison(const RowCompareExpr& test) const {
    std::optional<Condition> found =
        match_comparison(argument(test.largs, 0), argument(test.rargs, 0), linitial_oid(test.opnos),
                         linitial_oid(test.inputcollids));
    if (found) {
      found->op = found->op < Condition::kEqual ? Condition::kAtMost : Condition::kAtLeast;
      found->is_loose = true;
    }
    return found;
  }

  // The comparisons on the key among the AND terms of an expression.
  std::vector<Condition> key_comparisons_in(Expr* expression) const {
    std::vector<Condition> found;
    for (OpExpr* term : pointers_in<OpExpr>(call([&] { return make_ands_implicit(expression); }))) {
      if (IsA(term, OpExpr) && list_length(term->args) == 2) {
        const std::optional<Condition> one = match_comparison(
            argument(term->args, 0), argument(term->args, 1), term->opno, term->inputcollid);
        if (one && one->column == Condition::kKey) {
          found.push_back(*one);
        }
      }
    }
    return found;
  }

  // So does a > x OR (a = x AND b > y), which is how most libraries ask for the next page.
  std::optional<Condition> match_cursor(const List* arms) const {
    for (Condition bound : key_comparisons_in(argument(arms, 0))) {
      const bool is_upper = bound.op < Condition::kEqual;
      const auto implies_bound = [&](const Condition& term) {
        return term.part == bound.part &&
               (term.op == Condition::kEqual || (term.op < Condition::kEqual) == is_upper) &&
               call([&] { return equal(term.operand, bound.operand); });
      };
      if (!bound.is_equality() && std::ranges::all_of(pointers_in<Expr>(arms), [&](Expr* arm) {
            return std::ranges::any_of(key_comparisons_in(arm), implies_bound);
          })) {
        bound.op = is_upper ? Condition::kAtMost : Condition::kAtLeast;
        bound.is_loose = true;
        return bound;
      }
    }
    return std::nullopt;
  }

  const Definition& definition_;
  const TableIndex* index_;
  PlannerInfo* root_;
  RelOptInfo* rel_;
};

}  // namespace

const Expr* without_relabelling(const Expr* expression) {
  while (IsA(expression, RelabelType)) {
    expression = reinterpret_cast<const RelabelType*>(expression)->arg;
  }
  return expression;
}

AttrNumber column_of(const RelOptInfo* rel, const Expr* expression) {
  const auto* column = reinterpret_cast<const Var*>(without_relabelling(expression));
  return IsA(column, Var) && static_cast<Index>(column->varno) == rel->relid &&
                 column->varlevelsup == 0 && column->varattno > 0
             ? column->varattno
             : AttrNumber{InvalidAttrNumber};
}

Expr* as_of_operand(const Definition& definition, const RelOptInfo* rel, const Expr* clause) {
  const auto* test = reinterpret_cast<const OpExpr*>(clause);
  if (definition.valid_column == InvalidAttrNumber || !IsA(test, OpExpr) ||
      (test->opno != OID_RANGE_CONTAINS_ELEM_OP && test->opno != OID_RANGE_ELEM_CONTAINED_OP)) {
    return nullptr;
  }
  const int range = test->opno == OID_RANGE_CONTAINS_ELEM_OP ? 0 : 1;
  return column_of(rel, static_cast<Expr*>(list_nth(test->args, range))) == definition.valid_column
             ? static_cast<Expr*>(list_nth(test->args, 1 - range))
             : nullptr;
}

AttrNumber column_of(const Definition& definition, std::span<const AttrNumber> indexed,
                     const Condition& condition) {
  switch (condition.column) {
    case Condition::kIndexed:
      return indexed[condition.part];
    case Condition::kKey:
      return definition.key_columns[condition.part];
    case Condition::kCheckpoint:
      return definition.checkpoint_column;
    case Condition::kVersion:
      return definition.version_column;
    case Condition::kValid:
      break;
  }
  return definition.valid_column;
}

std::optional<Condition> match_condition(const Definition& definition, PlannerInfo* root,
                                         RelOptInfo* rel, RestrictInfo* clause) {
  std::optional<Condition> found = Matcher(definition, nullptr, root, rel).match(clause);
  for (size_t i = 0; !found && i < definition.indexes.size(); ++i) {
    found = Matcher(definition, definition.indexes[i].get(), root, rel).match(clause);
  }
  return found;
}

bool is_default_order(Oid family, const Expr* column) { return family == default_family(column); }

Pushdown::Pushdown(const Definition& definition, PlannerInfo* root, RelOptInfo* rel,
                   const List* clauses, const TableIndex* searched)
    : index(searched) {
  const Matcher matcher(definition, index, root, rel);
  std::vector<Condition> matched;
  for (RestrictInfo* clause : pointers_in<RestrictInfo>(clauses)) {
    if (const std::optional<Condition> condition = matcher.match(clause)) {
      matched.push_back(*condition);
      if (condition->op == Condition::kEqual) {
        constant_columns.push_back(column_of(definition, indexed_columns(index), *condition));
      }
    }
  }

  if (index != nullptr) {
    std::ranges::copy_if(matched, std::back_inserter(conditions), [](const Condition& condition) {
      return condition.column == Condition::kKey && condition.part == 0 && !condition.is_equality();
    });
  }
  const Condition::Column leading = index != nullptr ? Condition::kIndexed : Condition::kKey;
  const auto is_on_next_part = [&](const Condition& condition) {
    return condition.column == leading && condition.part == static_cast<int>(equal_parts);
  };
  for (;; ++equal_parts) {
    const Condition* best = nullptr;
    for (const Condition& condition : matched) {
      if (is_on_next_part(condition) && condition.is_equality() &&
          (best == nullptr || condition.op < best->op)) {
        best = &condition;
      }
    }
    if (best == nullptr) {
      break;
    }
    conditions.push_back(*best);
  }
  exact_keys = index == nullptr && equal_parts == definition.key.parts();
  std::ranges::copy_if(matched, std::back_inserter(conditions), is_on_next_part);
  for (const Condition& condition : matched) {
    if (condition.column == Condition::kValid
            ? !std::exchange(as_of, true)
            : condition.column != Condition::kKey && condition.column != Condition::kIndexed) {
      conditions.push_back(condition);
    }
  }
}

bool Pushdown::answers(const RestrictInfo* clause) const {
  return std::ranges::any_of(conditions, [&](const Condition& condition) {
    return condition.clause == clause && !condition.is_loose;
  });
}

}  // namespace asof::pg
