# shellcheck shell=bash
# One INSERT … SELECT of everything. The rows stream, size and memory use these tables too.

ORIGINAL_ROWS='checkpoint <= (SELECT newest FROM facts)'

# timed_load SCHEMA: sets LOAD_TIME and LOAD_WAL.
timed_load() {
  local start position
  position=$(sql 'CALL settle(); CHECKPOINT; SELECT pg_current_wal_insert_lsn()')
  start=$(now)
  sql "INSERT INTO $1.history ($COLUMN_LIST)
       SELECT $COLUMN_LIST FROM rival.history WHERE $ORIGINAL_ROWS; CALL settle()"
  LOAD_TIME=$(($(now) - start))
  LOAD_WAL=$(sql "SELECT pg_current_wal_insert_lsn() - :'position'" -v position="$position")
}

# Once for a cluster: it is the slowest step, and no change to the extension alters it.
load_rival() {
  [ -z "$(recall rival_bytes)" ] || return 0
  progress "loading the rival with Sui's indexes"
  local indexes='ALTER TABLE rival_load.history ADD PRIMARY KEY (id, checkpoint)'
  if $VERSIONED; then
    indexes="ALTER TABLE rival_load.history ADD PRIMARY KEY (id, version);
             CREATE INDEX ON rival_load.history (id, $NEWEST_FIRST)"
  fi
  sql "DROP SCHEMA IF EXISTS rival_load CASCADE; CREATE SCHEMA rival_load;
       CREATE TABLE rival_load.history (LIKE rival.history) WITH (autovacuum_enabled = off);
       $indexes; CREATE INDEX ON rival_load.history (checkpoint)"
  timed_load rival_load
  remember rival_load_time "$LOAD_TIME"
  remember rival_load_wal "$LOAD_WAL"
  remember rival_bytes "$(sql "SELECT pg_total_relation_size('rival_load.history')")"
}

# Once for a run.
load_ours() {
  if $LOADED; then return; fi
  progress "loading a second history table"
  create_ours ours_load
  watch_memory timed_load ours_load
  # shellcheck disable=SC2034
  OUR_LOAD_TIME=$LOAD_TIME OUR_LOAD_WAL=$LOAD_WAL OUR_LOAD_MEMORY=$PEAK_MEMORY LOADED=true
  check_tables load rival.history ours_load.history "$ORIGINAL_ROWS"
}

bench_load() {
  local note=
  [ -z "$(recall rival_bytes)" ] || note='timed in an earlier run'
  load_rival
  load_ours
  record load time us '5 10' "$(recall rival_load_time)" "$OUR_LOAD_TIME" "$note"
  record load WAL bytes '5 8' "$(recall rival_load_wal)" "$OUR_LOAD_WAL" "$note"
}
