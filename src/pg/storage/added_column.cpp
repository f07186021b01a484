#include "pg/storage/added_column.h"

#include "core/history/changes.h"
#include "core/history/repeats.h"
#include "core/history/row_reader.h"
#include "pg/schema/catalog.h"
#include "pg/schema/fill.h"
#include "pg/schema/options.h"
#include "pg/storage/change_record.h"
#include "pg/storage/locks.h"
#include "pg/storage/log_reader.h"
#include "pg/storage/pending_statement.h"
#include "pg/storage/row_batch.h"

extern "C" {
#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
}

namespace asof::pg {
namespace {

// The catalog's row must fit a page, so a wider value goes in an overlay.
constexpr size_t kMaxFillSize = 2000;

class AddedColumn {
 public:
  AddedColumn(Relation relation, AttrNumber column, Expr* value)
      : table_(open_table(relation)),
        place_(std::ranges::find(table_->definition.values, column, &ValueColumn::attnum) -
               table_->definition.values.begin()),
        estate_(call([] { return CreateExecutorState(); })),
        value_(call([&] { return ExecPrepareExpr(value, estate_); })),
        context_(call([&] { return GetPerTupleExprContext(estate_); })) {
    context_->ecxt_scantuple = call([&] {
      return ExecInitExtraTupleSlot(estate_, RelationGetDescr(relation), &TTSOpsVirtual);
    });
  }

  // Returns false if the value is too wide.
  bool store_as_fill() {
    const ColumnSpec& spec = table_->definition.layout.columns[place_];
    const Cell cell = evaluate();
    if (spec.kind == ColumnKind::kBytes && cell.bytes().size() > kMaxFillSize) {
      return false;
    }
    set_fill(cell.is_null() ? "" : format_fill(spec, cell));
    return true;
  }

  void store_as_overlay() {
    TableLock::acquire_for_changes(table_->relid);
    const Layout& layout = table_->definition.layout;
    const std::shared_ptr<const LogState> log = read_present(*table_);
    HeapPageStore store(*table_, RowExclusiveLock);
    ScratchPageStore scratch;
    RowReader reader(log->view, layout, store);
    RowBatch decoded(table_->definition);
    Changes changes(layout, scratch, memory_for_rows());
    std::vector<Cell> cells;
    // An overlay could make a copy that has lost to another win.
    RepeatBounds repeats;
    RowReader winners(log->view, layout, store);
    const auto has_lost = [&](const Row& row) {
      return repeats.may_repeat(log->view, Window::of(row.stamp).checkpoints) &&
             winners.find(row.key, row.stamp)->number != row.number;
    };
    for (int64_t number = 0; number < log->view.stored_rows(); ++number) {
      check_for_interrupts();
      if (const Row* row = reader.read(number); row != nullptr && !has_lost(*row)) {
        show(*row, decoded);
        cells.assign(row->cells.begin(), row->cells.end());
        cells[place_] = evaluate();
        changes.update(log->view, *row, {row->key, row->stamp, row->flags, cells});
      }
    }
    std::vector<Descriptor> overlays = changes.write(store);
    if (IsolationUsesXactSnapshot()) {
      fit_to_own_snapshot(log->view, store, overlays);
    }
    publish_change(*table_, store, log->view, {{}, kHighest, std::move(overlays)});
    scratch.close();
    store.close();
    set_fill(std::string(kFilledByOverlay));
  }

  void close() {
    call([&] {
      ExecResetTupleTable(estate_->es_tupleTable, false);
      FreeExecutorState(estate_);
    });
  }

 private:
  void set_fill(std::string fill) {
    const AttrNumber column = table_->definition.values[place_].attnum;
    Options options = Options::of_column(table_->relid, column);
    options.set(option::kFill, std::move(fill));
    options.store_for_column(table_->relid, column);
  }

  // The transaction goes on reading segments that merges have replaced.
  void fit_to_own_snapshot(const View& present, HeapPageStore& store,
                           std::vector<Descriptor>& overlays) {
    const std::shared_ptr<const LogState> own = read_own_snapshot(*table_);
    const auto is_present = [&](const View::Member& member) {
      return present.find(member.descriptor().nonce) != nullptr;
    };
    if (std::ranges::all_of(own->view, is_present)) {
      return;
    }
    const Layout& layout = table_->definition.layout;
    Overlays opened;
    std::ranges::transform(overlays, std::back_inserter(opened), open_overlay);
    std::ranges::move(carry_over(opened, present, with_overlays(present, opened, layout), own->view,
                                 layout, store, [] { return true; }),
                      std::back_inserter(overlays));
  }

  // To the expression, without `valid`.
  void show(const Row& row, RowBatch& decoded) {
    TupleTableSlot* slot = ExecClearTuple(context_->ecxt_scantuple);
    std::fill_n(slot->tts_isnull, slot->tts_tupleDescriptor->natts, true);
    decoded.clear();
    decoded.add(row);
    decoded.copy_row(0, slot->tts_values, slot->tts_isnull);
    if (const AttrNumber valid = table_->definition.valid_column; valid != InvalidAttrNumber) {
      slot->tts_isnull[valid - 1] = true;
    }
    ExecStoreVirtualTuple(slot);
  }

  Cell evaluate() {
    bool is_null = false;
    const Datum value = call([&] {
      ResetExprContext(context_);
      return ExecEvalExprSwitchContext(value_, context_, &is_null);
    });
    arena_.reset();
    return is_null ? Cell() : table_->definition.values[place_].codec.encode(value, arena_);
  }

  const std::shared_ptr<Table> table_;
  const size_t place_;  // among the value columns
  EState* estate_;
  ExprState* value_;
  ExprContext* context_;
  Arena arena_;
};

bool sees_column(Snapshot snapshot, Oid relid, AttrNumber column) {
  return call([&] {
    ScanKeyData keys[2];
    ScanKeyInit(&keys[0], Anum_pg_attribute_attrelid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(relid));
    ScanKeyInit(&keys[1], Anum_pg_attribute_attnum, BTEqualStrategyNumber, F_INT2EQ,
                Int16GetDatum(column));
    Relation catalog = table_open(AttributeRelationId, AccessShareLock);
    SysScanDesc scan =
        systable_beginscan(catalog, AttributeRelidNumIndexId, true, snapshot, 2, keys);
    const bool found = HeapTupleIsValid(systable_getnext(scan));
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return found;
  });
}

}  // namespace

void fill_added_column(Relation relation, AttrNumber column, Expr* value) {
  const TableContext context(RelationGetRelid(relation));
  const bool varies = call([&] {
    auto* node = reinterpret_cast<Node*>(expression_planner(value));
    return contain_volatile_functions(node) || contain_var_clause(node);
  });
  AddedColumn added(relation, column, value);
  if (varies || !added.store_as_fill()) {
    added.store_as_overlay();
  }
  added.close();
}

void require_filled_columns(const Table& table, Snapshot snapshot, const LogState& log) {
  const AttrNumber column = table.definition.overlaid_column;
  if (column != InvalidAttrNumber && !log.view.empty() &&
      !sees_column(snapshot, table.relid, column)) {
    throw SqlError(ERRCODE_T_R_SERIALIZATION_FAILURE,
                   "could not serialize access due to a concurrent ADD COLUMN")
        .detail("History table " + pg::quoted(relation_name(table.relid)) +
                " has a column whose values were written after this snapshot was taken.")
        .hint("Retry the transaction.")
        .table(table.relid);
  }
}

}  // namespace asof::pg
