# shellcheck shell=bash
# A new connection's first look-up, which loads the library and fills the caches.

# first_lookup PROBE STATEMENT
first_lookup() {
  sql "SELECT quote_literal(id) AS id, quote_literal(at) AS at FROM probes WHERE n = $1 \\gset
       \\connect
       \\timing on
       $2" | perl -ne 'printf "%.0f\n", 1000 * $1 if /^Time: ([\d.]+) ms/'
}

bench_connect() {
  local n rival_times=() our_times=()
  check_short connect "$(point_ours)" "$(point_rival)"
  for ((n = 0; n < 3 * ROUNDS; n++)); do
    rival_times+=("$(first_lookup "$n" "$(point_rival)")")
    our_times+=("$(first_lookup "$n" "$(point_ours)")")
  done
  record connect 'first look-up' us +5000 "$(median "${rival_times[@]}")" \
    "$(median "${our_times[@]}")" 'LIMIT 1'
}
