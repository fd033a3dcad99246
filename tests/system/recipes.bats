#!/usr/bin/env bats
# The commands of docs/recipes.md, as they stand there, each on a workload whose answer is known.

load helpers
load gc

# recipe HEADING [LINES]: runs that section's commands, or those that the sed address LINES picks,
# for a shorter time. Their output goes to $OUT.
recipe() {
    local script
    script=$(sed -n "/^## $1/,/^## /s/^    sudo tidemark /\"\$TIDEMARK\" /p" \
        "$SYSTEM_TESTS/../../docs/recipes.md" | sed -n "s/-d 10s/-d ${LENGTH:-600ms}/; ${2:-}p")
    [ -n "$script" ]
    (cd "$TMP" && TIDEMARK=$TIDEMARK PID=$PID TID=$TID WHEN=$WHEN USER=root bash -ec "$script") >"$OUT"
}

says() {
    grep -qE "$1" "$OUT" || fail "no $1 in: $(head -n 40 "$OUT")"
}

@test "why is this service slow" {
    start_workload actors server:spin
    recipe 'Why is this service slow'
    says ' server +[0-9.]+ms '
    says 'at take_step'
    grep -q '<html' "$TMP/service.html"
}

@test "quota or neighbour" {
    start_workload actors bully:cpu=0,spin
    start_workload actors victim:cpu=0,spin
    recipe 'Quota or neighbour'
    says bully

    make_cgroup cpu
    move_to_cgroup "$CGROUP" "$PID"
    set_quota "$CGROUP" 10000 100000
    recipe 'Quota or neighbour'
    says "${CGROUP##*/} +2 +[^ ]+ +[^ ]+ +[0-9]{3}ms"
    says 'quota'
}

@test "what happened at this time in my log" {
    start_workload actors bully:cpu=0,spin
    start_workload actors victim:cpu=0,spin
    # A time inside the recording, as a log would give it.
    (wait_until test -s "$TMP/incident.tmk" && date +%T.%3N >"$TMP/log") &
    LENGTH=1.5s recipe 'What happened at this time' 1
    wait "$!"
    WHEN=$(<"$TMP/log") recipe 'What happened at this time' '2,$'
    says bully
    grep -q '<html' "$TMP/incident.html"
}

@test "what is it blocked on" {
    start_workload actors stuck:loop,vfork=50,repeat
    TID=$(query "$WORKLOAD_OUT" 'map(select(.name == "stuck"))[0].tid') recipe 'What is it blocked on'
    says 'step_vfork'
    grep -m 1 '^[0-9.]*%' "$OUT" | grep -q blocked
    says 'blocked'
}

@test "why is the load high while CPUs are idle" {
    start_workload actors stuck:loop,vfork=200,repeat
    recipe 'Why is the load high'
    says '^stuck .* [0-9]{3}ms'
    says ' IDLE '
}

@test "where did this build spend its time" {
    printf 'all:\n\t%s\n\tsleep 0.1\n' "$WORKLOADS/scenes qsort 100" >"$TMP/Makefile"
    recipe 'Where did this build'
    says '^scenes +1 +[0-9]{3}ms'
    grep -q '<html' "$TMP/build.html"
}

@test "why was this GC pause long" {
    spawn "$JDK17/bin/java" "-Xlog:gc:$LOG" "${CHURN[@]}" 60 >/dev/null
    wait_until grep -qs Pause "$LOG"
    LENGTH=1s recipe 'Why was this GC pause'
    says 'G1CollectForAllocation|GenCollectForAllocation'
}

@test "did my change help" {
    printf '#!/bin/sh\nexec %s qsort 400\n' "$WORKLOADS/scenes" >"$TMP/before"
    printf '#!/bin/sh\nexec %s qsort 100\n' "$WORKLOADS/scenes" >"$TMP/after"
    chmod +x "$TMP/before" "$TMP/after"
    recipe 'Did my change help'
    says '^-[0-9]'
}
