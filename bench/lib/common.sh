# shellcheck shell=bash
# Talking to the server, and noting results. Times are whole microseconds.

die() {
  echo "bench: $*" >&2
  exit 1
}

progress() {
  printf '[%d:%02d] %s: %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "${DATA:-all}" "$*" >&2
}

run_psql() { psql -X -q -At -v ON_ERROR_STOP=1 "$@"; }

# sql SCRIPT [PSQL_OPTION]…
sql() { run_psql "${@:2}" <<<"$1"; }

now() { echo "${EPOCHREALTIME/./}"; }

median() { printf '%s\n' "$@" | sort -n | sed -n "$((($# + 1) / 2))p"; }

remember() {
  sql "INSERT INTO remembered VALUES (:'name', :'value')
       ON CONFLICT (name) DO UPDATE SET value = excluded.value" -v name="$1" -v value="$2"
}

recall() { sql "SELECT value FROM remembered WHERE name = :'name'" -v name="$1"; }

# record ROW WORK UNIT TARGETS RIVAL OURS [NOTE]
# TARGETS is "FIRST TUNED" for ratios on chain, or "+N": ours is less than N above the rival.
record() {
  printf '%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n' "$DATA" "${@:1:6}" "${7:-}" >>"$WORK/results"
  progress "$(tail -n 1 "$WORK/results" | "$BENCH/report.pl" --brief)"
}

# same_rows WHAT RIVAL_DIGEST OUR_DIGEST
same_rows() {
  [ "$2" = "$3" ] || die "$DATA, $1: the two sides returned different rows.
Counts and hashes of the rival's: ${2//$'\n'/ }
and of ours: ${3//$'\n'/ }"
  grep -q '^[1-9]' <<<"$2" || die "$DATA, $1: neither side returned a row to compare"
}

# digest_query STATEMENT [ordered]
digest_query() {
  local hash='sum(hash_record_extended(r, 0))'
  [ "${2:-}" != ordered ] || hash="md5(string_agg(r::text, ','))"
  echo "SELECT count(*), $hash FROM ($1) r"
}

digest() { sql "TABLE arguments LIMIT 1 \\gset
                $(digest_query "$1")"; }

# check_tables WHAT RIVAL_TABLE OUR_TABLE [CONDITION]
check_tables() {
  local rival ours
  rival=$(digest "SELECT $COLUMN_LIST FROM $2 WHERE ${4:-true}")
  ours=$(digest "SELECT $COLUMN_LIST FROM $3 WHERE ${4:-true}")
  same_rows "$1" "$rival" "$ours"
}

# watch_memory COMMAND…: sets PEAK_MEMORY to the most private memory of any server process.
watch_memory() {
  "$BENCH/peak-memory.pl" "$(head -n 1 "$PGDATA/postmaster.pid")" >"$WORK/memory" &
  local watcher=$!
  "$@"
  # A very short command could end before the first sample.
  while [ ! -s "$WORK/memory" ]; do
    kill -0 "$watcher" || die "cannot read the server's memory use"
    sleep 0.01
  done
  kill "$watcher"
  wait "$watcher"
  # shellcheck disable=SC2034
  PEAK_MEMORY=$(tail -n 1 "$WORK/memory")
  rm "$WORK/memory"
}
