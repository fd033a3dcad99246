# shellcheck shell=bash disable=SC2034 # the variables are for the tests
# What the system tests share. A file that defines its own teardown calls `cleanup` from it.

bats_require_minimum_version 1.5.0

SYSTEM_TESTS=${BASH_SOURCE[0]%/*}
: "${TIDEMARK:=$SYSTEM_TESTS/../../build/tidemark}"
: "${WORKLOADS:=${TIDEMARK%/*}/tests/workloads}"
TMP=${BATS_TEST_TMPDIR:-${BATS_FILE_TMPDIR:-}}
OUT=$TMP/out
ERR=$TMP/err
DEFERRED=()

# A hypervisor can stop a CPU in the middle of a measurement. The first failure is shown and counted.
BATS_TEST_RETRIES=1

fail() {
    echo "$*" >&2
    return 1
}

in_guest() {
    [ -n "${TIDEMARK_GUEST:-}" ]
}

is_sanitized() {
    grep -q __asan_init "$TIDEMARK"
}

# wait_until COMMAND...: polls until it succeeds, for at most $PATIENCE seconds.
wait_until() {
    local deadline=$((SECONDS + ${PATIENCE:-30}))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting until: $*" || return
        sleep 0.02
    done
}

# defer COMMAND...: runs it when the test ends, after the test's processes, and the latest first.
defer() {
    DEFERRED=("${*@Q}" "${DEFERRED[@]}")
}

# spawn COMMAND...: starts it as $PID, in a process group that is killed when the test ends.
spawn() {
    set -m
    "$@" 3>&- 4>&- &
    set +m
    PID=$!
    SPAWNED+=" $PID "
}

# True of a zombie too, once its last thread has ended.
is_gone() {
    local status=
    read -r -d '' status 2>/dev/null <"/proc/$1/status" || [ -n "$status" ] || return 0
    [[ $status == *$'\nState:\tZ'*$'\nThreads:\t1\n'* ]]
}

# await_line PID FILE REGEX: waits until the process has written such a line.
await_line() {
    wait_until has_line_or_is_gone "$@" || return
    grep -qE "$3" "$2" || fail "process $1 ended without writing $3"
}

has_line_or_is_gone() {
    grep -qE "$3" "$2" || is_gone "$1"
}

# start_workload NAME ARG...: starts $WORKLOADS/NAME as $PID, and waits until it has written a line
# with "ready" to its output, the file $WORKLOAD_OUT.
start_workload() {
    WORKLOAD_OUT=$TMP/workload.$((++WORKLOAD_COUNT))
    spawn "$WORKLOADS/$1" "${@:2}" >"$WORKLOAD_OUT"
    await_line "$PID" "$WORKLOAD_OUT" ready
}

# start_tracer ARG...: starts tidemark as $TRACER, writing to $OUT and $ERR, and waits for its
# `start` record. The arguments must choose JSON. $PID is left alone.
start_tracer() {
    local PID
    spawn "$TIDEMARK" "$@" >"$OUT" 2>"$ERR"
    TRACER=$PID
    await_line "$TRACER" "$OUT" '"type": ?"start"'
}

# wait_tracer [STATUS]: waits until $TRACER has ended, which it must with this status (default 0).
wait_tracer() {
    local status=0
    wait_until is_gone "$TRACER" || return
    wait "$TRACER" || status=$?
    ((status == ${1:-0})) || fail "tidemark ended with status $status, not ${1:-0}"
}

# stop_tracer [SIGNAL]
stop_tracer() {
    kill "-${1:-TERM}" "$TRACER"
    wait_tracer
}

# query FILE FILTER [JQ_OPTION...]: jq on the array of a file's records, with helpers.jq.
query() {
    jq -L "$SYSTEM_TESTS" --slurp --compact-output --raw-output "${@:3}" \
        "include \"helpers\"; $2" "$1"
}

# assert_json FILE FILTER [JQ_OPTION...]: the filter must give at least one value, and only `true`.
assert_json() {
    local got
    got=$(query "$@") || fail "jq failed on $1: $2" || return
    [[ ${got//$'\n'/ } =~ ^true( true)*$ ]] || fail "not true of $1: $2"$'\n'"got: ${got:0:2000}"
}

# assert_refused STATUS REGEX ARG...: tidemark must fail with this status and one such line.
assert_refused() {
    local status=0 lines
    "$TIDEMARK" "${@:3}" >"$OUT" 2>"$ERR" || status=$?
    mapfile -t lines <"$ERR"
    ((status == $1)) || fail "tidemark ${*:3}: status $status, not $1" || return
    [[ ${#lines[@]} == 1 && ${lines[0]} =~ $2 ]] || fail "tidemark ${*:3}: not one line with $2"
}

# cgroup_mount v2|CONTROLLER: where that hierarchy is mounted. Fails if it is not.
cgroup_mount() {
    local path type options controllers
    while read -r _ path type options _; do
        controllers=
        [ "$type" = cgroup2 ] && controllers="v2 $(<"$path/cgroup.controllers")"
        [ "$type" = cgroup ] && controllers=${options//,/ }
        [[ " $controllers " == *" $1 "* ]] && echo "$path" && return
    done </proc/self/mounts
    return 1
}

# make_cgroup v2|CONTROLLER [NAME]: makes a group, $CGROUP, that is removed when the test ends.
make_cgroup() {
    local mount
    mount=$(cgroup_mount "$1") || skip "this host has no cgroup hierarchy for $1"
    if [ "$1" != v2 ] && [ -e "$mount/cgroup.subtree_control" ]; then
        grep -qw "$1" "$mount/cgroup.subtree_control" || echo "+$1" >"$mount/cgroup.subtree_control"
    fi
    make_subgroup "$mount" "${2:-tidemark-test-$$-$((++CGROUP_COUNT))}"
}

# make_subgroup PARENT NAME: the same, below a group.
make_subgroup() {
    CGROUP=$1/$2
    mkdir "$CGROUP"
    defer wait_until remove_cgroup "$CGROUP"
}

remove_cgroup() {
    [ ! -d "$1" ] || rmdir "$1" 2>/dev/null
}

# move_to_cgroup GROUP PID
move_to_cgroup() {
    echo "$2" >"$1/cgroup.procs"
}

# set_quota GROUP QUOTA_US PERIOD_US
set_quota() {
    if [ -e "$1/cpu.max" ]; then
        echo "$2 $3" >"$1/cpu.max"
    else
        echo "$3" >"$1/cpu.cfs_period_us"
        echo "$2" >"$1/cpu.cfs_quota_us"
    fi
}

# Only jobs that the shell has not reaped are killed: any other id may be a stranger's by now.
cleanup() {
    local pid action
    [ -n "${BATS_TEST_COMPLETED:-}" ] || [ ! -s "$ERR" ] || head -n 40 "$ERR"
    for pid in $(jobs -pr; jobs -ps); do
        [[ ${SPAWNED:-} == *" $pid "* ]] || continue
        kill -KILL -- "-$pid" || true
        if wait_until is_gone "$pid"; then
            wait "$pid" || true
        else
            echo "# process $pid outlived SIGKILL" >&3
        fi
    done 2>/dev/null
    for action in "${DEFERRED[@]}"; do
        eval "$action"
    done
    DEFERRED=()
}

teardown() {
    if [ -z "${BATS_TEST_COMPLETED:-}" ] && [ "${BATS_TEST_TRY_NUMBER:-}" = 1 ]; then
        echo "# first try failed: $BATS_TEST_DESCRIPTION"
        tail -n 30 "$BATS_OUT" | sed 's/^/#   /'
    fi >&3
    cleanup
}
