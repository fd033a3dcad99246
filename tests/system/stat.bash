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

is_frozen() {
    ! grep -q '^State:.[^T]' "/proc/$1"/task/*/status && ! grep -q running "/proc/$1"/task/*/syscall
}

# freeze PID: stops the process, so that the kernel's counters for it stand still.
freeze() {
    kill -STOP "$1"
    wait_until is_frozen "$1"
}

# read_kernel PID MARK: adds a mark for each thread, with the kernel's counters for it.
read_kernel() {
    awk -v mark="$2" '$1 == "Pid:" {tid = $2} /^voluntary/ {voluntary = $2} /^nonvoluntary/ {
        file = FILENAME; sub(/status$/, "schedstat", file); getline line <file; close(file); split(line, ns)
        printf "{\"mark\":\"%s\",\"tid\":%s,\"run_ns\":%s,\"wait_ns\":%s,\"voluntary\":%s,\"involuntary\":%s}\n",
            mark, tid, ns[1], ns[2], voluntary, $2
    }' "/proc/$1"/task/*/status >>"$TMP/workload.notes"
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
    assert_json "$OUT" "include \"stat\"; well_formed, (last.lost | equals(0)), ($1)" \
        --slurpfile marks "$TMP/marks"
}
