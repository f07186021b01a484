#include "pg/fdw/key_ranges.h"

#include "core/base/search.h"

namespace asof::pg {
namespace {

constexpr size_t kMaxChunkRanges = 1024;
constexpr size_t kMaxChunkBytes = size_t{1} << 20;

// Changes `bytes` to the lowest string above all that start with it; false if there is none.
bool skip_extensions(std::string& bytes) {
  bytes.resize(bytes.find_last_not_of('\xFF') + 1);
  if (!bytes.empty()) {
    bytes.back() = static_cast<char>(static_cast<unsigned char>(bytes.back()) + 1);
  }
  return !bytes.empty();
}

}  // namespace

void KeyRanges::clear() {
  values_.clear();
  parts_.clear();
  lower_.clear();
  upper_.reset();
  selects_none_ = false;
  has_bound_ = false;
  value_bytes_.reset();
}

void KeyRanges::add_value(const Condition& condition, Datum value) {
  scratch_.clear();
  if (codec_.append_operand(condition.part, value, condition.type, scratch_) == Fit::kExact) {
    values_.push_back({head_of(scratch_), value_bytes_.copy(scratch_)});
  }
}

void KeyRanges::end_part() {
  const size_t begin = parts_.empty() ? 0 : parts_.back().end;
  if (values_.size() > begin + 1) {
    const auto first = values_.begin() + static_cast<ptrdiff_t>(begin);
    size_t comparisons = 0;
    std::sort(first, values_.end(), [&](const Value& a, const Value& b) {
      if (++comparisons % 65536 == 0) {
        check_for_interrupts();
      }
      return a.head != b.head ? a.head < b.head : a.bytes < b.bytes;
    });
    values_.erase(std::unique(first, values_.end()), values_.end());
  }
  parts_.push_back({begin, values_.size(), begin});
  selects_none_ |= begin == values_.size();
}

void KeyRanges::add_bound(const Condition& condition, Datum value) {
  const bool is_lower = condition.op > Condition::kEqual;
  has_bound_ = true;
  std::string bound;
  const Fit fit = codec_.append_operand(condition.part, value, condition.type, bound);
  if (fit == Fit::kBelowAll) {
    selects_none_ |= !is_lower;
    return;
  }
  // The bound falls either just before the keys with this value, or just after them.
  if (fit == Fit::kAbove || condition.op == Condition::kGreater ||
      condition.op == Condition::kAtMost) {
    if (static_cast<size_t>(condition.part) + 1 == codec_.parts()) {
      bound.push_back('\0');
    } else if (!skip_extensions(bound)) {
      selects_none_ |= is_lower;
      return;
    }
  }
  if (is_lower) {
    lower_ = std::max(lower_, bound);
  } else if (!upper_ || bound < *upper_) {
    upper_ = std::move(bound);
  }
}

bool KeyRanges::admits(size_t part, Datum value) {
  scratch_.clear();
  codec_.append(part, value, scratch_);
  if (part == parts_.size()) {
    return lower_ <= scratch_ && (!upper_ || scratch_ < *upper_);
  }
  const Value wanted{head_of(scratch_), scratch_};
  const size_t found = first_where(parts_[part].begin, parts_[part].end,
                                   [&](size_t i) { return values_[i] >= wanted; });
  return found < parts_[part].end && values_[found] == wanted;
}

void KeyRanges::start(bool backward) {
  backward_ = backward;
  selects_none_ |= upper_ && *upper_ <= lower_;
  start_over();
}

bool KeyRanges::advance() {
  for (auto part = parts_.rbegin(); part != parts_.rend(); ++part) {
    if (++part->current < part->end) {
      return true;
    }
    part->current = part->begin;
  }
  return false;
}

KeyRange KeyRanges::current_range() {
  const auto value_of = [&](const Part& part) {
    return values_[backward_ ? part.end - 1 - (part.current - part.begin) : part.current].bytes;
  };
  if (codec_.parts() == 1 && parts_.size() == 1) {
    return KeyRange::only(value_of(parts_[0]));
  }
  scratch_.clear();
  for (const Part& part : parts_) {
    scratch_.append(value_of(part));
  }
  if (parts_.size() == codec_.parts()) {
    return KeyRange::only(chunk_bytes_.copy(scratch_));
  }
  KeyRange range{chunk_bytes_.copy(scratch_ + lower_), std::nullopt};
  if (upper_) {
    range.upper = chunk_bytes_.copy(scratch_.append(*upper_));
  } else if (skip_extensions(scratch_)) {
    range.upper = chunk_bytes_.copy(scratch_);
  }
  return range;
}

std::span<const KeyRange> KeyRanges::next_chunk() {
  chunk_.clear();
  chunk_.reserve(std::min(values_.size(), kMaxChunkRanges));
  if (!done_ && chunk_bytes_.used() > 0) {
    chunk_bytes_.reset();
  }
  while (!done_ && chunk_.size() < kMaxChunkRanges && chunk_bytes_.used() < kMaxChunkBytes) {
    chunk_.push_back(current_range());
    done_ = !advance();
  }
  return chunk_;
}

}  // namespace asof::pg
