#!/bin/bash
# 100,000 live threads, in a guest, whose limits can be raised. Its times show only how they grow.
if [ -z "${TIDEMARK_GUEST:-}" ]; then
    GUEST_MEMORY=6G exec "$(dirname "$0")/../guest/boot" 6.12 "THREADS='${THREADS:-}' tests/bench/crowd.sh"
fi
. "$(dirname "$0")/lib.bash"

echo 4194304 >/proc/sys/kernel/pid_max
echo 400000 | tee /proc/sys/kernel/threads-max >/proc/sys/vm/max_map_count

printf '%8s %9s %5s %18s %16s %12s\n' threads reported lost 'CPU until then, ms' 'peak user, KiB' 'kernel, KiB'
mkfifo "$TMP/pipe"
made=0 pids=()
for count in ${THREADS:-25000 50000 100000}; do
    PATIENCE=600 start_actors "idle:crowd=$((count - made - 2))"
    pids+=("$PID") made=$count
    before=$(kernel_kb)
    spawn_into "$TMP/pipe" "$TIDEMARK" stat -f json -i 0 -d 1 -p "${pids[*]}"
    # The report is longer than a pipe holds, so the tracer can be measured in the middle of it.
    {
        read -r _ && read -r first
        kernel=$(($(kernel_kb) - before)) peak=$(status_kb "$PID" VmHWM) cpu=$(cpu_ns "$PID")
        echo "$first"
        cat
    } <"$TMP/pipe" >"$TMP/out"
    wait "$PID"
    printf '%8d %9d %5d %18d %16d %12d\n' "$count" "$(grep -c '"thread"' "$TMP/out")" \
        "$(tail -n 1 "$TMP/out" | jq .lost)" $((cpu / 1000000)) "$peak" "$kernel"
    # Lets the kernel free this run's memory before the next is measured.
    sleep 3
done
