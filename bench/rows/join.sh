# shellcheck shell=bash
# Every probe joined to its key's row as of its checkpoint.

join_ours() {
  echo "SELECT h.${COLUMN_LIST//, /, h.}
        FROM probes p JOIN ours.history h ON h.id = p.id AND h.valid @> p.at"
}

bench_join() {
  compare_long join "$PROBES probes" '2 5' "$(join_ours)" \
    'sorted LATERAL' "$(only_live "$(floor_lateral 'SELECT id, at FROM probes ORDER BY id' k.at)")" \
    'LATERAL' "$(only_live "$(floor_lateral 'SELECT id, at FROM probes' k.at)")" \
    'window' "$(only_live "
      SELECT h.* FROM probes p
      JOIN (SELECT *, lag(checkpoint) OVER (PARTITION BY id ORDER BY $NEWEST_FIRST) AS until
            FROM rival.history) h
        ON h.id = p.id AND h.checkpoint <= p.at AND (h.until > p.at OR h.until IS NULL)")"
}
