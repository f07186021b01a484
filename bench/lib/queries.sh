# shellcheck shell=bash
# The pieces of SQL that several rows share. Only the rival's need a filter for tombstones.

ours_where() { echo "SELECT $COLUMN_LIST FROM ours.history WHERE $1"; }

only_live() { echo "SELECT $COLUMN_LIST FROM ($1) v WHERE $IS_LIVE"; }

# floor_row KEY CHECKPOINT
floor_row() {
  echo "SELECT $COLUMN_LIST FROM rival.history WHERE id = $1 AND checkpoint <= $2
        ORDER BY $NEWEST_FIRST LIMIT 1"
}

# floor_lateral QUERY CHECKPOINT: the query's first column gives the keys.
floor_lateral() { echo "SELECT v.* FROM ($1) k (key), LATERAL ($(floor_row k.key "$2")) v"; }

# floor_distinct CONDITION CHECKPOINT
floor_distinct() {
  echo "SELECT DISTINCT ON (id) $COLUMN_LIST FROM rival.history WHERE $1 AND checkpoint <= $2
        ORDER BY id, $NEWEST_FIRST"
}

# floor_skip_rows CONDITION CHECKPOINT: one descent a key, which then walks over its later rows.
floor_skip_rows() {
  local next="checkpoint <= $2 ORDER BY id, $NEWEST_FIRST LIMIT 1"
  echo "WITH RECURSIVE s AS (
          (SELECT * FROM rival.history WHERE $1 AND $next)
          UNION ALL
          SELECT v.* FROM s, LATERAL (SELECT * FROM rival.history WHERE id > s.id AND $next) v)
        TABLE s"
}

# floor_skip_keys CONDITION CHECKPOINT: two descents a key, and no walk.
floor_skip_keys() {
  floor_lateral "WITH RECURSIVE s (id) AS (
                   SELECT (SELECT id FROM rival.history WHERE $1 ORDER BY id LIMIT 1)
                   UNION ALL
                   SELECT (SELECT id FROM rival.history WHERE id > s.id ORDER BY id LIMIT 1)
                   FROM s WHERE s.id IS NOT NULL)
                 TABLE s" "$2"
}

# warm_up_query SIDE: looks up every probe's key, as a pooled connection will have done before.
# A new backend pays a page fault for each buffer that it meets, and ours a checksum too.
warm_up_query() {
  echo "SELECT count(v.checkpoint) FROM (SELECT id, at FROM probes ORDER BY id) p,
          LATERAL (SELECT checkpoint FROM $1.history h WHERE h.id = p.id
                   ORDER BY $NEWEST_FIRST LIMIT 1) v"
}

# batch_array SIZE COLUMN
# pgbench can only send text, and parsing it would dominate; drivers send arrays in binary. So the
# server fetches the array, and array_cat brings it into memory once, as a parameter would be.
batch_array() { echo "(SELECT array_cat($2, '{}') FROM batches WHERE size = $1 AND n = :n)"; }
