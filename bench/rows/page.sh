# shellcheck shell=bash disable=SC2034
# Pages of 50 rows: the keys as of a checkpoint, and one key's versions.

# compare_versions WORK TEST ORDER
compare_versions() {
  local rest="WHERE id = :hottest AND checkpoint $2 :at ORDER BY $3 LIMIT 50"
  compare_short page "$1" '1 1.5' "SELECT $COLUMN_LIST FROM ours.history $rest" \
    'the same' "SELECT $COLUMN_LIST FROM rival.history $rest"
}

bench_page() {
  local ROW_ORDER=ordered
  # The skip scans yield keys in order; an ORDER BY would make them run to the end first.
  compare_short page 'key order' '1 1.5' \
    "$(ours_where 'id > :id AND asof.at(valid, :at)') ORDER BY id LIMIT 50" \
    'DISTINCT ON' "$(only_live "$(floor_distinct 'id > :id' :at)") ORDER BY id LIMIT 50" \
    'skip scan of keys' "$(only_live "$(floor_skip_keys 'id > :id' :at)") LIMIT 50" \
    'skip scan of rows' "$(only_live "$(floor_skip_rows 'id > :id' :at)") LIMIT 50"
  compare_versions 'hottest key, backward' '<=' "$NEWEST_FIRST"
  compare_versions 'hottest key, forward' '>=' "$STORED_ORDER"
}
