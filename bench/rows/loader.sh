# shellcheck shell=bash disable=SC2034
# Sui's three loaders, the same text on both sides.

# compare_loader WORK BOUNDS TEST ORDER
compare_loader() {
  local statement
  statement="
    SELECT k.key, v.${COLUMN_LIST//, /, v.}
    FROM (SELECT unnest($(batch_array 500 ids)) AS key, unnest($(batch_array 500 "$2")) AS bound) k
    CROSS JOIN LATERAL
      (SELECT * FROM SIDE.history o WHERE o.id = k.key $3 ORDER BY $4 LIMIT 1) v"
  # The key is k's, as in Sui.
  statement=${statement/v.id, /}
  compare_short loader "$1" '1.8 3' "${statement/SIDE/ours}" 'the same' "${statement/SIDE/rival}"
}

bench_loader() {
  local CHOICES=$((PROBES / 500))
  compare_loader 'checkpoint bound' checkpoints 'AND checkpoint <= k.bound' "$NEWEST_FIRST"
  if $VERSIONED; then
    compare_loader 'version bound' versions 'AND version <= k.bound' 'version DESC'
    compare_loader 'latest' versions '' 'version DESC'
  else
    compare_loader 'latest' checkpoints '' "$NEWEST_FIRST"
  fi
}
