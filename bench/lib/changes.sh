# shellcheck shell=bash disable=SC2034
# The two tables that the rows update, overlaid, rewind and prune change alike: the rival with Sui's
# indexes, and a second streamed history table.

prepare_changes() {
  if $CHANGING; then return; fi
  load_rival
  progress "streaming a history table to change"
  create_ours changed
  stream_into changed 'SELECT newest FROM facts'
  sql "ANALYZE changed.history; DELETE FROM rival_load.history WHERE NOT ($ORIGINAL_ROWS);
       VACUUM (ANALYZE) rival_load.history"
  # The rival is about to lose what the other measurements need, so --reuse must load it again.
  sql "DELETE FROM remembered WHERE name = 'rival_bytes'"
  IFS='|' read -r CORRECTED CORRECTION SCATTER < <(sql 'SELECT corrected, correction, scatter FROM shape')
  CHANGING=true RIVAL_CORRECTIONS=0 OUR_CORRECTIONS=0
}

# timed_changes STATEMENTS…: sets CHANGE_TIMES and CHANGE_WAL, with an element for each argument.
# They share a connection, and each starts from a checkpoint.
timed_changes() {
  local statements script='SELECT FROM changed.history LIMIT 1; SELECT FROM rival_load.history LIMIT 1;'
  for statements; do
    script+="CALL settle(); CHECKPOINT; SELECT pg_current_wal_insert_lsn() AS position \\gset
             \\timing on
             $statements;
             \\timing off
             SELECT 'WAL: ' || pg_current_wal_insert_lsn() - :'position';"
  done
  sql "$script" >"$WORK/changes"
  mapfile -t CHANGE_WAL < <(sed -n 's/^WAL: //p' "$WORK/changes")
  mapfile -t CHANGE_TIMES < <(perl -ne '$sum += 1000 * $1 if /^Time: ([\d.]+) ms/;
                                        if (/^WAL/) { printf "%.0f\n", $sum; $sum = 0 }' "$WORK/changes")
}

# correction SCHEMA N: the Nth UPDATE of one column, in a scattered hundredth of the rows.
correction() { echo "UPDATE $1.history SET $CORRECTED = $CORRECTION WHERE ($SCATTER) % 100 = 10 + $2"; }

# check_changes WHAT: the updates that only ours has had are made to the rival's rows as they are read.
check_changes() {
  local value="CASE WHEN ($SCATTER) % 100 - 10 BETWEEN $RIVAL_CORRECTIONS AND $OUR_CORRECTIONS - 1
                    THEN $CORRECTION ELSE $CORRECTED END AS $CORRECTED"
  check_tables "$1" "(SELECT ${COLUMN_LIST/, $CORRECTED/", $value"} FROM rival_load.history) r" \
    changed.history
}
