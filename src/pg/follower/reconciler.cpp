#include "pg/follower/reconciler.h"

#include "pg/follower/preflight.h"
#include "pg/follower/stream.h"
#include "pg/follower/table_upkeep.h"
#include "pg/schema/definition.h"

namespace asof::pg {
namespace {

using enum Drift::Remedy;

bool have_same_types(const TableShape& known, const TableShape& ahead) {
  return std::ranges::all_of(known.columns, [&](const SourceColumn& column) {
    const SourceColumn* later = ahead.column(column.number);
    return later == nullptr || later->dropped || later->type == column.type;
  });
}

bool looks_the_same(const TableShape& known, const Description& described) {
  return std::ranges::equal(known.columns, described.columns,
                            [](const auto& one, const auto& other) {
                              return one.name == other.name && one.type == other.type;
                            });
}

Text label_of(const std::vector<std::string>& notes) {
  return joined(notes, std::identity(), "; ");
}

}  // namespace

void Reconciler::copy_everything() {
  Job& job = history_.job();
  const SourceIdentity& identity = source_.identity();
  source_.refresh();
  history_.begin();
  for (const auto& [oid, table] : source_.catalog()) {
    check_table(table);
  }
  const std::optional<SlotStatus> slot = source_.slot(job.slot);
  if (slot && !job.slot_owned && !slot->usable) {
    throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   "slot " + pg::quoted(job.slot) + " cannot be used, and the job did not make it")
        .hint("Drop the slot at the source, and call asof.resync.");
  }
  job.slot_owned = job.slot_owned || !slot;
  job.state = JobState::kSnapshotting;
  history_.commit();

  if (job.slot_owned && slot) {
    drop_slot(history_.connection_string().value_or(""), job.slot);
  }
  Copier& copier = copier_.emplace(
      history_, source_, job.slot_owned ? Copier::Slot::kTheJobs : Copier::Slot::kTemporary);
  job.consistent_point = copier.point();
  job.positions.restart_at(copier.point());
  job.last_error.reset();
  history_.commit();

  // In another database the same OIDs mean other tables.
  if (job.source_system_id != identity.system_id || job.source_database != identity.database_oid) {
    for (FollowedTable& table : history_.tables()) {
      table.shape.oid = InvalidOid;
      history_.note_change(table);
    }
  }
  Plan plan;
  for (const auto& [oid, table] : copier.catalog()) {
    plan[oid] = {{kCopy, "", {}}, table.shape};
  }
  carry_out(plan, copier.catalog(), true);
  history_.end_checkpoint(
      {.time = copier.time(),
       .lsn = copier.point(),
       .label = job.checkpoint ? "resync: stands for a gap, in which the source was not followed"
                               : "first copy"});
  job.source_system_id = identity.system_id;
  job.source_dbname = identity.database;
  job.source_database = identity.database_oid;
  job.positions.record_copy(copier.point());
  job.copy_pending = false;
  job.state = JobState::kCatchingUp;
  history_.commit();
  copier_.reset();
}

Reconciler::Plan Reconciler::plan_for(const Catalog& catalog) const {
  Plan plan;
  const auto add = [&](uint32_t oid, std::optional<Drift> drift, const TableShape* ahead) {
    const auto earlier = pending_.find(oid);
    const bool is_new = earlier == pending_.end();
    // Only a copy ends a doubt, even if the stream has since shown a shape that looks right.
    if (!is_new && ahead != nullptr && earlier->second.drift.remedy == kVerify) {
      drift = earlier->second.drift;
    }
    if (drift) {
      Pending& pending = plan[oid];
      pending = {*drift, ahead != nullptr ? std::optional(*ahead) : std::nullopt,
                 source_.catalog_lsn(),
                 is_new ? history_.stored_job().checkpoint.value_or(0) : earlier->second.since};
      if (!is_new && earlier->second.ahead == pending.ahead) {
        pending.due = earlier->second.due;
      }
    }
  };
  for (const auto& [oid, table] : catalog) {
    const FollowedTable* followed = history_.find(oid);
    std::optional<Drift> drift = followed != nullptr
                                     ? find_drift(followed->shape, table.shape)
                                     : Drift{kCopy, "it joined the publication", {}};
    if (drift && drift->remedy == kAdopt && may_have_been_unlogged(followed->shape, table)) {
      drift = Drift{kCopy, "it was rewritten, and may have been unlogged", {}};
    }
    add(oid, !drift && table.has_odd_part ? Drift() : drift, &table.shape);
  }
  for (const FollowedTable& table : history_.tables()) {
    if (table.published && !catalog.contains(table.shape.oid)) {
      add(table.shape.oid, Drift(), nullptr);
    }
  }
  return plan;
}

// SET UNLOGGED and SET LOGGED leave no trace but a new file, like VACUUM FULL and TRUNCATE.
bool Reconciler::may_have_been_unlogged(const TableShape& known,
                                        const PublishedTable& ahead) const {
  const auto truncation = truncated_by_.find(known.oid);
  return ahead.unlisted_stamp && has_new_file(known, ahead.shape) &&
         (truncation == truncated_by_.end() || truncation->second != ahead.unlisted_stamp);
}

void Reconciler::note_truncation(const FollowedTable& table, uint32_t xid) {
  truncated_by_[table.shape.oid] = xid;
  planned_at_.reset();
}

void Reconciler::replan() {
  pending_ = plan_for(source_.catalog());
  planned_at_ = source_.catalog_lsn();
}

void Reconciler::review() {
  if (!source_.refresh() && planned_at_ == source_.catalog_lsn()) {
    return;
  }
  const Plan before = pending_;
  replan();
  for (const auto& [oid, pending] : pending_) {
    const auto earlier = before.find(oid);
    const bool is_new_doubt = pending.drift.remedy == kVerify &&
                              (earlier == before.end() || earlier->second.drift.remedy != kVerify);
    if (is_new_doubt && (history_.is_open() || copier_)) {
      throw StartOver();
    }
  }
}

bool Reconciler::has_doubts() const {
  return std::ranges::any_of(
      pending_, [](const auto& entry) { return entry.second.drift.remedy == kVerify; });
}

// A transaction that saw a column's old type came before the rewrite that changed it.
bool Reconciler::precedes_doubts(const std::vector<uint32_t>& changed) const {
  return std::ranges::all_of(pending_, [&](const auto& entry) {
    const auto& [oid, pending] = entry;
    return pending.drift.remedy != kVerify ||
           (std::ranges::count(changed, oid) > 0 &&
            !have_same_types(history_.find(oid)->shape, pending.ahead.value()));
  });
}

bool Reconciler::awaits_copy(uint32_t table) const {
  const auto found = pending_.find(table);
  return found != pending_.end() && found->second.drift.remedy != kAdopt;
}

bool Reconciler::needs_copier() const {
  return std::ranges::any_of(pending_, [&](const auto& entry) { return awaits_copy(entry.first); });
}

// With doubts the snapshot is taken at once, since no local transaction can end before its point.
bool Reconciler::is_due(Lsn position) const {
  if (copier_) {
    return position >= copier_->point();
  }
  return std::ranges::any_of(pending_, [&](const auto& entry) {
    return position >= entry.second.due || entry.second.drift.remedy == kVerify;
  });
}

void Reconciler::settle(Lsn position) {
  Plan plan = copier_ ? plan_for(copier_->catalog()) : pending_;
  if (!copier_) {
    std::erase_if(plan, [&](const auto& entry) {
      return position < entry.second.due && entry.second.drift.remedy != kVerify;
    });
    if (std::ranges::any_of(plan, [&](const auto& entry) { return awaits_copy(entry.first); })) {
      if (history_.is_open()) {
        throw StartOver();
      }
      copier_.emplace(history_, source_, Copier::Slot::kTemporary);
      replan();
      return;
    }
  }
  const Lsn point = copier_ ? copier_->point() : position;
  const TimestampTz time = copier_ ? copier_->time() : source_.catalog_time();
  const std::vector<std::string> notes =
      carry_out(plan, copier_ ? copier_->catalog() : source_.catalog(), false);
  if (history_.operations() > 0) {
    history_.end_checkpoint({.time = time, .lsn = point, .label = label_of(notes)});
    history_.job().positions.record_copy(point);
  }
  // A replay of what the copy holds would take its tables back in time.
  history_.job().positions.record_keepalive(point);
  std::erase_if(pending_, [&](const auto& entry) { return plan.contains(entry.first); });
  copier_.reset();
  replan();
}

// A table that was dropped and made again, or restored elsewhere, goes on with its history.
FollowedTable* Reconciler::predecessor_of(const TableShape& table) {
  for (FollowedTable& followed : history_.tables()) {
    const bool is_vacant =
        !followed.published || !copier_.value().catalog().contains(followed.shape.oid);
    if (is_vacant && followed.shape.schema == table.schema && followed.shape.name == table.name) {
      return &followed;
    }
  }
  return nullptr;
}

void Reconciler::withdraw(FollowedTable& table) {
  if (!is_history_table(table.history)) {
    history_.forget(table);
    return;
  }
  end_all_keys(history_, table);
  table.published = false;
  history_.note_change(table);
}

// Returns a note for each table that it wrote to.
std::vector<std::string> Reconciler::carry_out(const Plan& plan, const Catalog& catalog,
                                               bool everything) {
  history_.begin();
  std::vector<uint32_t> to_copy;
  for (const auto& [oid, pending] : plan) {
    if (pending.ahead) {
      check_table(catalog.at(oid));
    }
    if (pending.drift.remedy != kAdopt) {
      to_copy.push_back(oid);
    }
  }
  if (copier_) {
    copier_->lock(to_copy);
  }

  std::vector<std::string> notes;
  const auto noting = [&](const std::string& note, const std::function<void()>& work) {
    const int64_t before = history_.operations();
    work();
    if (history_.operations() > before) {
      notes.push_back(note);
    }
  };
  for (const auto& entry : plan) {
    const Pending& pending = entry.second;
    if (!pending.ahead) {
      continue;
    }
    const std::string name = pending.ahead->full_name();
    noting(pending.drift.remedy == kAdopt
               ? name + " gained a column with a default"
               : name + " was copied, since " + pending.drift.reason + " after checkpoint " +
                     std::to_string(pending.since),
           [&] { bring_up(*pending.ahead, pending.drift, everything); });
  }
  for (auto next = history_.tables().begin(); next != history_.tables().end();) {
    FollowedTable& table = *next++;
    if (table.published && !catalog.contains(table.shape.oid) &&
        (everything || plan.contains(table.shape.oid))) {
      noting(table.shape.full_name() + " left the publication", [&] { withdraw(table); });
    }
  }
  relate_tables(history_);
  return notes;
}

void Reconciler::bring_up(const TableShape& source, const Drift& drift, bool everything) {
  FollowedTable* table = history_.find(source.oid);
  const Leeway leeway = everything || table == nullptr ? Leeway::kRecopying : Leeway::kNone;
  if (table == nullptr && (table = predecessor_of(source)) != nullptr) {
    history_.close_writer(*table);
    renumber(*table, source);
  }
  if (table != nullptr && leeway == Leeway::kRecopying && !can_hold(*table, source)) {
    retire(history_, *std::exchange(table, nullptr));
  }
  if (table == nullptr) {
    copier_.value().copy(create_history_table(history_, source), Copier::Mode::kFill, {});
    return;
  }
  adopt(history_, *table, source, leeway);
  if (drift.remedy == kCopy || drift.remedy == kCopyParts) {
    copier_.value().copy(*table, Copier::Mode::kRecord, drift.parts);
  } else if (drift.remedy == kVerify && !copier_.value().copy(*table, Copier::Mode::kVerify, {})) {
    throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   "values in table " + pg::quoted(source.full_name()) +
                       " changed without passing through the stream, since " + drift.reason)
        .detail(
            "Neither a table rewrite, such as ALTER COLUMN ... TYPE ... USING, nor ALTER TYPE "
            "sends any rows.")
        .hint("Call asof.resync, which records the present values.");
  }
}

void Reconciler::align(FollowedTable& table, const Description& described, uint32_t xid) {
  const TableShape& known = table.shape;
  const bool differs = !looks_the_same(known, described);
  if (differs) {
    if (!source_.await_visible({&xid, 1})) {
      throw SqlError(ERRCODE_LOCK_NOT_AVAILABLE, "a transaction that changed the columns of " +
                                                     pg::quoted(known.full_name()) +
                                                     " is still waiting to finish at the source");
    }
    review();
  }
  if (differs || awaits_copy(known.oid)) {
    const auto found = source_.catalog().find(known.oid);
    const TableShape ahead = found != source_.catalog().end() ? found->second.shape : TableShape();
    const auto numbers = number_columns(described.columns, xid, known, ahead);
    if (!numbers || numbers->empty()) {
      throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     "the columns of table " + pg::quoted(known.full_name()) +
                         " changed in a way that the source's catalog no longer shows")
          .hint("Call asof.resync.");
    }
    history_.begin();
    std::vector<SourceColumn> columns;
    for (size_t i = 0; i < numbers->size(); ++i) {
      columns.push_back(column_seen(described.columns[i], known.column((*numbers)[i]),
                                    ahead.column((*numbers)[i])));
    }
    const int16_t last_number = known.last_number;
    reshape(history_, table, std::move(columns), ahead, Leeway::kNone);
    // From this checkpoint on the history claims a new column's values, so the copy must agree.
    for (SourceColumn& column : table.shape.columns) {
      column.incomplete = column.incomplete && column.number <= last_number;
    }
    relate_tables(history_);
  }
  if (!described.identity_is_full && !std::ranges::equal(known.columns, described.columns, {},
                                                         &SourceColumn::key, &StreamColumn::key)) {
    throw key_changed(known);
  }
}

void Reconciler::note_partition(FollowedTable& table, uint32_t partition, uint32_t xid) {
  if (table.shape.glimpse_part(partition, xid)) {
    history_.note_change(table);
    planned_at_.reset();
  }
}

// One of `before` and `after` is not null.
SourceColumn Reconciler::column_seen(const StreamColumn& seen, const SourceColumn* before,
                                     const SourceColumn* after) {
  SourceColumn column = before != nullptr ? *before : *after;
  column.name = seen.name;
  column.key = before != nullptr && before->key;
  if (column.type != seen.type) {
    column.type = seen.type;
    column.type_name = after != nullptr && after->type == seen.type ? after->type_name
                                                                    : source_.type_name(seen.type);
  }
  return column;
}

}  // namespace asof::pg
