# shellcheck shell=bash
# Copying a table to a directory and back into another database, and what 1% more rows then cost.

# elapsed COMMAND…: prints its time, from a checkpoint on.
elapsed() {
  local start
  sql 'CALL settle(); CHECKPOINT'
  start=$(now)
  "$@"
  echo $(($(now) - start))
}

# An empty database "restored", and an empty directory for the server "vault" of both databases.
fresh_archive() {
  local database
  rm -rf "$SANDBOX/vault"
  sql 'DROP DATABASE IF EXISTS restored (FORCE); CREATE DATABASE restored'
  sql 'CREATE EXTENSION asof_fdw; CREATE SCHEMA rival_load' -d restored
  for database in "$PGDATABASE" restored; do
    sql "DROP SERVER IF EXISTS vault; DROP SCHEMA IF EXISTS vault CASCADE;
         CREATE SERVER vault FOREIGN DATA WRAPPER asof_fdw OPTIONS (url :'url')" \
      -d "$database" -v url="file://$SANDBOX/vault"
  done
}

dump_and_restore() {
  pg_dump --format=custom --table=rival_load.history --file="$WORK/dump"
  pg_restore --jobs="$(nproc)" --dbname=restored "$WORK/dump"
}

archive_and_restore() {
  sql "CALL asof.archive('vault', '{ours.history}')"
  sql "CALL asof.restore('vault', 'ours')" -d restored
}

# check_restored TABLE
check_restored() {
  local query
  query=$(digest_query "SELECT $COLUMN_LIST FROM $1")
  same_rows archive "$(sql "$query")" "$(sql "$query" -d restored)"
}

# On the restored table, which has the segments that streaming left and is ours to change.
measure_increment() {
  local live
  live=$(sql "SELECT live_bytes FROM asof.tables" -d restored)
  make_tail $((DATA_ROWS / 100))
  sql "COPY (SELECT $COLUMN_LIST FROM tail) TO STDOUT" |
    run_psql -d restored -c "COPY ours.history ($COLUMN_LIST) FROM STDIN"
  record archive 'bytes written after 1% more rows' bytes "+$((live * 3 / 100))" '' \
    "$(sql "CALL asof.archive('vault', '{ours.history}');
            SELECT stored_bytes FROM vault.commits ORDER BY checkpoint DESC LIMIT 1" -d restored)"
}

bench_archive() {
  local round rival_time our_times=()
  load_rival
  for ((round = 0; round < LONG_ROUNDS; round++)); do
    fresh_archive
    our_times+=("$(elapsed archive_and_restore)")
  done
  check_restored ours.history
  # Once, since it takes minutes.
  rival_time=$(elapsed dump_and_restore)
  check_restored rival_load.history
  record archive 'archive and restore' us '5 10' "$rival_time" "$(median "${our_times[@]}")" \
    'pg_dump -Fc, pg_restore -j'
  measure_increment

  sql 'DROP DATABASE restored (FORCE); DROP SERVER vault; DROP SCHEMA vault CASCADE'
  rm -rf "$SANDBOX/vault" "$WORK/dump"
}
