# shellcheck shell=bash disable=SC2034
# Customers' orders as of a checkpoint, through a secondary index, and what that index costs.

CREATE_INDEX="SELECT asof.create_index('ours_indexed.history', ARRAY['customer_id'])"

# timed COMMAND…: prints how long it took.
timed() {
  local start
  start=$(now)
  "$@" >/dev/null
  echo $(($(now) - start))
}

lookup_costs() {
  local bare built indexed sizes stream=(stream_into ours_indexed 'SELECT newest FROM facts')
  progress "streaming a history table without an index, and one with"
  create_ours ours_indexed
  bare=$(timed "${stream[@]}")
  built=$(timed sql "$CREATE_INDEX")
  create_ours ours_indexed
  sql "$CREATE_INDEX" >/dev/null
  indexed=$(timed "${stream[@]}")
  sql 'ANALYZE ours_indexed.history'
  read -r -a sizes <<<"$(sql "
    SELECT least(pg_relation_size('ranges.by_btree'), pg_relation_size('ranges.by_gist')), bytes,
           round(100.0 * bytes / live_bytes, 1)
    FROM asof.indexes JOIN asof.tables USING (relation)
    WHERE relation = 'ours_indexed.history'::regclass" -F ' ')"
  record lookup "the index's size" bytes '1 1' "${sizes[0]}" "${sizes[1]}" \
    "the smaller index; ours adds ${sizes[2]}% to its table"
  record lookup 'building the index' us '1 1' "$(recall btree_time)" "$built" B-tree
  record lookup 'streaming with the index' us '0.5 0.7' "$bare" "$indexed" 'ours without it'
}

# compare_lookup WORK TARGETS TEST CHECKPOINT [ENDING]
compare_lookup() {
  local at="CAST($4 AS bigint)" ending=${5:-}
  local ours="SELECT $COLUMN_LIST FROM ours_indexed.history WHERE customer_id $3"
  local rival="SELECT $COLUMN_LIST FROM ranges.history WHERE customer_id $3"
  local between="until > $at AND checkpoint <= $at"
  compare_short lookup "$1" "$2" "$ours AND valid @> $at $ending" \
    B-tree "$rival AND $between $ending" GiST "$rival AND valid @> $at $ending"
  # This index is a second copy of the rival's table.
  compare_short lookup "$1, all covered" "$2" "$ours AND valid @> $at $ending" \
    'covering B-tree' "$rival AND $between AND NOT deleted $ending"
}

bench_lookup() {
  [ "$DATA" = shop ] || return 0
  if [ -z "$(recall btree_time)" ]; then
    progress "storing and indexing the rival's ranges"
    run_psql -f "$BENCH/sql/lookup.sql"
  fi
  lookup_costs
  warm_up

  local CHOICES ROW_ORDER
  local many="= ANY ((SELECT array_cat(customers, '{}') FROM ranges.batches WHERE n = :n)::bigint[])"
  local one='= (SELECT customer FROM ranges.customers WHERE n = :n)'
  CHOICES=$((PROBES / 500)) ROW_ORDER=
  compare_lookup '500 customers, newest' '1.5 2' "$many" :newest
  compare_lookup '500 customers, random' '1.5 2' "$many" :at
  CHOICES='' ROW_ORDER=ordered
  compare_lookup "one customer's first page" '1 1' "$one" :newest 'ORDER BY id LIMIT 20'
  $KEEP || sql 'DROP SCHEMA ours_indexed CASCADE'
}
