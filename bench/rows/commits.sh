# shellcheck shell=bash
# A commit index against a plain table with the same indexes.

# compare_commit_probe WORK RIVAL OURS
compare_commit_probe() {
  local rival ours
  rival=$(digest "${2//:n/$((ROW_COUNT / 2))}")
  ours=$(digest "${3//:n/$((ROW_COUNT / 2))}")
  same_rows "commits, $1" "$rival" "$ours"
  time_pair "$ROW_COUNT" "$2" "$3"
  record commits "$1" us '0.9 0.9' "$FIRST_TIME" "$SECOND_TIME" 'one index probe'
}

# compare_timeline WORK QUERY: the query reads from SIDE.
compare_timeline() {
  # shellcheck disable=SC2034
  local AGGREGATES='count(r)'
  compare_long commits "$1" '1 1' "${2/SIDE/indexed.ours}" 'the same' "${2/SIDE/indexed.rival}"
}

bench_commits() {
  # It reads no data set, so once is enough.
  if [ -f "$WORK/committed" ]; then return; fi
  touch "$WORK/committed"
  progress "recording $ROW_COUNT commits"
  run_psql -f "$BENCH/sql/commits.sql" -v rows="$ROW_COUNT" >/dev/null

  local newest='ORDER BY committed_at DESC, checkpoint DESC, id DESC LIMIT' at='indexed.moment(:n)'
  local ours="'indexed.ours'" span="indexed.moment(0) AND $at"
  compare_commit_probe commit_at \
    "SELECT id FROM indexed.rival WHERE committed_at <= $at $newest 1" \
    "SELECT asof.commit_at($ours, $at)"
  compare_commit_probe checkpoint_at \
    "SELECT checkpoint FROM indexed.rival WHERE committed_at <= $at $newest 1" \
    "SELECT asof.checkpoint_at($ours, $at)"
  compare_commit_probe parents_of 'SELECT parents FROM indexed.rival WHERE id = indexed.id(:n)' \
    "SELECT asof.parents_of($ours, indexed.id(:n))"
  compare_commit_probe 'commits_between, 100 rows' \
    "SELECT * FROM indexed.rival WHERE committed_at BETWEEN $span $newest 100" \
    "SELECT * FROM asof.commits_between($ours, ${span/ AND/,})"

  local sums="SELECT date_bin('1 hour', committed_at, '2027-01-01'), count(*), sum(operations),
                     sum(raw_bytes), sum(stored_bytes) FROM SIDE"
  compare_timeline 'sums for each hour' "$sums GROUP BY 1"
  compare_timeline 'the same, for the last tenth' \
    "$sums WHERE committed_at > indexed.moment($((ROW_COUNT * 9 / 10))) GROUP BY 1"
  compare_timeline 'counts for each level' 'SELECT level, count(*) FROM SIDE GROUP BY 1'
  sql 'DROP SCHEMA indexed CASCADE'
}
