# shellcheck shell=bash disable=SC2034 # the variables are for the tests
# For tests that run `stat` on the actors workload.

# shellcheck source=helpers.bash
source "${BASH_SOURCE[0]%/*}/helpers.bash"

# The second CPU, where there is one.
CPU1=$(($(getconf _NPROCESSORS_ONLN) > 1))

need_two_cpus() {
    ((CPU1)) || skip "this needs two CPUs"
}

start_actors() {
    start_workload actors "$@"
}

start_stat() {
    start_tracer stat -f json "$@"
}

# run_stat ARG...: a whole run, to $OUT and $ERR.
run_stat() {
    "$TIDEMARK" stat -f json "$@" >"$OUT" 2>"$ERR"
}

# open_gate: lets the actors of $PID pass their next gate.
open_gate() {
    kill -USR1 "$PID"
}

# await_mark NAME MARK
await_mark() {
    await_line "$PID" "$WORKLOAD_OUT" "\"mark\":\"$2\",\"name\":\"$1\""
}

# tid_of NAME
tid_of() {
    sed -n "s/.*\"start\",\"name\":\"$1\".*\"tid\":\([0-9]*\).*/\1/p" "$TMP"/workload.*
}

# note MARK: adds a mark named "test", with the time now.
note() {
    "$WORKLOADS/actors" "test:mark=$1,quit" | grep -F "\"$1\"" >>"$TMP/workload.notes"
}

# await_reports N: waits for N more reports. The second one covers nothing from before this call.
await_reports() {
    wait_until has_reports $(($(count_reports) + $1))
}

count_reports() {
    sed -nE '/"sleep_ns"/s/.*"ts": ?(-?[0-9]+).*/\1/p' "$OUT" | sort -u | grep -c '' || true
}

has_reports() {
    (($(count_reports) >= $1))
}

# is_off_cpu TASK_FOLDER: reading `syscall` waits until a sleeping thread has really switched out.
is_off_cpu() {
    local call
    read -r call _ <"$1/syscall" && [ "$call" != running ]
}

# freeze PID: stops the process, so that the kernel's counters for it stand still.
freeze() {
    local task
    kill -STOP "$1"
    for task in "/proc/$1"/task/*; do
        wait_until grep -q '^State:.T' "$task/status"
        wait_until is_off_cpu "$task"
    done
}

# read_kernel PID MARK: adds a mark for each thread, with the kernel's counters for it.
read_kernel() {
    local task run wait status
    for task in "/proc/$1"/task/*; do
        read -r run wait _ <"$task/schedstat"
        status=$(<"$task/status")
        [[ $status =~ voluntary_ctxt_switches:.([0-9]+).nonvoluntary_ctxt_switches:.([0-9]+) ]]
        printf '{"mark":"%s","tid":%d,"run_ns":%d,"wait_ns":%d,"voluntary":%d,"involuntary":%d}\n' \
            "$2" "${task##*/}" "$run" "$wait" "${BASH_REMATCH[@]:1}"
    done >>"$TMP/workload.notes"
}

# thaw_and_trace SECONDS ARG...: traces $PID between two readings of the kernel's counters.
thaw_and_trace() {
    freeze "$PID"
    read_kernel "$PID" before
    start_stat -p "$PID" "${@:2}"
    kill -CONT "$PID"
    sleep "$1"
    freeze "$PID"
    read_kernel "$PID" after
    stop_tracer
}

# expect FILTER: $OUT is well formed, lost nothing, and meets the filter, which may use stat.jq.
expect() {
    cat "$TMP"/workload.* >"$TMP/marks" 2>/dev/null || true
    assert_json "$OUT" "$(<"$SYSTEM_TESTS/stat.jq") well_formed, (last.lost | equals(0)), ($1)" \
        --slurpfile marks "$TMP/marks"
}
