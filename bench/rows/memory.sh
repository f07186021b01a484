# shellcheck shell=bash
# The most private memory that any server process used, against the limits.

read_everything() {
  # A small work_mem, since what the executor may take for sorts and hashes is not ours.
  sql "SET work_mem = '4MB';
       TABLE arguments LIMIT 1 \\gset
       $(digest_query "$(state_ours "CAST(:'newest' AS $CHECKPOINT_TYPE)")");
       $(digest_query "$(join_ours)");
       $(digest_query "SELECT * FROM ours.history ORDER BY id, $STORED_ORDER");
       SELECT count(*) FROM batches, facts, asof.floor_many(NULL::ours.history, ids, newest)
       WHERE size = 500;
       SELECT pg_sleep(0.1)" >/dev/null
}

bench_memory() {
  local allowance=$((64 << 20)) limit
  limit=$(sql "SELECT pg_size_bytes(current_setting('maintenance_work_mem')) + $allowance")
  watch_memory read_everything
  record memory reader bytes "+$allowance" '' "$PEAK_MEMORY"
  load_ours
  record memory 'writer and merger, load' bytes "+$limit" '' "$OUR_LOAD_MEMORY"
  record memory 'writer and merger, streaming' bytes "+$limit" '' "$(recall stream_memory)"
}
