# shellcheck shell=bash
# An aggregate over every key as of a checkpoint.

state_ours() { ours_where "asof.at(valid, $1)"; }

bench_state() {
  local when at
  for when in middle newest; do
    at="CAST(:'$when' AS $CHECKPOINT_TYPE)"
    compare_long state "$when checkpoint" '5 10' "$(state_ours "$at")" \
      'DISTINCT ON' "$(only_live "$(floor_distinct true "$at")")" \
      'skip scan of keys' "$(only_live "$(floor_skip_keys true "$at")")" \
      'skip scan of rows' "$(only_live "$(floor_skip_rows true "$at")")" \
      'NOT EXISTS' "$(only_live "
        SELECT * FROM rival.history h WHERE checkpoint <= $at AND NOT EXISTS (
          SELECT FROM rival.history later WHERE later.id = h.id AND later.checkpoint <= $at
            AND ($STORED_ORDER) > (h.${STORED_ORDER//, /, h.}))")"
  done
}
