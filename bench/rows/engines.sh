# shellcheck shell=bash
# The join and the state on chain, against other engines on one core. Each runs if it is installed.

# compare_engine WORK NAME OURS <RESULTS: a line for each round of the engine's, with its time and its
# aggregates. The first warms it up.
compare_engine() {
  local results answer round our_times=()
  mapfile -t -s 1 results
  answer=$(sql "SELECT $AGGREGATES FROM ($3) r")
  same_rows "engines, $1, $2" "$(printf '%s\n' "${results[@]#* }" | sort -u)" "$answer"
  for ((round = 1; round <= LONG_ROUNDS; round++)); do our_times+=("$(time_long "$3")"); done
  record engines "$1" us '1 2' "$(median "${results[@]%% *}")" "$(median "${our_times[@]}")" "$2"
}

# records QUERY: the bytes of its one column, end to end.
records() { sql "COPY ($1) TO STDOUT" | perl -ne 'print pack "H*", substr $_, 3, -1'; }

compare_rocksdb() {
  g++ -O2 -std=c++20 "$BENCH/rocksdb_floors.cpp" -lrocksdb -o "$WORK/rocksdb_floors"
  records "SELECT id || int8send(checkpoint) || int8send(version)
                  || coalesce('\\x01' || digest, decode(repeat('00', 33), 'hex'))
           FROM ours.history ORDER BY id, checkpoint, version" >"$WORK/rows"
  records 'SELECT id || int8send(at) FROM probes' >"$WORK/probes"
  "$WORK/rocksdb_floors" "$WORK/rocksdb" "$WORK/rows" "$WORK/probes" $((LONG_ROUNDS + 1)) \
    >"$WORK/rounds"
  rm -r "$WORK/rocksdb" "$WORK/rows" "$WORK/probes"
  compare_engine "join, $PROBES probes" 'RocksDB, sorted seeks' "$(join_ours)" <"$WORK/rounds"
}

# duckdb_rounds ROWS_QUERY: prints what compare_engine reads. DuckDB has no get_byte, so the digest's
# first byte is a column there, which spares it reading the digests.
duckdb_rounds() {
  local round script=$'SET threads = 1;\n.timer on\n'
  for ((round = 0; round <= LONG_ROUNDS; round++)); do
    script+="SELECT count(*), sum(version), sum(first_byte) FROM ($1) WHERE first_byte IS NOT NULL;"$'\n'
  done
  duckdb -bail -list -noheader "$WORK/duckdb" <<<"$script" |
    perl -ne 'chomp; if (/real ([\d.]+)/) { printf "%.0f %s\n", 1 + 1e6 * $1, $row } $row = $_'
}

# compare_fastest_of WORK OURS [NAME QUERY]…: the fastest of DuckDB's queries that give the right answer.
compare_fastest_of() {
  local what=$1 ours=$2 answer time best='' name
  answer=$(sql "SELECT $AGGREGATES FROM ($ours) r")
  shift 2
  while [ $# -gt 0 ]; do
    duckdb_rounds "$2" >"$WORK/tried"
    time=$(sed -n '$s/ .*//p' "$WORK/tried")
    if ! grep -qF " $answer" "$WORK/tried"; then
      progress "DuckDB's $1 gave $(sed -n '$s/.* //p' "$WORK/tried"), not $answer"
    elif ((time < ${best:-time + 1})); then
      best=$time name=$1
      mv "$WORK/tried" "$WORK/rounds"
    fi
    shift 2
  done
  [ -n "$best" ] || die "$DATA, $what: none of DuckDB's answers agrees"
  compare_engine "$what" "DuckDB, $name" "$ours" <"$WORK/rounds"
}

compare_duckdb() {
  local newest
  newest=$(sql 'SELECT newest FROM facts')
  sql "COPY (SELECT encode(id, 'hex'), checkpoint, version, get_byte(digest, 0) FROM ours.history
             ORDER BY id, checkpoint, version) TO STDOUT (FORMAT csv)" >"$WORK/rows"
  sql "COPY (SELECT encode(id, 'hex'), at FROM probes) TO STDOUT (FORMAT csv)" >"$WORK/probes"
  (cd "$WORK" && duckdb -bail duckdb) <<'SQL'
CREATE TABLE history AS
  SELECT unhex(hex) AS id, * EXCLUDE (hex), checkpoint << 36 | version AS stamp
  FROM read_csv('rows', header = false,
                columns = {hex: varchar, checkpoint: bigint, version: bigint, first_byte: integer});
CREATE TABLE probes AS
  SELECT row_number() OVER () AS n, unhex(hex) AS id, ((moment + 1) << 36) - 1 AS stamp
  FROM read_csv('probes', header = false, columns = {hex: varchar, moment: bigint});
SQL
  local last='arg_max(version, h.stamp) AS version, arg_max_null(first_byte, h.stamp) AS first_byte'
  compare_fastest_of "join, $PROBES probes" "$(join_ours)" \
    'ASOF JOIN' 'SELECT h.* FROM probes p ASOF JOIN history h ON h.id = p.id AND p.stamp >= h.stamp' \
    'join and arg_max' "SELECT $last FROM probes p JOIN history h ON h.id = p.id AND h.stamp <= p.stamp
                        GROUP BY p.n"
  compare_fastest_of 'state, newest checkpoint' "$(state_ours "$newest")" \
    'arg_max' "SELECT $last FROM history h WHERE checkpoint <= $newest GROUP BY id" \
    'window' "SELECT * FROM history WHERE checkpoint <= $newest
              QUALIFY row_number() OVER (PARTITION BY id ORDER BY stamp DESC) = 1"
  rm "$WORK/duckdb" "$WORK/rows" "$WORK/probes"
}

bench_engines() {
  if [ "$DATA" != chain ]; then return; fi
  if [ -f /usr/include/rocksdb/db.h ]; then
    compare_rocksdb
  else
    progress 'RocksDB is skipped, since librocksdb-dev is not installed'
  fi
  if command -v duckdb >/dev/null; then
    compare_duckdb
  else
    progress 'DuckDB is skipped, since duckdb is not on PATH'
  fi
}
