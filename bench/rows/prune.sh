# shellcheck shell=bash
# Half the history, until its space can be used again. It can be done only once.

bench_prune() {
  prepare_changes
  local horizon rival_time last='max(checkpoint) AS checkpoint' is_older='h.checkpoint < last.checkpoint'
  horizon=$(sql "VACUUM (ANALYZE) rival_load.history;
                 SELECT quote_literal(percentile_disc(0.5) WITHIN GROUP (ORDER BY checkpoint))
                 FROM rival_load.history")
  # The rival may rely on versions rising with checkpoints.
  if $VERSIONED; then last='max(version) AS version' is_older='h.version < last.version'; fi
  timed_changes "DELETE FROM rival_load.history h
                USING (SELECT id, $last FROM rival_load.history WHERE checkpoint < $horizon GROUP BY id) last
                WHERE h.id = last.id AND h.checkpoint < $horizon AND ($is_older OR NOT ($IS_LIVE));
                VACUUM (TRUNCATE false) rival_load.history"
  rival_time=${CHANGE_TIMES[0]}
  # The worker vacuums too, but a snapshot of the waiting session may have held that back.
  timed_changes "SELECT asof.prune('changed.history', $horizon); CALL settle();
                SELECT format('VACUUM (TRUNCATE false) asof_storage.%I', option_value || '_blocks')
                FROM pg_foreign_table, pg_options_to_table(ftoptions)
                WHERE ftrelid = 'changed.history'::regclass AND option_name = 'storage' \\gexec
                SELECT"
  check_changes prune
  record prune 'half the history' us '10 20' "$rival_time" "${CHANGE_TIMES[0]}" 'DELETE and VACUUM'
}
