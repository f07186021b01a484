#include "pg/fdw/ordering.h"

#include "pg/schema/lists.h"
#include "pg/versions/planner.h"

namespace asof::pg {
namespace {

class OrderMatcher {
 public:
  OrderMatcher(const RelOptInfo* rel, const Pushdown& pushdown, const List* pathkeys)
      : rel_(rel), pushdown_(pushdown), pathkeys_(pointers_in<PathKey>(pathkeys)) {}

  int matched() const { return static_cast<int>(next_); }
  Oid next_collation() const { return pathkeys_[next_]->pk_eclass->ec_collation; }

  bool is_constant(AttrNumber column) const {
    return std::ranges::count(pushdown_.constant_columns, column) > 0;
  }

  // Whether the next path key is the column in its type's usual order. It has no NULLs to place.
  bool is_next(AttrNumber column) const {
    if (next_ == pathkeys_.size() || pathkeys_[next_]->pk_eclass->ec_has_volatile) {
      return false;
    }
    const PathKey* key = pathkeys_[next_];
    return std::ranges::any_of(pointers_in<EquivalenceMember>(key->pk_eclass->ec_members),
                               [&](EquivalenceMember* member) {
                                 return column_of(rel_, member->em_expr) == column &&
                                        is_default_order(key->pk_opfamily, member->em_expr);
                               });
  }

  // Takes the path keys that are columns of this relation, in whatever order. Others could differ
  // among the rows that a join or a set-returning function makes of one row.
  void take_own_columns() {
    const auto is_own = [&](const EquivalenceMember* member) {
      return column_of(rel_, member->em_expr) != InvalidAttrNumber;
    };
    while (next_ < pathkeys_.size() &&
           std::ranges::any_of(
               pointers_in<EquivalenceMember>(pathkeys_[next_]->pk_eclass->ec_members), is_own)) {
      ++next_;
    }
  }

  // Takes the column as the next path key, if its direction agrees with any already chosen.
  bool take(AttrNumber column, std::optional<bool>& backward) {
    if (!is_next(column)) {
      return false;
    }
    const bool descending = is_descending(*pathkeys_[next_]);
    if (backward.value_or(descending) != descending) {
      return false;
    }
    backward = descending;
    ++next_;
    return true;
  }

 private:
  const RelOptInfo* rel_;
  const Pushdown& pushdown_;
  std::vector<PathKey*> pathkeys_;
  size_t next_ = 0;
};

}  // namespace

OrderingMatch match_ordering(const Definition& definition, const RelOptInfo* rel,
                             const Pushdown& pushdown, const List* pathkeys) {
  OrderMatcher matcher(rel, pushdown, pathkeys);
  std::optional<bool> keys_backward;
  std::optional<bool> own_rows_backward;
  std::optional<bool>& rows_backward = pushdown.exact_keys ? own_rows_backward : keys_backward;
  bool by_version = false;

  const auto follows_key = [&] {
    for (size_t part = 0; part < definition.key.parts(); ++part) {
      const AttrNumber column = definition.key_columns[part];
      if (!(matcher.is_next(column) && definition.key.keeps_order(part, matcher.next_collation()) &&
            matcher.take(column, keys_backward)) &&
          !matcher.is_constant(column)) {
        return false;
      }
    }
    return true;
  };
  const auto follows = [&](AttrNumber column) {
    return column == InvalidAttrNumber || matcher.take(column, rows_backward) ||
           matcher.is_constant(column);
  };
  const auto follows_stamp = [&] {
    by_version = pushdown.exact_keys && definition.version_column != InvalidAttrNumber &&
                 matcher.is_next(definition.version_column) &&
                 !matcher.is_constant(definition.checkpoint_column);
    return by_version ? follows(definition.version_column) && follows(definition.checkpoint_column)
                      : follows(definition.checkpoint_column) && follows(definition.version_column);
  };
  // Rows that tie on nothing are in every order that starts that way.
  if (follows_key() && (pushdown.as_of || follows_stamp())) {
    matcher.take_own_columns();
  }
  return {{keys_backward.value_or(false), rows_backward.value_or(false), by_version},
          matcher.matched()};
}

}  // namespace asof::pg
