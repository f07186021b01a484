// The kinds of data that the random tests run on. Each reaches some corner of the format.
#pragma once

#include "model.h"
#include "random.h"

namespace asof::test {

enum class Keys {
  kHashes,
  kTiny,        // the empty key, zero bytes, and keys that are prefixes of others
  kLongPrefix,  // shared by more bytes than a block's prefix or the sort's levels cover
  kHuge,        // a few fences fill an index node
};

enum class Stamps {
  kRising,     // with each write, as an indexer's do
  kUnrelated,  // to the order of writes, and versions to checkpoints
  kDense,      // so that many rows are repeats
  kExtreme,
};

enum class Values {
  kSmall,
  kBulky,  // a few fill a block
  kWide,   // compressed, external, and both
};

struct Profile {
  const char* name;
  Keys key_kind = Keys::kHashes;
  size_t keys = 100;
  size_t rows = 1000;
  size_t segments = 5;
  Stamps stamps = Stamps::kUnrelated;
  Values values = Values::kSmall;
  uint32_t columns = 2;
  bool hot_key = false;  // one key has most rows
  bool restored = true;
  bool adds_columns = false;  // older segments lack the later columns

  // Columns hold bytes and integers in turn.
  Layout layout() const;
  std::string key(Random& random) const;
  Stamp stamp(Random& random, size_t row_number) const;
  Value value(Random& random, ColumnKind kind) const;
};

std::span<const Profile> all_profiles();
const Profile& profile_named(Bytes name);

inline std::ostream& operator<<(std::ostream& out, const Profile& profile) {
  return out << profile.name;
}

}  // namespace asof::test
