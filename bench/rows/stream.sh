# shellcheck shell=bash
# Ten clients append to the loaded tables. Each takes every tenth slice of the tail at its own
# pace, so commits are out of order.

# timed_stream SCHEMA FIRST SIZE STATEMENTS: prints the time.
timed_stream() {
  local start
  cat >"$WORK/script" <<SCRIPT
\\set first $2 + (:i * 10 + :client_id) * $3
\\set last :first + $3 - 1
\\set i :i + 1
INSERT INTO $1.history ($COLUMN_LIST)
SELECT $COLUMN_LIST FROM tail WHERE n BETWEEN :first AND :last ON CONFLICT DO NOTHING;
SCRIPT
  start=$(now)
  pgbench -n -M prepared -c 10 -t "$4" -D i=0 -f "$WORK/script" >/dev/null
  sql 'CALL settle()'
  echo $(($(now) - start))
}

bench_stream() {
  load_rival
  load_ours
  local targets=('3 5' '2 3' '1 1.5') sizes=(8191 120 1) per_second=(1 40 500) statements=()
  local i round total=0 first=0 rival_times our_times
  # Ten statements should not outweigh a small table.
  if ((sizes[0] > DATA_ROWS / 10)); then sizes[0]=$((DATA_ROWS / 10)); fi
  for i in "${!sizes[@]}"; do
    statements[i]=$((1 + (per_second[i] * MEASURE_TIME - 1) / 1000000))
    total=$((total + LONG_ROUNDS * 10 * statements[i] * sizes[i]))
  done
  make_tail "$total"
  sql "SELECT pg_prewarm(oid) FROM pg_class WHERE relnamespace = 'rival_load'::regnamespace
       AND relkind = 'i'" >/dev/null

  for i in "${!sizes[@]}"; do
    rival_times=() our_times=()
    for ((round = 0; round < LONG_ROUNDS; round++)); do
      rival_times+=("$(timed_stream rival_load "$first" "${sizes[i]}" "${statements[i]}")")
      our_times+=("$(timed_stream ours_load "$first" "${sizes[i]}" "${statements[i]}")")
      first=$((first + 10 * statements[i] * sizes[i]))
    done
    record stream "$((10 * statements[i])) statements of ${sizes[i]}" us "${targets[i]}" \
      "$(median "${rival_times[@]}")" "$(median "${our_times[@]}")"
  done
  check_tail stream rival_load.history ours_load.history
}
