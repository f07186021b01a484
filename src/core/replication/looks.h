// Which of the transactions that a follower has applied are known to precede all DDL that it has
// yet to deal with.
//
// A look at the source's catalog that finds no such DDL vouches for every transaction that its
// snapshot sees, even for those that the stream has yet to bring. Positions in the log could not
// tell that, since a commit is in the log before anyone can see it.
#pragma once

#include <vector>

#include "core/replication/job.h"

namespace asof {

// Ids wrap around.
inline bool precedes(uint32_t xid, uint32_t other) { return static_cast<int32_t>(xid - other) < 0; }

struct SourceSnapshot {
  uint32_t end = 0;  // this transaction and all later ones had not finished
  std::vector<uint32_t> running;

  bool sees(uint32_t xid) const;
};

class Looks {
 public:
  void note_look(SourceSnapshot snapshot);
  // The latest look shows no DDL that is yet to be dealt with.
  void vouch();
  void note_applied(uint32_t xid, Lsn commit);

  // Whether the latest look shows all that the transaction did.
  bool has_seen(uint32_t xid) const { return latest_ && latest_->sees(xid); }
  bool vouches_for(uint32_t xid) const { return vouching_ && vouching_->sees(xid); }

  // The applied transactions that no look has seen. They may have run DDL.
  const std::vector<uint32_t>& unseen() const { return unseen_; }
  // For those that have been shown to have run none, or to have finished before the latest look.
  void forget_unseen() { unseen_.clear(); }

  // Of the first applied transaction that no look vouches for.
  std::optional<Lsn> first_unproven() const { return first_unproven_; }
  // Whether `xid`, or a later one, is among that transaction and those after it.
  bool has_unproven_since(uint32_t xid) const;

 private:
  std::optional<SourceSnapshot> latest_;
  std::optional<SourceSnapshot> vouching_;
  std::vector<uint32_t> unseen_;
  std::optional<Lsn> first_unproven_;
  uint32_t newest_unproven_ = 0;
};

}  // namespace asof
