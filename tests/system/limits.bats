#!/usr/bin/env bats
# The limits in docs/usage.md: what is at one works, and what is past it is refused.

load stat

# repeated N OPTION VALUE: sets $OPTIONS to N of them, with each % in the value as its number.
repeated() {
    local i
    OPTIONS=()
    for ((i = 1; i <= $1; i++)); do
        OPTIONS+=("$2" "${3//%/$i}")
    done
}

# refused REGEX ARG...: as wrong usage, and under a cap on memory and CPU time.
refused() (
    is_sanitized || ulimit -v 200000 -t 2
    assert_refused 2 "$@"
)

@test "eight events are counted, and a ninth is refused" {
    local events=cpu-clock,task-clock,page-faults,minor-faults,major-faults,context-switches
    events+=,cpu-migrations,alignment-faults
    run_stat -e "$events" -- true
    expect 'of("thread")[0].events | (length | equals(8)), .["page-faults"] > 0'
    refused 'at most 8' stat -e "$events,emulation-faults" -- true
}

@test "the last of 64 globs selects, and a 65th is refused" {
    start_actors "limit-$$-64"
    repeated 64 -n "limit-$$-%"
    run_stat "${OPTIONS[@]}" -d 0.1
    expect "names | equals([\"limit-$$-64\"])"
    refused 'at most 64' stat "${OPTIONS[@]}" --exclude-comm more
}

@test "the last of 64 cgroups selects a thread at depth 64, and a 65th is refused" {
    local top i
    make_cgroup v2
    top=$CGROUP
    for i in {1..64}; do
        make_subgroup "$top" "$i"
    done
    for i in {3..64}; do
        make_subgroup "$CGROUP" d
    done
    start_actors deep
    move_to_cgroup "$CGROUP" "$PID"
    repeated 64 -G "$top/%"
    run_stat "${OPTIONS[@]}" -d 0.1 --by cgroup
    expect "of(\"cgroup\") | map(.cgroup) | equals([\"${CGROUP#"$(cgroup_mount v2)"}\"])"
    refused 'more than 64' stat "${OPTIONS[@]}" -G "$top"
}

@test "--children finds a descendant 128 generations down" {
    cat >"$TMP/descend" <<'END'
[ "$1" = 0 ] && exec "$WORKLOADS/actors" youngest
sh "$0" $(($1 - 1))
exit
END
    spawn sh "$TMP/descend" 128 >"$TMP/workload.youngest"
    wait_until grep -q ready "$TMP/workload.youngest"
    run_stat -p "$PID" --children -d 0.1
    expect '(of("thread") | map(.pid) | unique | length | equals(129)), thread("youngest").dur_ns > 0'
}

@test "a control line of 64 KiB is obeyed, and a longer one is skipped whole" {
    local fixed skipped
    start_actors fixed
    fixed=$PID
    start_actors skipped
    skipped=$PID
    start_actors obeyed
    start_stat -p "$fixed" --control "$TMP/control" -i 100ms
    printf '%1000000s\n%-65536s\n' "add pid $skipped" "add pid $PID" >"$TMP/control"
    await_line "$TRACER" "$OUT" '"comm": ?"obeyed"'
    stop_tracer
    expect 'names | index("skipped") | equals(null)'
    [ "$(grep -c 'a line of over' "$ERR")" = 1 ]
}
