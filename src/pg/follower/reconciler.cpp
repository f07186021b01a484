#include "pg/follower/reconciler.h"

#include "pg/follower/preflight.h"
#include "pg/follower/stream.h"
#include "pg/follower/table_upkeep.h"
#include "pg/schema/definition.h"

namespace asof::pg {
namespace {

using enum Drift::Remedy;

bool looks_the_same(const TableShape& known, const Description& described) {
  return std::ranges::equal(known.columns, described.columns,
                            [](const auto& one, const auto& other) {
                              return one.name == other.name && one.type == other.type;
                            });
}

Text label_of(int64_t transactions_in_gap, std::vector<std::string> notes) {
  if (transactions_in_gap > 0) {
    notes.insert(notes.begin(), "gap: stands for " + std::to_string(transactions_in_gap) +
                                    (transactions_in_gap > 1 ? " transactions" : " transaction") +
                                    " around DDL that the stream does not report");
  }
  return joined(notes, std::identity(), "; ");
}

}  // namespace

void Reconciler::copy_everything() {
  Job& job = history_.job();
  const SourceIdentity& identity = source_.identity();
  hindsight_ = {};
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
    drop_slot(history_.login(), job.slot);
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
    plan[oid] = {{kCopy}, table.shape};
  }
  carry_out(plan, true);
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

// It reads rows at the source only if a new file casts doubt.
std::optional<Drift> Reconciler::drift_of(const TableShape& known, const TableShape& ahead) {
  const auto found = hindsight_.truncated_by.find(known.oid);
  const uint32_t truncation = found != hindsight_.truncated_by.end() ? found->second : 0;
  std::optional<Drift> drift = find_drift(known, ahead, truncation);
  if (!drift || !drift->casts_doubt()) {
    return drift;
  }
  TableShape examined = ahead;
  for (TablePart& part : examined.parts) {
    if (has_new_file(known, part)) {
      auto& [file, is_repacked] = repacked_[part.oid];
      if (std::exchange(file, part.file) != part.file) {
        is_repacked = source_.has_old_row(part.oid, history_.job().slot);
      }
      part.is_repacked = is_repacked;
    }
  }
  return find_drift(known, examined, truncation);
}

Reconciler::Plan Reconciler::plan_for(const Catalog& catalog) {
  Plan plan;
  const auto add = [&](uint32_t oid, std::optional<Drift> drift, const TableShape* ahead) {
    const auto earlier = pending_.find(oid);
    const bool is_new = earlier == pending_.end();
    if (!is_new && ahead != nullptr) {
      drift = add_up(earlier->second.drift, drift);
    }
    if (ahead != nullptr && left_to_copy_.contains(oid)) {
      drift = Drift{kCopy, "the stream did not tell all of its values", true};
    }
    if (drift) {
      Pending& pending = plan[oid];
      pending = {*drift, ahead != nullptr ? std::optional(*ahead) : std::nullopt,
                 source_.catalog_lsn()};
      if (!is_new && earlier->second.ahead == pending.ahead) {
        pending.due = earlier->second.due;
      }
    }
  };
  for (const auto& [oid, table] : catalog) {
    const FollowedTable* followed = history_.find(oid);
    // The history of one that returns says that it has no rows, which must end when it does.
    std::optional<Drift> drift =
        followed == nullptr ? Drift{kJoin, "it joined the publication",
                                    predecessor_of(table.shape.schema, table.shape.name) != nullptr}
                            : drift_of(followed->shape, table.shape);
    if (followed != nullptr && table.has_odd_part) {
      drift = add_up({kCopy, "its partitions changed", true}, drift);
    }
    add(oid, !drift && guesses_.contains(oid) ? Drift() : drift, &table.shape);
  }
  for (const FollowedTable& table : history_.tables()) {
    if (table.published && !catalog.contains(table.shape.oid)) {
      add(table.shape.oid, Drift{kAdopt, "it left the publication for a while", true}, nullptr);
    }
  }
  return plan;
}

std::vector<uint32_t> Reconciler::tables_to_copy(const Plan& plan) {
  std::vector<uint32_t> tables;
  for (const auto& [oid, pending] : plan) {
    if (pending.drift.remedy != kAdopt) {
      tables.push_back(oid);
    }
  }
  return tables;
}

void Reconciler::replan() {
  const Plan before = std::exchange(pending_, plan_for(catalog()));
  planned_at_ = source_.catalog_lsn();
  if (was_default_missed(before)) {
    throw StartOver();
  }
  if (!copier_ && !has_suspects()) {
    looks_.vouch();
  }
}

// Whether add_defaults() would have added a column to an applied transaction, had it known of it.
bool Reconciler::was_default_missed(const Plan& before) const {
  for (const auto& [oid, pending] : pending_) {
    if (pending.drift.remedy != kAdopt || !pending.ahead) {
      continue;
    }
    const auto earlier = before.find(oid);
    const int16_t known = earlier != before.end() && earlier->second.ahead
                              ? earlier->second.ahead->last_number
                              : history_.find(oid)->shape.last_number;
    for (const SourceColumn& column : pending.ahead->columns) {
      if (column.number > known && column.published && column.missing &&
          looks_.has_unproven_since(column.stamp)) {
        return true;
      }
    }
  }
  return false;
}

void Reconciler::review() {
  if (copier_) {
    return;
  }
  bool has_changed = source_.refresh();
  looks_.note_look(source_.snapshot());
  if (!looks_.unseen().empty()) {
    source_.await_ddl_of(looks_.unseen());
    looks_.forget_unseen();
    has_changed = source_.refresh() || has_changed;
    looks_.note_look(source_.snapshot());
  }
  if (has_changed || planned_at_ != source_.catalog_lsn()) {
    replan();
  } else if (!has_suspects()) {
    looks_.vouch();
  }
}

// Makes sure that the catalog has the current transaction's DDL.
void Reconciler::review_current() {
  if (!copier_ && !looks_.has_seen(current_.xid)) {
    source_.await_ddl_of({&current_.xid, 1});
    review();
  }
}

bool Reconciler::is_suspect(uint32_t oid) const {
  const auto found = pending_.find(oid);
  return found != pending_.end() && found->second.drift.casts_doubt();
}

bool Reconciler::has_suspects() const {
  return std::ranges::any_of(pending_,
                             [](const auto& entry) { return entry.second.drift.casts_doubt(); });
}

bool Reconciler::has_doubts() const {
  return copier_ || !guesses_.empty() || (looks_.first_unproven() && has_suspects());
}

bool Reconciler::needs_copier() const {
  return hindsight_.doubt_from || std::ranges::any_of(pending_, [](const auto& entry) {
           return entry.second.drift.remedy != kAdopt || entry.second.drift.needs_gap;
         });
}

// A change that needed no new description precedes the DDL, though its transaction may have run it.
// Any other change proves nothing: a DROP or a later ALTER hides what came before.
Lsn Reconciler::first_in_doubt(uint32_t oid, Lsn latest) const {
  const Lsn unproven = looks_.first_unproven().value_or(latest);
  const auto found = undisturbed_at_.find(oid);
  return found != undisturbed_at_.end() ? std::max(unproven, found->second) : unproven;
}

// The latest look must have seen every transaction before `latest`.
void Reconciler::start_over_in_doubt(Lsn latest) {
  Lsn from = std::min(latest, hindsight_.doubt_from.value_or(latest));
  for (const auto& [oid, pending] : pending_) {
    if (pending.drift.casts_doubt()) {
      from = std::min(from, first_in_doubt(oid, latest));
      hindsight_.needs_gap = hindsight_.needs_gap || pending.drift.needs_gap;
    }
  }
  for (const auto& [oid, guess] : guesses_) {
    from = std::min(from, guess.since);
  }
  hindsight_.doubt_from = from;
  throw StartOver();
}

// The current transaction, or the copy, shows that there must be one.
void Reconciler::require_gap() {
  if (in_gap_) {
    return;
  }
  hindsight_.needs_gap = true;
  if (!copier_) {
    review();
    start_over_in_doubt(current_.commit);
  }
  if (awaiting_copy_ > 0) {
    throw StartOver();
  }
  in_gap_ = true;
}

bool Reconciler::is_due(Lsn position) const {
  if (copier_) {
    return position >= copier_->point();
  }
  if (hindsight_.doubt_from) {
    return position >= *hindsight_.doubt_from;
  }
  if (has_suspects()) {
    return std::ranges::all_of(pending_, [&](const auto& entry) {
      return position >= entry.second.due || !entry.second.drift.casts_doubt();
    });
  }
  return std::ranges::any_of(pending_,
                             [&](const auto& entry) { return position >= entry.second.due; });
}

void Reconciler::begin_copy(Lsn position) {
  if (history_.is_open()) {
    start_over_in_doubt(position);
  }
  hindsight_.doubt_from = hindsight_.doubt_from.value_or(position);
  Copier& copier = copier_.emplace(history_, source_, Copier::Slot::kTemporary);
  replan();
  in_gap_ = hindsight_.needs_gap || std::ranges::any_of(pending_, [&](const auto& entry) {
              const Drift& drift = entry.second.drift;
              return drift.needs_gap ||
                     (drift.remedy == kCopyParts && copier.has_rows(entry.first, drift.parts));
            });
  // DDL must now wait for the backlog too, or each attempt would find a longer one.
  if (hindsight_.was_copy_overtaken) {
    copier.lock(tables_to_copy(pending_));
  }
}

void Reconciler::settle(Lsn position) {
  Plan plan = copier_ ? plan_for(catalog()) : pending_;
  if (!copier_) {
    std::erase_if(plan, [&](const auto& entry) { return position < entry.second.due; });
    const auto is_joining = [](const auto& entry) { return entry.second.drift.remedy == kJoin; };
    if (hindsight_.doubt_from || has_suspects() || std::ranges::any_of(plan, is_joining)) {
      begin_copy(position);
      return;
    }
  }
  if (std::ranges::any_of(plan, [](const auto& entry) { return entry.second.drift.needs_gap; })) {
    require_gap();
  }
  const Lsn point = copier_ ? copier_->point() : position;
  const TimestampTz time = copier_ ? copier_->time() : source_.catalog_time();
  const int64_t transactions_in_gap = in_gap_ ? awaiting_copy_ : 0;
  const Text label = label_of(transactions_in_gap, carry_out(plan, false));
  if (history_.operations() > 0 || transactions_in_gap > 0) {
    history_.end_checkpoint({.time = time, .lsn = point, .label = label});
    history_.job().positions.record_copy(point);
  }
  // A replay of what the copy holds would take its tables back in time.
  history_.job().positions.record_keepalive(point);
  for (const auto& [oid, pending] : plan) {
    pending_.erase(oid);
    guesses_.erase(oid);
  }
  copier_.reset();
  awaiting_copy_ = 0;
  in_gap_ = hindsight_.needs_gap = false;
  hindsight_.doubt_from.reset();
  left_to_copy_.clear();
  replan();
}

// A table that was dropped and made again, or restored elsewhere, goes on with its history.
FollowedTable* Reconciler::predecessor_of(const std::string& schema, const std::string& name) {
  for (FollowedTable& followed : history_.tables()) {
    const bool is_vacant = !followed.published || !catalog().contains(followed.shape.oid);
    if (is_vacant && followed.shape.schema == schema && followed.shape.name == name) {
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
std::vector<std::string> Reconciler::carry_out(const Plan& plan, bool everything) {
  const Catalog& catalog = this->catalog();
  history_.begin();
  for (const auto& [oid, pending] : plan) {
    if (pending.ahead) {
      check_table(catalog.at(oid));
    }
  }
  if (copier_) {
    hindsight_.was_copy_overtaken = true;
    copier_->lock(tables_to_copy(plan));
    hindsight_.was_copy_overtaken = false;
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
    noting(pending.drift.remedy == kAdopt ? name + " gained a column with a default"
                                          : name + " was copied, since " + pending.drift.reason,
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
  if (table == nullptr && (table = predecessor_of(source.schema, source.name)) != nullptr) {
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
  if (drift.remedy != kAdopt && drift.remedy != kVerify) {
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

void Reconciler::begin(uint32_t xid, Lsn commit_lsn) {
  current_ = {xid, commit_lsn};
  if (copier_) {
    copier_->confirm(xid);
  }
}

// A table that was made by way of a route that another already had was published while empty.
FollowedTable* Reconciler::admit(uint32_t oid, const Description& described) {
  review_current();
  const auto found = catalog().find(oid);
  // It came and went, while the history of its name has no rows.
  if (found == catalog().end() && predecessor_of(described.schema, described.name) != nullptr) {
    require_gap();
  }
  if (found == catalog().end() || in_gap_) {
    return nullptr;
  }
  const PublishedTable& table = found->second;
  const auto has_its_route = [&](const FollowedTable& other) {
    return other.published && other.shape.route == table.shape.route;
  };
  if (!table.is_unmoved || !is_as_made(table.shape, described.columns) ||
      std::ranges::none_of(history_.tables(), has_its_route) ||
      predecessor_of(table.shape.schema, table.shape.name) != nullptr) {
    require_gap();
    return nullptr;
  }
  history_.begin();
  check_table(table);
  FollowedTable& made = create_history_table(history_, table.shape);
  relate_tables(history_);
  pending_.erase(oid);
  return &made;
}

bool Reconciler::align(FollowedTable& table, const Description& described) {
  const TableShape& known = table.shape;
  described_at_[known.oid] = current_.commit;
  if (const auto guess = guesses_.find(known.oid); guess != guesses_.end()) {
    if (std::ranges::count(described.columns, guess->second.last_column, &StreamColumn::name) ==
        0) {
      hindsight_.old_columns_until = current_.commit;
      throw StartOver();
    }
    guesses_.erase(guess);
  }
  const bool differs = !looks_the_same(known, described);
  if (differs) {
    review_current();
    if (!catalog().contains(known.oid)) {
      require_gap();
    }
    if (!copier_ && is_suspect(known.oid) && !is_proven()) {
      start_over_in_doubt(current_.commit);
    }
  }
  if (differs || is_suspect(known.oid)) {
    const auto found = catalog().find(known.oid);
    const TableShape ahead = found != catalog().end() ? found->second.shape : TableShape();
    const auto numbers = number_columns(described.columns, current_.xid, known, ahead);
    // The catalog no longer tells whether such a column had a default.
    const auto came_and_went = [&](int16_t number) {
      const SourceColumn* later = ahead.column(number);
      return known.column(number) == nullptr && (later == nullptr || !later->published);
    };
    if (!numbers || numbers->empty() || std::ranges::any_of(*numbers, came_and_went)) {
      require_gap();
      left_to_copy_.insert(known.oid);
      return false;
    }
    std::vector<SourceColumn> columns;
    for (size_t i = 0; i < numbers->size(); ++i) {
      columns.push_back(column_seen(described.columns[i], known.column((*numbers)[i]),
                                    ahead.column((*numbers)[i])));
    }
    reshape(history_, table, std::move(columns), ahead, Leeway::kNone);
    if (std::ranges::any_of(known.columns, &SourceColumn::incomplete)) {
      require_gap();
    }
    relate_tables(history_);
  }
  if (!described.identity_is_full && !std::ranges::equal(known.columns, described.columns, {},
                                                         &SourceColumn::key, &StreamColumn::key)) {
    throw key_changed(known);
  }
  return true;
}

void Reconciler::note_partition(FollowedTable& table, uint32_t partition) {
  if (!table.shape.glimpse_part(partition)) {
    return;
  }
  history_.note_change(table);
  review_current();
  const auto found = catalog().find(table.shape.oid);
  const TablePart* part = found != catalog().end() ? found->second.shape.part(partition) : nullptr;
  if (part == nullptr || !part->is_native) {
    require_gap();
  }
}

void Reconciler::note_truncation(const FollowedTable& table) {
  // It leaves no trace of an earlier TRUNCATE of one partition.
  if (table.shape.partitioned &&
      (copier_ ? awaiting_copy_ > 0 : looks_.first_unproven().has_value())) {
    hindsight_.doubt_from = copier_ ? hindsight_.doubt_from : looks_.first_unproven();
    require_gap();
  }
  hindsight_.truncated_by[table.shape.oid] = current_.xid;
  planned_at_.reset();
}

bool Reconciler::leave_to_copy(uint32_t oid) {
  review_current();
  if (!is_suspect(oid)) {
    return false;
  }
  require_gap();
  left_to_copy_.insert(oid);
  return true;
}

// ALTER TABLE keeps everyone from the table until it commits. So if it was under way when a
// transaction on other tables began, nobody could have seen the table as it was in between.
std::vector<uint32_t> Reconciler::add_defaults(const std::vector<uint32_t>& changed) {
  std::vector<uint32_t> tables;
  if (in_gap_ || current_.commit < hindsight_.old_columns_until) {
    return tables;
  }
  for (const auto& [oid, pending] : pending_) {
    if (pending.drift.remedy != kAdopt || !pending.ahead) {
      continue;
    }
    FollowedTable& table = *history_.find(oid);
    const std::vector<SourceColumn> added =
        defaults_added_by(current_.xid, table.shape, *pending.ahead);
    if (added.empty() ||
        (std::ranges::count(changed, oid) > 0 && added.back().stamp != current_.xid)) {
      continue;
    }
    std::vector<SourceColumn> columns = table.shape.columns;
    columns.insert(columns.end(), added.begin(), added.end());
    reshape(history_, table, std::move(columns), *pending.ahead, Leeway::kNone);
    guesses_.try_emplace(oid, Guess{.since = current_.commit}).first->second.last_column =
        added.back().name;
    tables.push_back(oid);
  }
  return tables;
}

// Whether the current transaction, like all before it, is known to precede whatever casts doubt.
bool Reconciler::is_proven() const {
  return hindsight_.doubt_from || (!looks_.first_unproven() && looks_.vouches_for(current_.xid));
}

void Reconciler::end(Commit commit, const std::vector<uint32_t>& changed) {
  if (!in_gap_) {
    history_.end_checkpoint(std::move(commit));
  }
  if (copier_) {
    ++awaiting_copy_;
    return;
  }
  if (!is_proven()) {
    looks_.note_applied(current_.xid, current_.commit);
    for (const uint32_t oid : changed) {
      if (described_at_[oid] < looks_.first_unproven() &&
          is_described_after_ddl(history_.find(oid)->shape)) {
        undisturbed_at_[oid] = current_.commit;
      }
    }
  }
  // Its TRUNCATE may be what the look found.
  if (!planned_at_ && looks_.unseen().empty() && has_doubts()) {
    replan();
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
