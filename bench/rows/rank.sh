# shellcheck shell=bash
# asof.overlay_rank against the bare library call in an empty SQL function.

# compare_rank WORK SPAN PERCENT
compare_rank() {
  # shellcheck disable=SC2034
  local AGGREGATES='sum(rank)' calls=$((ROW_COUNT < 1000000 ? ROW_COUNT : 1000000))
  local scan='SELECT o AS rank FROM ranks.offsets'
  local rival='SELECT ranks.bare_rank(ranks.coverage(), o) AS rank FROM ranks.offsets'
  local ours='SELECT asof.overlay_rank(ranks.coverage(), o) AS rank FROM ranks.offsets'
  local round scan_times=() rival_times=() our_times=() rival_rows our_rows scan_time
  run_psql -f "$BENCH/sql/rank.sql" -v library="$SANDBOX/bare_rank.so" -v span="$2" \
    -v percent="$3" -v calls="$calls"
  rival_rows=$(digest "$rival")
  our_rows=$(digest "$ours")
  same_rows "rank, $1" "$rival_rows" "$our_rows"

  for ((round = 1; round <= ROUNDS; round++)); do
    scan_times+=("$(time_long "$scan")")
    rival_times+=("$(time_long "$rival")")
    our_times+=("$(time_long "$ours")")
  done
  # Reading the offsets would add the same time to both sides and hide the difference.
  scan_time=$(median "${scan_times[@]}")
  record rank "$calls calls, $1" us '0.5 0.5' "$(median_above "$scan_time" "${rival_times[@]}")" \
    "$(median_above "$scan_time" "${our_times[@]}")" roaring_bitmap_rank
  sql 'DROP SCHEMA ranks CASCADE'
}

# median_above BASE TIME…: at least 1, since noise can exceed a tiny run's difference.
median_above() {
  local time
  time=$(median "${@:2}")
  echo $((time > $1 ? time - $1 : 1))
}

bench_rank() {
  # It reads no data set, so once is enough.
  if [ -f "$WORK/ranked" ]; then return; fi
  touch "$WORK/ranked"
  cc -O2 -shared -fPIC -isystem "$("$PG_CONFIG" --includedir-server)" "$BENCH/bare_rank.c" \
    -lroaring -o "$SANDBOX/bare_rank.so"
  chmod a+rx "$SANDBOX/bare_rank.so"
  compare_rank '1% of one container' 65536 1
  compare_rank "1% of $ROW_COUNT rows" "$ROW_COUNT" 1
  compare_rank "25% of $ROW_COUNT rows" "$ROW_COUNT" 25
}
