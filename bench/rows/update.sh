# shellcheck shell=bash
# One column of 1% of the rows.

bench_update() {
  prepare_changes
  local round rival_times=() our_times=() rival_wal=() our_wal=()
  for ((round = 0; round < LONG_ROUNDS; round++)); do
    timed_change "$(correction rival_load "$round")"
    rival_times+=("$CHANGE_TIME") rival_wal+=("$CHANGE_WAL")
    timed_change "$(correction changed "$round"); CALL settle()"
    our_times+=("$CHANGE_TIME") our_wal+=("$CHANGE_WAL")
  done
  # shellcheck disable=SC2034
  RIVAL_CORRECTIONS=$round OUR_CORRECTIONS=$round
  check_changes update
  record update time us '5 10' "$(median "${rival_times[@]}")" "$(median "${our_times[@]}")"
  record update WAL bytes '100 200' "$(median "${rival_wal[@]}")" "$(median "${our_wal[@]}")"
}
