# shellcheck shell=bash
# An object catalog against one with a hundredth of its objects, which stands as the rival.

# Each object has a segment of region 8, and one of a lower region. The older half is obsolete.
# Only the first and the last object go through insert_object, which keeps the totals; the others
# are written to the storage, as a restore writes them.
# build_catalog NAME OBJECTS
build_catalog() {
  local storage=asof_storage.catalogs_$1
  local fields='region, n * 1048576 + 1, n * 1048576 + 100, 100, 0, 4096, 0'
  local regions='unnest(ARRAY[n % 8, 8]) region' inner="generate_series(1::bigint, $2 - 2) n"
  sql "SELECT asof.create_object_catalog('catalogs.$1');
       SELECT asof.insert_object('catalogs.$1', n,
                                 ARRAY(SELECT ($fields)::asof.footer_entry FROM $regions))
       FROM unnest(ARRAY[0::bigint, $2 - 1]) n;
       INSERT INTO ${storage}_seqs SELECT n FROM $inner;
       INSERT INTO ${storage}_rows (object_seq, region_id, min_entry_id, max_entry_id, entry_count,
                                    segment_offset, segment_len, segment_crc32, live)
       SELECT n, $fields, true FROM $inner, $regions;
       SELECT asof.obsolete('catalogs.$1', region, $2 / 2 * 1048576::bigint)
       FROM generate_series(0, 8) region;
       CREATE SEQUENCE catalogs.$1_mark INCREMENT 5 START $(($2 / 2))" >/dev/null
  # Or autovacuum would start during the measurements.
  sql "VACUUM (ANALYZE) ${storage}_rows, ${storage}_seqs"
}

# compare_catalogs WORK CALL: twenty calls a statement, so that the round trip hides nothing. CAT is
# the catalog, and SEQ a random sequence in its live half.
compare_catalogs() {
  local name size call statements=()
  for name in small large; do
    size=${CATALOG_SIZES[$name]}
    call=${2//CAT/catalogs.$name}
    statements+=("SELECT count(*) FROM (SELECT ${call//SEQ/seq} FROM (
                    SELECT $((size / 2)) + pick(:n, i, $((size / 2))) AS seq
                    FROM generate_series(1, 20) i) drawn OFFSET 0) called WHERE called IS NOT NULL")
  done
  time_pair 1000000 "${statements[@]}"
  record_catalogs "20 × $1" "$FIRST_TIME" "$SECOND_TIME"
}

# record_catalogs WORK SMALL_TIME LARGE_TIME
record_catalogs() {
  record catalog "$1, ${CATALOG_SIZES[large]} objects" us '0.67 0.67' "$2" "$3" \
    "${CATALOG_SIZES[small]} objects"
}

bench_catalog() {
  # It reads no data set, so once is enough.
  if [ -f "$WORK/catalogued" ]; then return; fi
  touch "$WORK/catalogued"
  local -A CATALOG_SIZES=([small]=$((ROW_COUNT / 1000)) [large]=$((ROW_COUNT / 10)))
  local name step script='' times
  progress "indexing ${CATALOG_SIZES[large]} objects"
  sql 'DROP SCHEMA IF EXISTS catalogs CASCADE; CREATE SCHEMA catalogs'
  for name in small large; do build_catalog $name "${CATALOG_SIZES[$name]}"; done

  compare_catalogs 'reclaim_boundary from 0' "asof.reclaim_boundary('CAT', 0 * SEQ)"
  compare_catalogs 'reclaim_boundary from anywhere' "asof.reclaim_boundary('CAT', SEQ)"
  compare_catalogs next_object_seq "asof.next_object_seq('CAT')"
  compare_catalogs 'a range of 3 objects' \
    "asof.objects_for_entry_range('CAT', 8, SEQ * 1048576, (SEQ + 3) * 1048576)"

  # Each call passes five more segments, until the small catalog has none left.
  for name in small large; do
    step="asof.obsolete('catalogs.$name', 8, nextval('catalogs.${name}_mark') * 1048576)"
    script+="$(timed_command "SELECT $step")"$'\n'
  done
  PGOPTIONS='-c synchronous_commit=off' run_script -t $((CATALOG_SIZES[small] / 10)) \
    <<<"$script" >"$WORK/times"
  mapfile -t times <"$WORK/times"
  record_catalogs 'obsolete, passing 5 segments' "${times[@]}"
  sql 'DROP SCHEMA catalogs CASCADE'
}
