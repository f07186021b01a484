# shellcheck shell=bash disable=SC2034
# Building a data set's database, and describing it to the benchmark's rows.

RAILS_FILE=${ASOF_DATA:-$PROJECT_ROOT/../shared/data}/rails-files.tsv.xz

data_input() { if [ "$DATA" = rails ]; then xz -dc "$RAILS_FILE"; fi; }

build_data() {
  progress "generating the rows, and indexing the rival"
  # Under another name until it is whole, so that --reuse never meets half a data set.
  sql 'DROP DATABASE IF EXISTS unfinished; CREATE DATABASE unfinished' -d postgres
  data_input | run_psql -d unfinished -v rows="$ROW_COUNT" -f "$BENCH/sql/common.sql" \
    -f "$BENCH/data/$DATA.sql" -f "$BENCH/sql/rival.sql" -f "$BENCH/sql/probes.sql"
  sql 'ALTER DATABASE unfinished RENAME TO :"name"' -d postgres -v name="$DATA"
}

# Every data set calls its key `id` and its checkpoint `checkpoint`; only chain has a `version`.
describe_data() {
  local line
  line=$(sql "SELECT row_count, probe_count, pg_typeof(hottest), pg_typeof(newest), is_live,
                     aggregates, (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum)
                                  FROM pg_attribute
                                  WHERE attrelid = 'rival.history'::regclass AND attnum > 0)
              FROM facts, shape")
  IFS='|' read -r DATA_ROWS PROBES KEY_TYPE CHECKPOINT_TYPE IS_LIVE AGGREGATES COLUMN_LIST <<<"$line"
  VERSIONED=false NEWEST_FIRST='checkpoint DESC' STORED_ORDER=checkpoint
  if [[ $COLUMN_LIST == *version* ]]; then
    VERSIONED=true NEWEST_FIRST+=', version DESC' STORED_ORDER+=', version'
  fi
}

# create_ours SCHEMA
create_ours() {
  sql "DROP SCHEMA IF EXISTS $1 CASCADE; CREATE SCHEMA $1;
       SELECT format('CREATE FOREIGN TABLE $1.history (%s) SERVER asof', definition)
       FROM shape \\gexec"
}

# stream_into SCHEMA QUERY: the query gives the last checkpoint.
stream_into() {
  sql "SELECT ($2) AS last \\gset
       CALL stream_ours('$1', :'columns', :'last'::$CHECKPOINT_TYPE); CALL settle()" \
    -v columns="$COLUMN_LIST"
}

build_ours() {
  progress "streaming the rows into the history table"
  remember in_step 0
  sql "DROP SCHEMA IF EXISTS ours, ours_load, ours_indexed, changed CASCADE;
       DROP EXTENSION IF EXISTS asof_fdw CASCADE; CREATE EXTENSION asof_fdw"
  create_ours ours
  watch_memory stream_into ours "SELECT max(checkpoint) FROM rival.history"
  sql 'ANALYZE ours.history'
  check_tables streaming rival.history ours.history
  remember stream_memory "$PEAK_MEMORY"
  remember in_step 1
}

# Scans of big tables go through a small ring of buffers, so reading them would not warm them.
warm_up() {
  sql "CALL settle(); VACUUM (FREEZE) rival.history; CHECKPOINT;
       SELECT sum(pg_prewarm(oid)) FROM pg_class
       WHERE relkind IN ('r', 'i', 't') AND relpersistence = 'p'
         AND relnamespace::regnamespace::text <> 'rival_load'" >/dev/null
}

open_data() {
  local found
  found=$(sql "SELECT 1 FROM pg_database WHERE datname = :'name'" -d postgres -v name="$DATA")
  [ -n "$found" ] || build_data
  export PGDATABASE=$DATA
  describe_data
  if $RESTREAM || [ "$(recall in_step)" != 1 ]; then build_ours; fi
  warm_up
  LOADED=false CHANGING=false
}

# make_tail COUNT: the table `tail` gets the next rows of the history, which no table has yet.
make_tail() {
  local first
  first=$(recall next_row)
  remember next_row $((first + $1))
  sql "DROP TABLE IF EXISTS tail;
       CREATE TABLE tail AS
         SELECT row_number() OVER () - 1 AS n, * FROM generate($first, $first + $1 - 1);
       ALTER TABLE tail ADD PRIMARY KEY (n);
       VACUUM (FREEZE, ANALYZE) tail"
}

# check_tail WHAT RIVAL_TABLE OUR_TABLE
# Leaves out the tail's first checkpoint, which may have begun in an earlier run's tail.
check_tail() { check_tables "$@" 'checkpoint > (SELECT min(checkpoint) FROM tail)'; }
