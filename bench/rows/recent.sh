# shellcheck shell=bash
# Every row of the newest 100 checkpoints.

bench_recent() {
  local condition='checkpoint BETWEEN :recent AND :newest'
  compare_short recent '100 checkpoints' '1 1' "$(ours_where "$condition")" \
    'the same' "SELECT $COLUMN_LIST FROM rival.history WHERE $condition"
}
