# shellcheck shell=bash disable=SC2034
# Many keys as of one checkpoint.

# batch_statements SIZE CHECKPOINT {any|floor_many}: sets BATCH to ours, then the named rivals.
batch_statements() {
  local keys filter
  keys="$(batch_array "$1" ids)::${KEY_TYPE}[]"
  if [ "$3" = any ]; then
    filter=only_live
    BATCH=("$(ours_where "id = ANY ($keys) AND asof.at(valid, $2)")")
  else
    filter='echo'
    BATCH=("SELECT $COLUMN_LIST
            FROM asof.floor_many(NULL::ours.history, $keys, CAST($2 AS $CHECKPOINT_TYPE))")
  fi
  BATCH+=(
    'LATERAL' "$($filter "$(floor_lateral "SELECT unnest($keys)" "$2")")"
    'sorted LATERAL' "$($filter "$(floor_lateral "SELECT unnest($keys) ORDER BY 1" "$2")")"
    'DISTINCT ON' "$($filter "$(floor_distinct "id = ANY ($keys)" "$2")")"
  )
}

bench_batch() {
  local size form when CHOICES
  local -A targets=([50]='2.3 3' [500]='3 4.5') label=([any]='= ANY' [floor_many]=floor_many)
  local -A checkpoint=([newest]=:newest [random]=:at)
  for size in 50 500; do
    CHOICES=$((PROBES / size))
    for form in any floor_many; do
      for when in newest random; do
        batch_statements "$size" "${checkpoint[$when]}" "$form"
        compare_short batch "$size keys, ${label[$form]}, $when" "${targets[$size]}" "${BATCH[@]}"
      done
    done
  done
}
