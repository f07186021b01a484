#include "pg/commits/graph_cache.h"

#include <list>

#include "core/commits/commit_graph.h"
#include "pg/commits/commit_index.h"
#include "pg/rows/memory.h"

extern "C" {
#include "access/xact.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "utils/guc.h"
}

namespace asof::pg {
namespace {

constexpr int kDefaultCacheKilobytes = 1 << 20;
// Once a call has probed this often, it has spent about half of what reading everything costs.
constexpr size_t kProbesPerPage = 4;
constexpr size_t kFewestProbes = 64;
// The whole graph of an index with this many pages takes at most about kSmallGraph bytes.
constexpr size_t kSmallIndexPages = (size_t{64} << 20) / BLCKSZ;
constexpr size_t kSmallGraph = size_t{32} << 20;

int cache_kilobytes = kDefaultCacheKilobytes;

// Which writes a snapshot sees.
struct Sight {
  Sight() = default;
  explicit Sight(Snapshot snapshot)
      : end(snapshot->xmax),
        running(snapshot->xip, snapshot->xip + snapshot->xcnt),
        own(GetTopTransactionIdIfAny()),
        own_commands(TransactionIdIsValid(own) ? snapshot->curcid : 0) {
    if (snapshot->takenDuringRecovery) {
      running.assign(snapshot->subxip, snapshot->subxip + snapshot->subxcnt);
    }
    std::ranges::sort(running);
  }

  bool has_ended(TransactionId xid) const {
    return TransactionIdPrecedes(xid, end) && !std::ranges::binary_search(running, xid);
  }

  bool sees_all_of(const Sight& other) const {
    const bool sees_own = own == other.own
                              ? own_commands >= other.own_commands
                              : !TransactionIdIsValid(other.own) || has_ended(other.own);
    return sees_own && TransactionIdPrecedesOrEquals(other.end, end) &&
           std::ranges::none_of(running, [&](TransactionId xid) { return other.has_ended(xid); });
  }

  bool operator==(const Sight&) const = default;

  TransactionId end = InvalidTransactionId;
  std::vector<TransactionId> running;
  TransactionId own = InvalidTransactionId;
  CommandId own_commands = 0;
};

struct CachedGraph {
  Oid heap = InvalidOid;
  std::vector<int64_t> stamps;
  Sight last_load;
  Sight last_use;
  // The latest subtransaction of the present transaction that wrote one of the graph's commits.
  TransactionId own_writer = InvalidTransactionId;
  size_t largest_growth = 0;  // of the graph's memory, in one call
  CommitGraph graph{};
};

// The most recently used first.
std::list<CachedGraph> graphs;

void shrink_to(int kilobytes) {
  size_t room = static_cast<size_t>(kilobytes) * 1024;
  graphs.remove_if([&](const CachedGraph& cached) {
    const bool fits = cached.graph.memory() <= room;
    room -= fits ? cached.graph.memory() : 0;
    return !fits;
  });
}

// Subtransactions draw their ids in order, so this covers the one given and those inside it.
void drop_graphs_written_since(TransactionId xid) {
  graphs.remove_if([&](const CachedGraph& cached) {
    return TransactionIdIsValid(cached.own_writer) &&
           TransactionIdFollowsOrEquals(cached.own_writer, xid);
  });
}

void after_transaction(XactEvent event, void* /*argument*/) {
  if (event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE) {
    drop_graphs_written_since(InvalidTransactionId);
  } else if (event == XACT_EVENT_COMMIT) {
    for (CachedGraph& cached : graphs) {
      cached.own_writer = InvalidTransactionId;
    }
  }
}

void after_subtransaction(SubXactEvent event, SubTransactionId /*own*/, SubTransactionId /*parent*/,
                          void* /*argument*/) {
  if (event == SUBXACT_EVENT_ABORT_SUB && TransactionIdIsValid(GetCurrentTransactionIdIfAny())) {
    drop_graphs_written_since(GetCurrentTransactionIdIfAny());
  }
}

std::vector<int64_t> read_stamps(RowTable& index) {
  std::vector<int64_t> stamps;
  index.heap(commits::kStampHeap)
      .scan(kNoIndex, {}, ForwardScanDirection, index.snapshot(), [&](const StoredRow& row) {
        stamps.push_back(DatumGetInt64(row[0]));
        return true;
      });
  std::ranges::sort(stamps);
  return stamps;
}

// Gives a graph the commits that it asks for, or all of them once that is the quicker way.
class Loader {
 public:
  Loader(RowTable& index, CachedGraph& cached, const Sight& sight)
      : index_(index),
        cached_(cached),
        sight_(sight),
        pages_(call([&] { return RelationGetNumberOfBlocks(index.rows().relation()); })) {}

  // How many commits to search before loading whole ancestries.
  size_t nearby() const { return pages_ <= kSmallIndexPages ? 0 : kProbesPerPage * pages_; }

  void close() {
    if (cursor_) {
      cursor_->close();
    }
  }

  bool read(Bytes id, std::vector<Bytes>& parents) {
    if (!cursor_) {
      begin();
    }
    if (++probes_ == kFewestProbes + kProbesPerPage * pages_) {
      read_all();
    }
    call([&] { MemoryContextReset(scratch_); });
    const StoredRow* row = cursor_->find(in_scratch([&] { return id_datum(id); }));
    if (row != nullptr) {
      take(*row, parents);
    }
    return row != nullptr;
  }

 private:
  template <class Body>
  std::invoke_result_t<Body> in_scratch(Body body) {
    const InContext context(scratch_);
    return body();
  }

  void begin() {
    cursor_.emplace(index_.rows(), kPrimaryKey, 1, index_.snapshot());
    scratch_ = call([] {
      return AllocSetContextCreate(CurrentMemoryContext, "asof commits", ALLOCSET_DEFAULT_SIZES);
    });
  }

  void take(const StoredRow& row, std::vector<Bytes>& parents) {
    if (!std::exchange(has_loaded_, true)) {
      cached_.last_load = sight_;
    }
    if (TransactionIdIsValid(sight_.own) && TransactionIdFollows(row.writer, cached_.own_writer) &&
        TransactionIdIsCurrentTransactionId(row.writer)) {
      cached_.own_writer = row.writer;
    }
    in_scratch([&] { read_parents(row[commits::kParents], parents); });
  }

  void read_all() {
    std::vector<Bytes> parents;
    index_.rows().scan(kNoIndex, {}, ForwardScanDirection, index_.snapshot(),
                       [&](const StoredRow& row) {
                         call([&] { MemoryContextReset(scratch_); });
                         take(row, parents);
                         in_scratch([&] { cached_.graph.add(id_in(row[commits::kId]), parents); });
                         return true;
                       });
  }

  RowTable& index_;
  CachedGraph& cached_;
  const Sight& sight_;
  size_t pages_;
  std::optional<RowCursor> cursor_;
  MemoryContext scratch_ = nullptr;
  size_t probes_ = 0;
  bool has_loaded_ = false;
};

}  // namespace

std::vector<std::string> find_merge_bases(RowTable& index, Bytes a, Bytes b) {
  Relation heap = index.rows().relation();
  // The answer may rest on any row, though few are read.
  call([&] { PredicateLockRelation(heap, index.snapshot()); });
  const Sight sight(index.snapshot());
  std::vector<int64_t> stamps = read_stamps(index);

  // The graph is out of the cache while it is used, so that an error drops it.
  std::list<CachedGraph> taken;
  const auto found = std::ranges::find(graphs, RelationGetRelid(heap), &CachedGraph::heap);
  if (found != graphs.end()) {
    taken.splice(taken.begin(), graphs, found);
  }
  if (taken.empty() || taken.front().stamps != stamps ||
      !sight.sees_all_of(taken.front().last_load)) {
    taken.clear();
    taken.push_back({RelationGetRelid(heap), std::move(stamps), sight, sight});
  }
  CachedGraph& cached = taken.front();

  const size_t memory_before = cached.graph.memory();
  Loader loader(index, cached, sight);
  const CommitGraph::ReadParents read = std::bind_front(&Loader::read, &loader);
  if (std::exchange(cached.last_use, sight) != sight) {
    cached.graph.look_for_missing(read);
  }
  std::vector<std::string> bases =
      cached.graph.merge_bases(a, b, read, check_for_interrupts, loader.nearby());
  loader.close();

  // Many small searches must not add up to the whole history.
  const size_t memory = cached.graph.memory();
  cached.largest_growth = std::max(cached.largest_growth, memory - std::min(memory, memory_before));
  if (memory <= kSmallGraph + 2 * cached.largest_growth) {
    graphs.splice(graphs.begin(), taken);
  }
  shrink_to(cache_kilobytes);
  return bases;
}

void install_graph_cache() {
  DefineCustomIntVariable(
      "asof.commit_cache_size", "Sets the memory that each session keeps commit graphs in.",
      nullptr, &cache_kilobytes, kDefaultCacheKilobytes, 0, MAX_KILOBYTES, PGC_USERSET, GUC_UNIT_KB,
      nullptr, [](int kilobytes, void* /*extra*/) { shrink_to(kilobytes); }, nullptr);
  RegisterXactCallback(after_transaction, nullptr);
  RegisterSubXactCallback(after_subtransaction, nullptr);
}

}  // namespace asof::pg
