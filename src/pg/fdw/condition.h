// The clauses that a scan can answer itself.
#pragma once

#include "pg/schema/definition.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace asof::pg {

// `column op operand`, where the operand is the same for every row of a scan.
struct Condition {
  enum Column { kKey, kCheckpoint, kVersion, kValid, kIndexed };
  enum Operator { kLess, kAtMost, kEqual, kAtLeast, kGreater, kAny, kContains };

  Column column;
  int part;  // of the key, or of the index
  Operator op;
  Oid type;  // of the operand, or of its elements; not a domain
  // The clause needs checking all the same: the scan only narrows the rows to some bounds.
  bool is_loose;
  Expr* operand = nullptr;  // null once planned
  RestrictInfo* clause = nullptr;

  bool is_equality() const { return op == kEqual || op == kAny; }
};

// The conditions chosen from some clauses: = or = ANY on leading parts of the key, bounds on the
// next part, bounds on the checkpoint and version, and one `valid @>`.
//
// With an index, its columns take the key's place, and the key has only bounds on its first part.
struct Pushdown {
  const TableIndex* index;
  std::vector<Condition> conditions;  // those on the key come first, by part
  size_t equal_parts = 0;             // of the index, if there is one
  bool exact_keys = false;
  bool as_of = false;
  // The columns that some clause, chosen or not, makes the same in every row.
  std::vector<AttrNumber> constant_columns;

  // `clauses` are RestrictInfos.
  Pushdown(const Definition& definition, PlannerInfo* root, RelOptInfo* rel, const List* clauses,
           const TableIndex* searched = nullptr);

  bool searches_index() const {
    return std::ranges::count(conditions, Condition::kIndexed, &Condition::column) > 0;
  }
  bool answers(const RestrictInfo* clause) const;
};

// Empty if no scan could answer the clause, whatever others come with it.
std::optional<Condition> match_condition(const Definition& definition, PlannerInfo* root,
                                         RelOptInfo* rel, RestrictInfo* clause);

// The `c` of a clause `valid @> c`, whatever it names; else null.
Expr* as_of_operand(const Definition& definition, const RelOptInfo* rel, const Expr* clause);

// `indexed` are the index's columns.
AttrNumber column_of(const Definition& definition, std::span<const AttrNumber> indexed,
                     const Condition& condition);

const Expr* without_relabelling(const Expr* expression);
// The column of `rel` that an expression is, looking through relabelling; else InvalidAttrNumber.
AttrNumber column_of(const RelOptInfo* rel, const Expr* expression);

// Whether `family` is the default B-tree operator family of a column's type.
bool is_default_order(Oid family, const Expr* column);

}  // namespace asof::pg
