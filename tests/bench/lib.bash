# shellcheck shell=bash disable=SC2034 # the variables are for the benchmarks
# What the benchmarks share. Rounds with and without each tracer alternate, so that drift cancels.
set -eu -o pipefail
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin

BENCHMARKS=$(realpath "${BASH_SOURCE[0]%/*}")
BUILD=$(realpath "${BUILD:-$BENCHMARKS/../../build}")
TIDEMARK=${TIDEMARK:-$BUILD/tidemark}
WORKLOADS=$BUILD/tests/workloads
TMP=$(mktemp -d)
LAST_CPU=$(($(nproc) - 1))
NAMES=()
declare -A COMMANDS

finish() {
    local pid
    for pid in $(jobs -pr; jobs -ps); do
        kill -KILL -- "-$pid" || kill -KILL "$pid" || true
        wait "$pid" || true
    done 2>/dev/null
    rm -rf "$TMP"
}
trap finish EXIT

die() {
    echo "$*" >&2
    exit 1
}

# spawn COMMAND...: starts it as $PID, in a process group that is killed at the end.
spawn() {
    set -m
    "$@" &
    set +m
    PID=$!
}

# wait_until COMMAND...
wait_until() {
    local deadline=$((SECONDS + ${PATIENCE:-30}))
    until "$@"; do
        ((SECONDS < deadline)) || die "gave up waiting until: $*"
        sleep 0.02
    done
}

# cpu_ns PID: the CPU time of its live threads.
cpu_ns() {
    awk '{ns += $1} END {printf "%.0f\n", ns}' /proc/"$1"/task/*/schedstat
}

# Perf needs tracefs: this gives it one in a mount namespace of its own. Use: "$WITH_TRACEFS perf".
WITH_TRACEFS="unshare --mount sh -c '[ -d /sys/kernel/tracing/events ] ||
    mount -t tracefs none /sys/kernel/tracing; exec \"\$@\"' -"

is_attached() {
    kill -0 "$TRACER" 2>/dev/null || die "a tracer ended early: $(tail -n 5 "$TMP/tracer.err")"
    [ -n "$(find "/proc/$TRACER/fd" -lname '*bpf?link*' -o -lname '*perf_event*' 2>/dev/null)" ]
}

# start_tracer COMMAND_LINE: starts it as $TRACER, and returns once it has attached and settled.
start_tracer() {
    local PID before try
    spawn eval "exec $1" </dev/null >"$TMP/tracer.out" 2>"$TMP/tracer.err"
    TRACER=$PID
    wait_until is_attached
    for ((try = 0; try < 40; try++)); do
        before=$(cpu_ns "$TRACER")
        sleep 0.05
        (($(cpu_ns "$TRACER") - before >= 2000000)) || break
    done
}

stop_tracer() {
    kill -INT "$TRACER" || die "a tracer ended early: $(tail -n 5 "$TMP/tracer.err")"
    wait "$TRACER" || true
}

# contender NAME COMMAND_LINE: a tracer to compare. The line is expanded each time that it starts.
# $CONTENDERS, a regular expression, chooses among them.
contender() {
    [[ $1 =~ ${CONTENDERS:-.} ]] || return 0
    NAMES+=("$1")
    COMMANDS[$1]=$2
}

# compare FUNCTION: for $ROUNDS rounds, calls the function, which prints one figure, under each
# contender and between them. Each line of $TMP/rounds has: name, figure, the untraced figures before
# and after, the tracer's CPU in ns, and the time in us. The contenders are then forgotten.
compare() {
    local round name before after traced cpu start
    : >"$TMP/rounds"
    "$1" >/dev/null
    after=$("$1")
    for ((round = 0; round < ${ROUNDS:-9}; round++)); do
        for name in "${NAMES[@]}"; do
            before=$after
            start_tracer "${TRACER_CPU:+taskset -c $TRACER_CPU }${COMMANDS[$name]}"
            cpu=$(cpu_ns "$TRACER") start=${EPOCHREALTIME/./}
            traced=$("$1")
            cpu="$(($(cpu_ns "$TRACER") - cpu))\t$((${EPOCHREALTIME/./} - start))"
            stop_tracer
            after=$("$1")
            printf "%s\t%s\t%s\t%s\t$cpu\n" "$name" "$traced" "$before" "$after" >>"$TMP/rounds"
        done
    done
    NAMES=()
}

# summarize added|lost: of the last comparison, what each contender added to the figure, or the
# percentage that it lost.
summarize() {
    awk -F '\t' -v mode="$1" -v medians="$TMP/medians" -f "$BENCHMARKS/summarize.awk" "$TMP/rounds"
}

# ratio NAME OTHER [REMARK]: of two medians in the last summary.
ratio() {
    awk -F '\t' -v a="$1" -v b="$2" -v remark="${3:+ ($3)}" '{median[$1] = $2; low[$1] = $3} END {
        if (!(a in median && b in median))
            exit
        if (median[a] > 0 && median[b] > 0)
            printf "%s / %s: %.2fx%s%s\n", a, b, median[a] / median[b],
                (low[a] > 0 && low[b] > 0 ? "" : ", though an interval includes zero"), remark
        else
            printf "%s / %s: lost in the noise%s\n", a, b, remark
    }' "$TMP/medians"
}

# start_pingpong: starts the switching process, $TARGET, and an idle one, $BYSTANDER.
start_pingpong() {
    mkfifo "$TMP/ask" "$TMP/answer"
    exec {ASK}<>"$TMP/ask" {ANSWER}<>"$TMP/answer"
    spawn taskset -c "$LAST_CPU" "$WORKLOADS/pingpong" <&"$ASK" >&"$ANSWER"
    TARGET=$PID
    spawn sleep infinity
    BYSTANDER=$PID
}

ns_per_switch() {
    local ns
    echo "${ROUND_MS:-120}" >&"$ASK"
    read -r -t 30 ns <&"$ANSWER"
    echo "$ns"
}

# compare_switch_cost: what each contender adds to a context switch of $TARGET.
compare_switch_cost() {
    [ -n "${TARGET:-}" ] || start_pingpong
    TRACER_CPU=0 compare ns_per_switch
    echo "Nanoseconds added to each context switch"
    summarize added
}

# start_actors ACTOR...: starts the workload as $PID, writing to $TMP/actors, and waits until it is ready.
start_actors() {
    spawn "$WORKLOADS/actors" "$@" >"$TMP/actors"
    wait_until grep -q ready "$TMP/actors"
}

# end_process PID
end_process() {
    kill "$1"
    wait "$1" 2>/dev/null || true
}

# status_kb PID FIELD: a size from /proc/PID/status.
status_kb() {
    awk -v field="$2:" '$1 == field {print $2}' "/proc/$1/status"
}

# What the kernel has allocated for itself, over the whole machine.
kernel_kb() {
    awk '/^(Percpu|VmallocUsed|SUnreclaim):/ {kb += $2} END {print kb}' /proc/meminfo
}

# The median of the numbers on standard input.
median() {
    sort -g | awk '{v[NR] = $1} END {print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2}'
}

# spawn_into FIFO COMMAND...: the child opens it, since that blocks until there is a reader.
spawn_into() {
    spawn sh -c 'exec "$@" >"$0"' "$@"
}
