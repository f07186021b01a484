# shellcheck shell=bash disable=SC2153
# Timing statements that take seconds: an aggregate over many rows.

# time_long ROWS_QUERY [TIMEOUT]: prints the time of its second run in a connection, or nothing if
# either ran out.
time_long() {
  if sql "TABLE arguments LIMIT 1 \\gset
          SET statement_timeout = $((${2:-0} / 1000));
          SELECT $AGGREGATES FROM ($1) r;
          \\timing on
          \\g" >"$WORK/timing" 2>"$WORK/error"; then
    perl -ne 'printf "%.0f\n", 1000 * $1 if /^Time: ([\d.]+) ms/' "$WORK/timing"
  elif [ -z "${2:-}" ] || ! grep -q "statement timeout" "$WORK/error"; then
    die "$DATA: $(<"$WORK/error") in: $1"
  fi
}

# compare_long ROW WORK TARGETS OURS [NAME RIVAL]…
compare_long() {
  local row=$1 work=$2 targets=$3 ours=$4 best='' name rival time round
  local rival_times=() our_times=() rival_rows our_rows
  shift 4
  while [ $# -gt 0 ]; do
    time=$(time_long "$2" ${best:+$((best * 3 / 2 + 1000))})
    if [ -n "$time" ] && ((time < ${best:-time + 1})); then best=$time name=$1 rival=$2; fi
    shift 2
  done

  rival_rows=$(digest "$rival")
  our_rows=$(digest "$ours")
  same_rows "$row, $work" "$rival_rows" "$our_rows"

  # The winning run counts as the rival's first.
  rival_times=("$best")
  for ((round = 1; round <= LONG_ROUNDS; round++)); do
    ((round == 1)) || rival_times+=("$(time_long "$rival")")
    our_times+=("$(time_long "$ours")")
  done
  record "$row" "$work" us "$targets" "$(median "${rival_times[@]}")" \
    "$(median "${our_times[@]}")" "$name"
}
