// Questions to the source database, over a plain connection.
#pragma once

#include <map>

#include "core/replication/looks.h"
#include "core/replication/table_shape.h"
#include "pg/follower/connection.h"

extern "C" {
#include "datatype/timestamp.h"
}

namespace asof::pg {

// A reason why a source cannot be followed.
struct Problem {
  int sqlstate;
  std::string message;
  std::string hint;

  SqlError error() const { return SqlError(sqlstate, message).hint(hint); }
};

struct PublishedTable {
  TableShape shape;
  bool readable = false;      // every published column of every row, by the source's role
  bool has_odd_part = false;  // a partition is unlogged, or identifies its rows otherwise
  std::string left_out;       // generated columns, which the source does not send
  bool is_unmoved = false;    // it has had its schema, and its parent or none, since it was made
};

using Catalog = std::map<uint32_t, PublishedTable>;

struct SourceIdentity {
  std::string system_id;
  std::string database;
  Oid database_oid = InvalidOid;
  int encoding = 0;
};

struct SlotStatus {
  bool usable;  // a pgoutput slot of this database that has not lost its WAL
  Lsn confirmed;
};

class Source {
 public:
  Source(const Login& login, std::string publication);

  Connection& connection() { return connection_; }
  const std::string& publication() const { return publication_; }
  const SourceIdentity& identity() const { return identity_; }
  std::optional<SlotStatus> slot(const std::string& name);
  std::string type_name(uint32_t type);
  // Unless the publication exists and publishes every kind of change.
  std::optional<Problem> publication_problem();

  // Brings what follows up to date, and says whether the catalog has changed. It is cheap if not.
  bool refresh();
  // The published tables, apart from those of asof_fdw itself.
  const Catalog& catalog() const { return catalog_; }
  // Every transaction that saw an older catalog commits before this point.
  Lsn catalog_lsn() const { return catalog_lsn_; }
  TimestampTz catalog_time() const { return catalog_time_; }
  // The catalog shows the DDL of every transaction that this sees.
  const SourceSnapshot& snapshot() const { return snapshot_; }
  Lsn flushed_lsn() const { return flushed_lsn_; }
  TimestampTz time() const { return time_; }

  // The stream can bring a transaction just before its DDL shows. Once this returns, refresh() will
  // find that of these. Throws if that takes long, as when one of them waits for a standby.
  void await_ddl_of(std::span<const uint32_t> xids);

  // Whether the catalog is the one that a transaction's snapshot shows.
  bool is_seen_by(Connection& transaction);

  // Whether the heap holds a row from before the slot's position. TRUNCATE and ALTER TABLE leave
  // none, unlike VACUUM FULL and CLUSTER. False too if that cannot be told at once.
  bool has_old_row(uint32_t heap, const std::string& slot);

 private:
  Catalog read_catalog();

  Connection connection_;
  const std::string publication_;
  SourceIdentity identity_;
  std::string digest_;
  Catalog catalog_;
  Lsn catalog_lsn_ = 0;
  TimestampTz catalog_time_ = 0;
  SourceSnapshot snapshot_;
  Lsn flushed_lsn_ = 0;
  TimestampTz time_ = 0;
};

}  // namespace asof::pg
