# shellcheck shell=bash disable=SC2034
# One key as of a checkpoint.

point_ours() { ours_where 'id = :id AND asof.at(valid, :at)'; }
point_rival() { only_live "$(floor_row :id :at)"; }

bench_point() {
  compare_short point prepared '1.0 1.1' "$(point_ours)" 'LIMIT 1' "$(point_rival)"
  local PROTOCOL=simple
  compare_short point unprepared '0.9 0.9' "$(point_ours)" 'LIMIT 1' "$(point_rival)"
}
