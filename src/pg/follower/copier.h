#pragma once

#include "pg/follower/history.h"
#include "pg/follower/source.h"

namespace asof::pg {

// The session must be begun again, which loses nothing: the source changed at a bad moment.
struct StartOver : std::exception {};

// Copies tables as they were at one point of the source's log, which a new slot gives.
class Copier {
 public:
  enum class Slot : uint8_t { kTheJobs, kTemporary };
  enum class Mode : uint8_t {
    kFill,    // the history table is new
    kRecord,  // write the rows that differ, and end the keys that have vanished
    kVerify,  // the same, but only incomplete columns may differ
  };

  // Waits for the source's running transactions, so no local one may be open.
  Copier(History& history, Source& source, Slot slot);

  // The copies hold every transaction that commits before this point, and no other.
  Lsn point() const { return point_; }
  TimestampTz time() const { return time_; }
  const Catalog& catalog() const { return catalog_; }

  // For each transaction before the point. Starts over if catalog() lacks its DDL.
  void confirm(uint32_t xid);
  // Whether these partitions of a table hold a published row. It keeps no lock.
  bool has_rows(uint32_t table, const std::vector<uint32_t>& parts);

  // Call first, with all the tables to be copied. It keeps them from changing shape until the end.
  void lock(const std::vector<uint32_t>& tables);
  // The table has the shape that catalog() gives. With `parts`, only those partitions are copied
  // and no key is ended. Returns false if kVerify fails.
  bool copy(FollowedTable& table, Mode mode, const std::vector<uint32_t>& parts);

 private:
  std::string select_sql(const TableShape& table, const std::vector<uint32_t>& parts);
  void begin_copy(const TableShape& table, const std::vector<uint32_t>& parts);
  void receive_rows(const FollowedTable& table, const std::vector<uint32_t>& parts,
                    const std::function<void(const Values&)>& take);
  bool compare(const FollowedTable& table, Mode mode, const std::vector<uint32_t>& parts);
  void take_locks(const std::vector<uint32_t>& tables);
  bool is_unchanged(uint32_t table) const;
  bool has_same_catalog();
  void read_files();

  History& history_;
  Source& source_;
  Connection connection_;
  Catalog catalog_;
  std::set<uint32_t> locked_;
  SourceSnapshot seen_;  // by the last look that found the same catalog
  Lsn point_ = 0;
  TimestampTz time_ = 0;
};

}  // namespace asof::pg
