# shellcheck shell=bash
# The streamed history table beside Sui's schema. By the row, since busy adds rows to ours.

bench_size() {
  load_rival
  local line rival live disk
  line=$(sql "SELECT $(recall rival_bytes)::float8 / $DATA_ROWS, live_bytes / rows, disk_bytes / rows
              FROM asof.tables, (SELECT count(*)::float8 FROM rival.history) r (rows)
              WHERE relation = 'ours.history'::regclass")
  IFS='|' read -r rival live disk <<<"$line"
  record size 'live, a row' bytes '5.5 6' "$rival" "$live"
  record size 'on disk, a row' bytes '3 4.5' "$rival" "$disk"
}
