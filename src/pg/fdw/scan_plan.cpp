#include "pg/fdw/scan_plan.h"

namespace asof::pg {

List* ScanPlan::encode() const {
  return call([&] {
    List* list = list_make5_int(ordering.encode(), first_batch, is_change_target ? 1 : 0,
                                last_rows_only ? 1 : 0, static_cast<int>(conditions.size()));
    for (const Condition& condition : conditions) {
      for (const int field :
           {static_cast<int>(condition.column), condition.part, static_cast<int>(condition.op),
            static_cast<int>(condition.type), condition.is_loose ? 1 : 0}) {
        list = lappend_int(list, field);
      }
    }
    for (const std::vector<AttrNumber>* some : {&columns, &tested_early, &indexed}) {
      list = lappend_int(list, static_cast<int>(some->size()));
      for (const AttrNumber column : *some) {
        list = lappend_int(list, column);
      }
    }
    return list;
  });
}

ScanPlan ScanPlan::decode(const List* encoded) {
  int place = 0;
  const auto next = [&] { return list_nth_int(encoded, place++); };
  ScanPlan plan;
  plan.ordering = Ordering::decode(next());
  plan.first_batch = next();
  plan.is_change_target = next() != 0;
  plan.last_rows_only = next() != 0;
  plan.conditions.resize(next());
  for (Condition& condition : plan.conditions) {
    condition = {static_cast<Condition::Column>(next()), next(),
                 static_cast<Condition::Operator>(next()), static_cast<Oid>(next()), next() != 0};
  }
  for (std::vector<AttrNumber>* some : {&plan.columns, &plan.tested_early, &plan.indexed}) {
    some->resize(next());
    for (AttrNumber& column : *some) {
      column = static_cast<AttrNumber>(next());
    }
  }
  return plan;
}

}  // namespace asof::pg
