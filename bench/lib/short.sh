# shellcheck shell=bash
# Timing short statements through pgbench. A statement may use the columns of the view `arguments`
# as variables. Callers may set, with `local`:
PROTOCOL=prepared # or simple
CHOICES=          # how many values :n takes, if not one for each probe
ROW_ORDER=        # "ordered" if the two sides must agree on the order too

VARIABLES=(n id at hottest middle recent newest latest)

# An untimed statement fetches the variables, so that the timed one gets true parameters.
fetch_arguments() {
  local name list=
  for name in "${VARIABLES[@]:1}"; do
    # The simple protocol pastes values into the text.
    if [ "$PROTOCOL" = simple ]; then list+=", quote_literal($name) AS $name"; else list+=", $name"; fi
  done
  printf '%s\n' "\\set n random(0, ${CHOICES:-$PROBES} - 1)" \
    "SELECT ${list#, } FROM arguments WHERE n = :n \\gset"
}

# timed_command STATEMENT
# pgbench does not read its clock again if a reply is there at once, and counts that time towards the
# next meta-command. So one follows, and the two are added up.
timed_command() { printf '/* timed */ %s;\n\\set clock_read 1' "$1"; }

# run_script PGBENCH_OPTION… <SCRIPT: prints the mean latency of each timed_command.
run_script() {
  cat >"$WORK/script"
  pgbench -n -r -M "$PROTOCOL" -D i=0 -f "$WORK/script" "$@" >"$WORK/pgbench" ||
    die "$DATA: pgbench failed"
  perl -ne 'my ($time, $command) = m{^\s*([\d.]+)\s+(?:\d+\s+)*(\S.*)} or next;
            printf "%.0f\n", 1000 * ($time + $before) if $command =~ /^\\set clock_read/;
            $before = $time' "$WORK/pgbench"
}

# take_turns [COUNT STATEMENT]…: runs each statement COUNT times and prints each turn's latency.
# All turns share a connection, because a new backend pays a page fault for the buffers it meets.
take_turns() {
  local total=0 keyword=if script
  script="$(fetch_arguments)"$'\n\\set i :i + 1\n'
  while [ $# -gt 0 ]; do
    total=$((total + $1))
    script+="\\$keyword :i <= $total"$'\n'"$(timed_command "$2")"$'\n'
    keyword='elif'
    shift 2
  done
  run_script -t "$total" <<<"$script\\endif"
}

# Twelve executions of each statement, to meet both its custom and its generic plan.
check_short() {
  local what=$1 statement i script='' digests=() key=$KEY_TYPE at=$CHECKPOINT_TYPE
  for statement in "${@:2}"; do
    for i in "${!VARIABLES[@]}"; do
      while [[ $statement =~ ^(.*[^:]):${VARIABLES[i]}([^a-z].*)?$ ]]; do
        statement="${BASH_REMATCH[1]}\$$((i + 1))${BASH_REMATCH[2]}"
      done
    done
    script+="PREPARE q (integer, $key, $at, $key, $at, $at, $at, $at)
               AS $(digest_query "$statement" "$ROW_ORDER");
             SELECT format('EXECUTE q (%L, %L, %L, %L, %L, %L, %L, %L)', $(IFS=,; echo "${VARIABLES[*]}"))
             FROM arguments WHERE n < 12 ORDER BY n \\gexec
             DEALLOCATE q;"
  done
  sql "$script" >"$WORK/digests"
  mapfile -t digests <"$WORK/digests"
  for ((i = 1; i < $# - 1; i++)); do
    same_rows "$what" "$(printf '%s\n' "${digests[@]:12*i:12}")" \
      "$(printf '%s\n' "${digests[@]:0:12}")"
  done
}

# time_short WHAT OURS [NAME RIVAL]…
# Sets OUR_TIME, and RIVAL_TIME, RIVAL_NAME and RIVAL_SQL for the fastest of the rival's statements.
time_short() {
  local what=$1 names=(ours) statements=("$2") turns=() times kept=() counts=() samples=()
  local i round best time
  shift 2
  while [ $# -gt 0 ]; do
    names+=("$1") statements+=("$2")
    shift 2
  done
  check_short "$what" "${statements[@]}"

  # A rough pass sizes the turns and drops the rival's hopeless statements.
  for i in "${!statements[@]}"; do turns+=(6 "${statements[i]}" 6 "${statements[i]}"); done
  take_turns "${turns[@]}" >"$WORK/times"
  mapfile -t times < <(sed -n '2~2p' "$WORK/times")
  best=$(printf '%s\n' "${times[@]:1}" | sort -n | sed -n 1p)
  for i in "${!statements[@]}"; do
    if ((i == 0 || times[i] <= 4 * best)); then
      kept+=("$i")
      counts[i]=$((1 + MEASURE_TIME / ROUNDS / times[i]))
    fi
  done

  # Neither the warm-up nor round 0 is counted.
  turns=(1 "$(warm_up_query ours)" 1 "$(warm_up_query rival)")
  for ((round = 0; round <= ROUNDS; round++)); do
    for i in "${kept[@]}"; do turns+=("${counts[i]}" "${statements[i]}"); done
  done
  take_turns "${turns[@]}" >"$WORK/times"
  mapfile -t -s 2 times <"$WORK/times"

  RIVAL_TIME=
  for i in "${!kept[@]}"; do
    samples=()
    for ((round = 1; round <= ROUNDS; round++)); do samples+=("${times[round * ${#kept[@]} + i]}"); done
    time=$(median "${samples[@]}")
    if ((i == 0)); then
      OUR_TIME=$time
    elif [ -z "$RIVAL_TIME" ] || ((time < RIVAL_TIME)); then
      # shellcheck disable=SC2034
      RIVAL_TIME=$time RIVAL_NAME=${names[kept[i]]} RIVAL_SQL=${statements[kept[i]]}
    fi
  done
}

# compare_short ROW WORK TARGETS OURS [NAME RIVAL]…
compare_short() {
  time_short "$1, $2" "${@:4}"
  record "$1" "$2" us "$3" "$RIVAL_TIME" "$OUR_TIME" "$RIVAL_NAME"
}

# time_pair BOUND FIRST SECOND: sets FIRST_TIME and SECOND_TIME. The two take turns, each with a
# random :n of its own, below BOUND. As in take_turns, all rounds share a connection, and round 0 is
# not counted.
# shellcheck disable=SC2034
time_pair() {
  local statement turn='' script=$'\\set i :i + 1\n' keyword=if round count times
  for statement in "${@:2}"; do
    turn+="\\set n random(0, $1 - 1)"$'\n'"$(timed_command "$statement")"$'\n'
  done
  count=$(run_script -t 20 <<<"$turn" |
    awk -v time=$((2 * MEASURE_TIME / ROUNDS)) '{ sum += $1 } END { print 1 + int(time / sum) }')
  for ((round = 0; round <= ROUNDS; round++)); do
    script+="\\$keyword :i <= $((count * (round + 1)))"$'\n'$turn
    keyword='elif'
  done
  run_script -t $((count * (ROUNDS + 1))) <<<"$script\\endif" >"$WORK/times"
  mapfile -t times < <(sed -n '3~2p' "$WORK/times")
  FIRST_TIME=$(median "${times[@]}")
  mapfile -t times < <(sed -n '4~2p' "$WORK/times")
  SECOND_TIME=$(median "${times[@]}")
}
