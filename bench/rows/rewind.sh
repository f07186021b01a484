# shellcheck shell=bash
# Removing the newest 250 checkpoints, and committing.

bench_rewind() {
  prepare_changes
  local round last rival_times=() our_times=()
  for ((round = 0; round < LONG_ROUNDS; round++)); do
    # The smallest data sets have fewer checkpoints, and keep at least half of them.
    last=$(sql "SELECT quote_literal(checkpoint)
                FROM (SELECT checkpoint, row_number() OVER (ORDER BY checkpoint DESC) AS n,
                             count(*) OVER () AS total
                      FROM (SELECT DISTINCT checkpoint FROM rival_load.history
                            ORDER BY checkpoint DESC LIMIT 502) newest) numbered
                WHERE n = (total + 1) / 2")
    timed_changes "DELETE FROM rival_load.history WHERE checkpoint > $last"
    rival_times+=("${CHANGE_TIMES[0]}")
    timed_changes "SELECT asof.rewind('changed.history', $last)"
    our_times+=("${CHANGE_TIMES[0]}")
  done
  check_changes rewind
  record rewind '250 checkpoints' us '2 5' "$(median "${rival_times[@]}")" \
    "$(median "${our_times[@]}")" DELETE
}
