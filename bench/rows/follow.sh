# shellcheck shell=bash
# Following a table of a second cluster, against a subscription with a history trigger. It brings its
# own data, so it runs once, with chain.

readonly FOLLOW_COLUMNS='id, customer_id, status, total, address, updated_at'
readonly FOLLOW_MERGED='NOT EXISTS (SELECT FROM asof.tables WHERE merging)'

at_source() { sql "$1" -p 5433 -d postgres "${@:2}"; }
at_target() { sql "$1" -d follow -v source="host='$SANDBOX' port=5433 user=postgres dbname=postgres" "${@:2}"; }

# timed_at_target SCRIPT [PSQL_OPTION]…: prints the sum of its statements' times.
timed_at_target() {
  at_target "\\timing on
             $1" "${@:2}" | perl -ne '$sum += 1000 * $1 if /^Time: ([\d.]+) ms/; END { printf "%.0f\n", $sum }'
}

# It is a child of the benchmark, which ends it on any exit.
start_follow_source() {
  rm -rf "$SANDBOX/source"
  as_server_user initdb --no-sync --auth=trust --username=postgres --encoding=UTF8 --locale=C \
    "$SANDBOX/source" >/dev/null
  (
    trap 'as_server_user pg_ctl --silent -D "$SANDBOX/source" -m immediate stop; exit' TERM
    as_server_user postgres -D "$SANDBOX/source" -p 5433 -k "$SANDBOX" -h '' -c wal_level=logical \
      -c shared_buffers=512MB -c max_wal_size=8GB -c checkpoint_timeout=1h -c autovacuum=off \
      >"$SANDBOX/source.log" 2>&1 &
    wait
  ) &
  FOLLOW_SOURCE=$!
  until pg_isready --quiet -p 5433; do
    kill -0 "$FOLLOW_SOURCE" || die "the source did not start: $(<"$SANDBOX/source.log")"
    sleep 0.02
  done
}

check_histories() {
  same_rows "follow, $1" "$(at_target "$(digest_query "SELECT $FOLLOW_COLUMNS FROM history")")" \
    "$(at_target "$(digest_query "SELECT $FOLLOW_COLUMNS FROM ours.orders")")"
}

# Leaves both sides stopped.
follow_first_copy() {
  local round rival_times=() our_times=()
  for ((round = 0; round < LONG_ROUNDS; round++)); do
    if ((round > 0)); then
      at_target "DROP SUBSCRIPTION rival; TRUNCATE orders, history;
                 CALL asof.unfollow('ours'); DROP SCHEMA ours CASCADE"
    fi
    rival_times+=("$(timed_at_target "CREATE SUBSCRIPTION rival CONNECTION :'source' PUBLICATION orders;
      CALL await('bool_and(srsubstate IN (''f'', ''s'', ''r'')) FROM pg_subscription_rel');")")
    # It takes a message from the source to finish the hand-over.
    at_source 'CHECKPOINT'
    at_target "CALL await('bool_and(srsubstate = ''r'') FROM pg_subscription_rel');
               ALTER SUBSCRIPTION rival DISABLE"
    our_times+=("$(timed_at_target "CALL asof.follow('ours', :'source', 'orders');
                                    CALL await('$FOLLOW_MERGED');")")
    at_target "CALL asof.pause('ours')"
  done
  check_histories 'first copy'
  record follow "first copy of $1 rows" us '2 2' "$(median "${rival_times[@]}")" \
    "$(median "${our_times[@]}")" subscription
}

# The last change, which says that a side has caught up. Prints its mark.
mark_source() {
  at_source "UPDATE orders SET customer_id = -floor(random() * 1e15) WHERE id = 1 RETURNING customer_id"
}

# time_ours_until MARK
time_ours_until() {
  timed_at_target "CALL asof.resume('ours');
    CALL await('customer_id = $1 FROM ours.orders WHERE id = 1 ORDER BY _checkpoint DESC LIMIT 1');
    CALL await('$FOLLOW_MERGED');"
  at_target "CALL asof.pause('ours')"
}

# follow_catching_up TRANSACTIONS SIZE TARGETS
follow_catching_up() {
  local round mark rival_times=() our_times=()
  for ((round = 0; round < LONG_ROUNDS; round++)); do
    at_source "SET synchronous_commit = off; CALL work($1, $2)"
    mark=$(mark_source)
    rival_times+=("$(timed_at_target "ALTER SUBSCRIPTION rival ENABLE;
                                      CALL await('customer_id = $mark FROM orders WHERE id = 1');")")
    at_target 'ALTER SUBSCRIPTION rival DISABLE'
    our_times+=("$(time_ours_until "$mark")")
  done
  check_histories "transactions of $2"
  record follow "$1 transactions of $2" us "$3" "$(median "${rival_times[@]}")" \
    "$(median "${our_times[@]}")" subscription
}

# From just before a change's commit at the source until a query sees it.
follow_latency() {
  local change times=() mark
  at_target "CALL asof.resume('ours'); CALL await('state = ''streaming'' FROM asof.jobs')"
  for ((change = 1; change <= 2 * ROUNDS + 1; change++)); do
    mark="UPDATE orders SET customer_id = -$change, updated_at = clock_timestamp() WHERE id = 2"
    times+=("$(at_target "SELECT FROM ours.orders LIMIT 0;
      \\! psql -Xq -p 5433 -d postgres -c '$mark'
      CALL await('customer_id = -$change FROM ours.orders WHERE id = 2
                  ORDER BY _checkpoint DESC LIMIT 1', 0.001);
      SELECT round(1e6 * extract(epoch FROM clock_timestamp() - max(updated_at)))
      FROM ours.orders WHERE id = 2" | tail -n 1)")
  done
  at_target "CALL asof.pause('ours')"
  record follow 'a change becomes visible' us +100000 '' "$(median "${times[@]}")"
}

follow_memory() {
  local limit
  limit=$(sql "SELECT pg_size_bytes(current_setting('maintenance_work_mem')) + (64 << 20)")
  at_source 'BEGIN; UPDATE orders SET total = total + 1; UPDATE orders SET total = total + 1; COMMIT'
  watch_memory time_ours_until "$(mark_source)" >/dev/null
  record follow "memory, one transaction of $((2 * $1)) rows" bytes "+$limit" '' "$PEAK_MEMORY"
}

bench_follow() {
  [ "$DATA" = chain ] || return 0
  local rows=$((ROW_COUNT / 10))
  start_follow_source
  run_psql -p 5433 -d postgres -v rows="$rows" -f "$BENCH/sql/follow_source.sql"
  # Or the subscription would wait up to 5 seconds before it starts again.
  sql "ALTER SYSTEM SET wal_retrieve_retry_interval = '10ms'; SELECT pg_reload_conf();
       DROP DATABASE IF EXISTS follow; CREATE DATABASE follow" >/dev/null
  run_psql -d follow -f "$BENCH/sql/follow_target.sql"

  follow_first_copy "$rows"
  follow_catching_up $((rows / 10)) 1 '2 2.5'
  follow_catching_up $((rows / 200)) 100 '5 7'
  at_target 'DROP SUBSCRIPTION rival'
  follow_latency
  follow_memory "$rows"

  at_target "CALL asof.unfollow('ours')"
  sql 'DROP DATABASE follow (FORCE); ALTER SYSTEM RESET wal_retrieve_retry_interval;
       SELECT pg_reload_conf()' >/dev/null
  kill "$FOLLOW_SOURCE"
  wait "$FOLLOW_SOURCE" || true
  rm -rf "$SANDBOX/source"
}
