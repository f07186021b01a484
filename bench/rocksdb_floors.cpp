// rocksdb_floors DIRECTORY ROWS PROBES ROUNDS: as-of look-ups in RocksDB, in process.
//
// Both files hold fixed-size records. A row is a 32-byte key, its checkpoint and version as
// big-endian 8-byte integers, a byte that is 1 unless it is a tombstone, and a 32-byte digest; they
// come in stored order. A probe is a key and a checkpoint. Each round prints its microseconds, and
// then the count of live rows found, the sum of their versions and that of their digests' first
// bytes.
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <iostream>

namespace {

constexpr size_t kKeySize = 32;
constexpr size_t kProbeSize = kKeySize + 8;
constexpr size_t kEntryKeySize = kProbeSize + 8;
constexpr size_t kRowSize = kEntryKeySize + 1 + 32;

void check(const rocksdb::Status& status) {
  if (!status.ok()) {
    std::cerr << "rocksdb_floors: " << status.ToString() << '\n';
    std::exit(1);
  }
}

rocksdb::Options tuned_options() {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(size_t{8} << 30);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.whole_key_filtering = false;
  rocksdb::Options options;
  options.create_if_missing = true;
  options.compression = rocksdb::kNoCompression;
  options.prefix_extractor.reset(rocksdb::NewFixedPrefixTransform(kKeySize));
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

// As one sorted file, which is the best that compaction could leave.
void load(rocksdb::DB& db, const std::string& rows) {
  const std::string sorted = db.GetName() + "/rows.sst";
  rocksdb::SstFileWriter writer({}, db.GetOptions());
  check(writer.Open(sorted));
  std::ifstream in(rows, std::ios::binary);
  for (std::array<char, kRowSize> row{}; in.read(row.data(), row.size());) {
    check(writer.Put({row.data(), kEntryKeySize},
                     {row.data() + kEntryKeySize, kRowSize - kEntryKeySize}));
  }
  check(writer.Finish());
  rocksdb::IngestExternalFileOptions ingest;
  ingest.move_files = true;
  check(db.IngestExternalFile({sorted}, ingest));
}

// Each is the last entry that its key could have at its checkpoint.
std::vector<std::array<unsigned char, kEntryKeySize>> read_probes(const std::string& file) {
  std::vector<std::array<unsigned char, kEntryKeySize>> probes;
  std::ifstream in(file, std::ios::binary);
  std::array<unsigned char, kEntryKeySize> probe{};
  for (probe.fill(0xFF); in.read(reinterpret_cast<char*>(probe.data()), kProbeSize);) {
    probes.push_back(probe);
  }
  return probes;
}

// It sorts the probes first, since that is faster in all.
void time_round(rocksdb::DB& db, std::vector<std::array<unsigned char, kEntryKeySize>> probes) {
  const auto start = std::chrono::steady_clock::now();
  std::sort(probes.begin(), probes.end());
  rocksdb::ReadOptions options;
  options.prefix_same_as_start = true;
  const std::unique_ptr<rocksdb::Iterator> rows(db.NewIterator(options));
  uint64_t count = 0;
  uint64_t versions = 0;
  uint64_t first_bytes = 0;
  for (const auto& probe : probes) {
    rows->SeekForPrev({reinterpret_cast<const char*>(probe.data()), probe.size()});
    if (rows->Valid() && rows->value()[0] == 1) {
      uint64_t version = 0;
      std::memcpy(&version, rows->key().data() + kProbeSize, sizeof version);
      ++count;
      versions += __builtin_bswap64(version);
      first_bytes += static_cast<unsigned char>(rows->value()[1]);
    }
  }
  check(rows->status());
  const auto time = std::chrono::steady_clock::now() - start;
  std::cout << std::chrono::duration_cast<std::chrono::microseconds>(time).count() << ' ' << count
            << '|' << versions << '|' << first_bytes << '\n';
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 5) {
    std::cerr << "usage: rocksdb_floors DIRECTORY ROWS PROBES ROUNDS\n";
    return 2;
  }
  rocksdb::DB* opened = nullptr;
  check(rocksdb::DB::Open(tuned_options(), arguments[1], &opened));
  const std::unique_ptr<rocksdb::DB> db(opened);
  load(*db, arguments[2]);
  const auto probes = read_probes(arguments[3]);
  for (int round = std::stoi(arguments[4]); round > 0; --round) {
    time_round(*db, probes);
  }
}
