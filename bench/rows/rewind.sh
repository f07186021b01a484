# shellcheck shell=bash
# Removing the newest 250 checkpoints from the loaded tables, and committing.

# timed_statement STATEMENT: prints its time, in a connection that has already read both tables.
timed_statement() {
  sql "CALL settle();
       SELECT FROM ours_load.history LIMIT 1; SELECT FROM rival_load.history LIMIT 1;
       \\timing on
       $1;" | perl -ne 'printf "%.0f\n", 1000 * $1 if /^Time: ([\d.]+) ms/'
}

bench_rewind() {
  load_rival
  load_ours
  local round last rival_times=() our_times=()
  # Without the rows that stream added.
  sql "DELETE FROM rival_load.history WHERE NOT ($ORIGINAL_ROWS); ANALYZE rival_load.history;
       SELECT asof.rewind('ours_load.history', max(checkpoint)) FROM rival_load.history" >/dev/null
  for ((round = 0; round < LONG_ROUNDS; round++)); do
    # The smallest data sets have fewer checkpoints, and keep at least half of them.
    last=$(sql "SELECT quote_literal(checkpoint)
                FROM (SELECT checkpoint, row_number() OVER (ORDER BY checkpoint DESC) AS n,
                             count(*) OVER () AS total
                      FROM (SELECT DISTINCT checkpoint FROM rival_load.history
                            ORDER BY checkpoint DESC LIMIT 502) newest) numbered
                WHERE n = (total + 1) / 2")
    rival_times+=("$(timed_statement "DELETE FROM rival_load.history WHERE checkpoint > $last")")
    our_times+=("$(timed_statement "SELECT asof.rewind('ours_load.history', $last)")")
  done
  check_tables rewind rival_load.history ours_load.history
  # The rival has lost rows that the other measurements need, so --reuse must load it again.
  sql "DELETE FROM remembered WHERE name = 'rival_bytes'"
  record rewind '250 checkpoints' us '2 5' "$(median "${rival_times[@]}")" \
    "$(median "${our_times[@]}")" DELETE
}
