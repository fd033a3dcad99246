#!/bin/bash
# The time from launch to the first line of output, and memory with 1,000 threads, beside runqlat.
. "$(dirname "$0")/lib.bash"

# launch_ms COMMAND...
launch_ms() {
    local start=${EPOCHREALTIME/./} end
    spawn_into "$TMP/pipe" "$@"
    {
        read -r _
        end=${EPOCHREALTIME/./}
        kill -INT "$PID"
        cat >/dev/null
    } <"$TMP/pipe"
    wait "$PID" || true
    echo "$(((end - start) / 100))e-1"
    # The kernel frees the last run's programs in the background.
    sleep 0.2
}

launch() {
    local round
    for ((round = 0; round < ${ROUNDS:-15}; round++)); do
        launch_ms "${@:2}"
    done >"$TMP/times"
    printf '  %-26s %6.1f ms\n' "$1" "$(median <"$TMP/times")"
}

# Maps and programs each state their size, in full since Linux 6.4.
bpf_kb() {
    awk '$1 == "memlock:" {bytes += $2} END {print int(bytes / 1024)}' "/proc/$1"/fdinfo/*
}

memory() {
    local before peak resident bpf
    sleep 1
    before=$(kernel_kb)
    start_tracer "$2"
    sleep 2.2
    peak=$(status_kb "$TRACER" VmHWM) resident=$(status_kb "$TRACER" VmRSS) bpf=$(bpf_kb "$TRACER")
    printf '  %-26s %8d %8d %8d %8d %14d\n' "$1" "$peak" "$resident" "$bpf" $((resident + bpf)) \
        $(($(kernel_kb) - before))
    stop_tracer
}

mkfifo "$TMP/pipe"
echo "From launch until tracing is live (target: under 100 ms)"
launch stat "$TIDEMARK" stat -f json
launch 'stat -p' "$TIDEMARK" stat -f json -p $$
launch runqlat stdbuf -oL runqlat

start_actors idle:crowd=990 busy{1..8}:loop,sleep=5,repeat
echo "KiB, with 1,000 more threads (target: resident and BPF together under 14 MB)"
printf '  %-26s %8s %8s %8s %8s %14s\n' '' peak resident BPF together 'kernel growth'
memory stat '$TIDEMARK stat -f json'
memory runqlat runqlat
