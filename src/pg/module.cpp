#include "core/segment/index_node.h"
#include "pg/catalog/heap_store.h"
#include "pg/commits/commit_index.h"
#include "pg/commits/graph_cache.h"
#include "pg/fdw/callbacks.h"
#include "pg/fdw/estimates.h"
#include "pg/follower/launcher.h"
#include "pg/functions/floor_columns.h"
#include "pg/join/join_plan.h"
#include "pg/rows/callbacks.h"
#include "pg/storage/transaction.h"

extern "C" {
#include "utils/guc.h"

PG_MODULE_MAGIC;
PGDLLEXPORT void _PG_init();  // NOLINT(bugprone-reserved-identifier): PostgreSQL's name
}

namespace {

constexpr int kDefaultCacheKilobytes = 40 << 10;
constexpr int kMinCacheKilobytes = 64;

int cache_kilobytes = kDefaultCacheKilobytes;

void set_cache_size(int kilobytes, void* /*extra*/) {
  asof::NodeCache::instance().set_limit(static_cast<size_t>(kilobytes) * 1024);
}

}  // namespace

void _PG_init() {  // NOLINT(bugprone-reserved-identifier)
  DefineCustomIntVariable(
      "asof.cache_size", "Sets the memory that each session keeps history tables' indexes in.",
      nullptr, &cache_kilobytes, kDefaultCacheKilobytes, kMinCacheKilobytes, MAX_KILOBYTES,
      PGC_USERSET, GUC_UNIT_KB, nullptr, set_cache_size, nullptr);
  DefineCustomBoolVariable("asof.enable_batch_join",
                           "Lets the planner look up an as-of join's rows in batches.", nullptr,
                           &asof::pg::enable_batch_join, true, PGC_USERSET, GUC_EXPLAIN, nullptr,
                           nullptr, nullptr);
  asof::pg::install_follower();
  asof::pg::install_graph_cache();
  MarkGUCPrefixReserved("asof");
  asof::pg::register_kind(asof::pg::commit_index_kind());
  asof::pg::register_kind(asof::pg::object_catalog_kind());
  asof::pg::watch_row_tables();
  asof::pg::install_row_statistics_hook();
  asof::pg::watch_table_changes();
  asof::pg::watch_transactions();
  asof::pg::install_statistics_hook();
  asof::pg::install_batch_join();
  asof::pg::install_floor_projection();
}

ASOF_SQL_FUNCTION(asof_fdw_handler) {
  FdwRoutine* routine = asof::pg::call([] { return makeNode(FdwRoutine); });
  asof::pg::set_planner_callbacks(*routine);
  asof::pg::set_scan_callbacks(*routine);
  asof::pg::set_modify_callbacks(*routine);
  asof::pg::set_analyze_callbacks(*routine);
  asof::pg::add_row_tables(*routine);
  PG_RETURN_POINTER(routine);
}
