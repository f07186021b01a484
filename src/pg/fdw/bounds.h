#pragma once

#include "pg/fdw/condition.h"

namespace asof::pg {

// The values of a checkpoint or version column for which `column op operand` holds.
inline Interval interval_where(Condition::Operator op, ScalarCodec::Operand operand) {
  const int64_t floor = operand.floor;
  if (operand.fit == Fit::kBelowAll) {
    return op == Condition::kAtLeast || op == Condition::kGreater ? Interval{} : Interval::none();
  }
  const bool exact = operand.fit == Fit::kExact;
  const Interval below = floor == kLowest ? Interval::none() : Interval{kLowest, floor - 1};
  const Interval above = floor == kHighest ? Interval::none() : Interval{floor + 1, kHighest};
  switch (op) {
    case Condition::kLess:
      return exact ? below : Interval{kLowest, floor};
    case Condition::kAtMost:
      return {kLowest, floor};
    case Condition::kAtLeast:
      return exact ? Interval{floor, kHighest} : above;
    case Condition::kGreater:
      return above;
    default:
      return exact ? Interval{floor, floor} : Interval::none();
  }
}

inline const ScalarCodec& codec_of(const Definition& definition, const Condition& condition) {
  return condition.column == Condition::kVersion ? definition.version : definition.checkpoint;
}

// Narrows the side of `window` that the condition is on.
inline void narrow(Window& window, const Condition& condition, Interval bounds) {
  Interval& side = condition.column == Condition::kVersion ? window.versions : window.checkpoints;
  side = side.intersection(bounds);
}

}  // namespace asof::pg
