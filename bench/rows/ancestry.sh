# shellcheck shell=bash
# asof.merge_base against git with a commit-graph, on the commits of rails/rails.

in_history() { git --git-dir="$WORK/history.git" "$@"; }

# The newest commits, as many as there are rows; without the file, a line with short side branches.
listed_commits() {
  local file=${RAILS_FILE%/*}/rails-commits.tsv.xz
  if [ -f "$file" ]; then
    xz -dc "$file" | sed -n "1,${ROW_COUNT}p"
  else
    seq "$((ROW_COUNT < 100000 ? ROW_COUNT : 100000))" |
      awk '{ print $1, 1000000000 + $1, $1 - 1 - ($1 % 3 == 2), ($1 % 3 ? "" : $1 - 2) }'
  fi
}

# Both sides get the ids that git gives the commits.
build_history() {
  in_history init --quiet --bare --initial-branch=main
  listed_commits | "$BENCH/git-history.pl" |
    in_history fast-import --quiet --export-marks="$WORK/marks"
  cut -d ' ' -f 2 "$WORK/marks" >"$WORK/ids"
  in_history commit-graph write --no-progress --stdin-commits <"$WORK/ids"
  in_history log --stdin --format='%H%x09%ct%x09%P' <"$WORK/ids" >"$WORK/commits"
  run_psql -f "$BENCH/sql/ancestry.sql" <"$WORK/commits" >/dev/null
}

bench_ancestry() {
  # It reads no data set, so once is enough.
  if [ -d "$WORK/history.git" ]; then return; fi
  "$PROJECT_ROOT/scripts/install-packages" test >&2
  build_history
  local pairs=$((20 * ROUNDS)) round a b started first rival_times=() our_times=()
  local call="asof.merge_base('ancestry.commits', "
  sql "SELECT encode(a, 'hex'), encode(b, 'hex') FROM ancestry.pairs WHERE n <= $pairs" -F ' ' \
    >"$WORK/pairs"
  # The first statement loads the graph; the second walks every pair once, untimed.
  {
    printf '%s\n' '\timing on' "SELECT FROM $call'\\x$(tail -n 1 "$WORK/ids")', '');" \
      "SELECT count(*) FROM ancestry.pairs, ${call}a, b) WHERE n <= $pairs;"
    while read -r a b; do
      printf '%s\n' "SELECT encode($call'\\x$a', '\\x$b'), 'hex');"
    done <"$WORK/pairs"
  } >"$WORK/script"

  for ((round = 0; round < LONG_ROUNDS; round++)); do
    started=$(now)
    while read -r a b; do
      in_history merge-base --all "$a" "$b" || (($? == 1))
    done <"$WORK/pairs" >"$WORK/git_bases"
    rival_times+=($((($(now) - started) / pairs)))
    run_psql -f "$WORK/script" >"$WORK/timing"
    our_times+=("$(awk '/^Time:/ && ++n > 2 { sum += $2 }
                        END { printf "%.0f", 1000 * sum / (n - 2) }' "$WORK/timing")")
  done
  first=$(awk '/^Time:/ { printf "%.0f", $2; exit }' "$WORK/timing")
  grep -E '^[0-9a-f]{40}$' "$WORK/timing" >"$WORK/our_bases" || true
  same_rows ancestry "$(wc -l <"$WORK/git_bases") $(sort "$WORK/git_bases" | md5sum)" \
    "$(wc -l <"$WORK/our_bases") $(sort "$WORK/our_bases" | md5sum)"
  record ancestry "merge base, $(wc -l <"$WORK/ids") commits (a session's first: $first ms)" \
    us '20 50' "$(median "${rival_times[@]}")" "$(median "${our_times[@]}")" 'git merge-base --all'
  sql 'DROP SCHEMA ancestry CASCADE'
}
