# shellcheck shell=bash
# batch and state after 16 such updates. The history table that has had none stands as the rival.

bench_overlaid() {
  prepare_changes
  local size plain round plain_times=() our_times=()
  for (( ; OUR_CORRECTIONS < 16; OUR_CORRECTIONS++)); do
    sql "$(correction changed "$OUR_CORRECTIONS"); CALL settle()"
  done
  check_changes overlaid
  sql "SELECT sum(pg_prewarm(oid)) FROM pg_class
       WHERE relkind = 'r' AND relnamespace = 'asof_storage'::regnamespace" >/dev/null

  for size in 50 500; do
    batch_statements "$size" '(SELECT newest FROM facts)' any
    plain="SELECT id, checkpoint FROM (${BATCH[0]//:n/1}) b"
    same_rows "overlaid, $size keys" "$(digest "$plain")" "$(digest "${plain/ours.history/changed.history}")"
    batch_statements "$size" '(SELECT at FROM probes WHERE n = :n)' any
    time_pair $((PROBES / size)) "${BATCH[0]}" "${BATCH[0]/ours.history/changed.history}"
    record overlaid "batch of $size" us '0.67 0.83' "$FIRST_TIME" "$SECOND_TIME" 'no overlays'
  done
  plain=$(state_ours "CAST(:'newest' AS $CHECKPOINT_TYPE)")
  for ((round = 0; round < LONG_ROUNDS; round++)); do
    plain_times+=("$(time_long "$plain")")
    our_times+=("$(time_long "${plain/ours.history/changed.history}")")
  done
  record overlaid state us '0.67 0.83' "$(median "${plain_times[@]}")" \
    "$(median "${our_times[@]}")" 'no overlays'
}
