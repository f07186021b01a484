# shellcheck shell=bash
# One column of 1% of the rows.

bench_update() {
  prepare_changes
  local round statements=() rival_times=() our_times=() rival_wal=() our_wal=()
  for ((round = 0; round < LONG_ROUNDS; round++)); do
    statements+=("$(correction rival_load "$round")" "$(correction changed "$round"); CALL settle()")
  done
  timed_changes "${statements[@]}"
  for ((round = 0; round < LONG_ROUNDS; round++)); do
    rival_times+=("${CHANGE_TIMES[2 * round]}") our_times+=("${CHANGE_TIMES[2 * round + 1]}")
    rival_wal+=("${CHANGE_WAL[2 * round]}") our_wal+=("${CHANGE_WAL[2 * round + 1]}")
  done
  # shellcheck disable=SC2034
  RIVAL_CORRECTIONS=$round OUR_CORRECTIONS=$round
  check_changes update
  record update time us '5 10' "$(median "${rival_times[@]}")" "$(median "${our_times[@]}")"
  record update WAL bytes '100 200' "$(median "${rival_wal[@]}")" "$(median "${our_wal[@]}")"
}
