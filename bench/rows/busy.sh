# shellcheck shell=bash disable=SC2034
# Batches at the newest checkpoint, while single rows are written and an old snapshot is held.

BUSY_RATE=500 # rows a second, into each table

# time_for SECONDS STATEMENT
time_for() { run_script -T "$1" <<<"$(fetch_arguments)"$'\n'"$(timed_command "$2")"; }

# busy_writer SECONDS: each row goes to both tables, in a transaction of its own each time.
busy_writer() {
  local side
  {
    for side in rival ours; do
      echo "INSERT INTO $side.history ($COLUMN_LIST) SELECT $COLUMN_LIST FROM tail WHERE n = :i;"
    done
    echo '\set i :i + 1'
  } >"$WORK/writer"
  exec pgbench -n -M prepared -D i=0 -R "$BUSY_RATE" -T "$1" -f "$WORK/writer" >"$WORK/written"
}

bench_busy() {
  local CHOICES=$((PROBES / 500)) rounds=$LONG_ROUNDS round writer holder to_holder written
  local rival_times=() our_times=()
  local turn=$(((BUSY_SECONDS + 2 * rounds - 1) / (2 * rounds)))
  local seconds=$((2 * rounds * turn))
  progress "busy, for $seconds s"
  # Twice the rows expected, since pgbench's rate is random.
  make_tail $((2 * BUSY_RATE * seconds))
  sql 'UPDATE written SET latest = (SELECT max(checkpoint) FROM tail)'
  batch_statements 500 :latest any
  time_short busy "${BATCH[@]}"

  coproc SNAPSHOT { exec psql -X -q -At; }
  holder=$! to_holder=${SNAPSHOT[1]}
  echo 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM facts;' >&"$to_holder"
  read -r -t 60 <&"${SNAPSHOT[0]}" || die "$DATA, busy: could not take a snapshot"

  # If this is interrupted the tables may differ by a row, and --reuse must stream ours again.
  remember in_step 0
  busy_writer "$seconds" &
  writer=$!
  for ((round = 0; round < rounds; round++)); do
    rival_times+=("$(time_for "$turn" "$RIVAL_SQL")")
    our_times+=("$(time_for "$turn" "${BATCH[0]}")")
  done
  wait "$writer" || die "$DATA, busy: the writer failed"
  remember in_step 1

  check_short busy "${BATCH[0]}" "$RIVAL_SQL"
  check_tables busy rival.history ours.history 'checkpoint >= (SELECT min(checkpoint) FROM tail)'
  echo '\quit' >&"$to_holder"
  wait "$holder"
  sql 'CALL settle()'
  written=$(sed -n 's/^number of transactions actually processed: //p' "$WORK/written")
  record busy "500 keys, $written writes in $seconds s" us '2 3' \
    "$(median "${rival_times[@]}")" "$(median "${our_times[@]}")" "$RIVAL_NAME"
}
