#!/bin/bash
# soak.sh [SECONDS]: `stat` and a flight recorder at once under stress-ng, while the one's reader
# stalls and both are stopped now and then. Fails if memory grows or totals leave the kernel's.
. "$(dirname "$0")/lib.bash"

DURATION=${1:-${SOAK_SECONDS:-1200}}

# Stops the witnesses, and prints the sums of the kernel's counters for them.
read_witnesses() {
    kill -STOP "$WITNESSES"
    sleep 2
    awk 'FILENAME ~ /schedstat/ {run += $1; wait += $2} /ctxt_switches/ {switches += $2}
        END {printf "[%.0f,%.0f,%.0f]\n", run, wait, switches}' "/proc/$WITNESSES"/task/*/{schedstat,status}
}

# stall PID SECONDS
stall() {
    kill -STOP "$1"
    sleep "$2"
    kill -CONT "$1"
}

start_actors spinner:loop,work=2,sleep=5,repeat ping:loop,post=0,take=1,sleep=1,repeat pong:loop,take=0,post=1,repeat
WITNESSES=$PID
before=$(read_witnesses)

mkfifo "$TMP/pipe"
spawn grep -E "\"pid\": ?$WITNESSES,|\"type\": ?\"(lost|end)\"" "$TMP/pipe" >"$TMP/kept"
reader=$PID
start_tracer '$TIDEMARK stat -f json -o $TMP/pipe'
stat=$TRACER

# The exec stressor refuses to run as root.
chmod 711 "$TMP"
install -d -o 65534 "$TMP/stress"
spawn env -C "$TMP/stress" setpriv --reuid 65534 --regid 65534 --clear-groups stress-ng -q --timeout 0 \
    --switch 1 --fork 1 --exec 1 --exec-max 16 --pthread 1 --pthread-max 256
stress=$PID
start_tracer '$TIDEMARK record --stacks --last 5s -o $TMP/flight.tmk --children -p $stress'
recorder=$TRACER
kill -CONT "$WITNESSES"

echo "seconds, then KiB of stat, of the recorder and of the whole kernel"
for ((start = SECONDS; SECONDS - start < DURATION; )); do
    stall "$reader" 2
    stall "$stat" 1
    stall "$recorder" 1
    sleep $((DURATION / 40 + 1))
    echo "$((SECONDS - start)) $(status_kb "$stat" RssAnon) $(status_kb "$recorder" RssAnon) $(kernel_kb)"
done | tee "$TMP/memory"

after=$(read_witnesses)
for TRACER in "$stat" "$recorder"; do
    kill -TERM "$TRACER"
    wait "$TRACER" || die "tidemark failed: $(<"$TMP/tracer.err")"
done
end_process "$stress"
wait "$reader"

jq -rs --argjson before "$before" --argjson after "$after" --slurpfile memory <(tr ' ' , <"$TMP/memory" | sed 's/.*/[&]/') '
    def total(f): map(f) | add // 0;
    def verdict($ok): if $ok then "ok     " else "WRONG  " end + .;
    map(select(.type == "thread")) as $threads
    | ([["run_ns", 0.005], ["wait_ns", 0.005], ["switches", 0]] | to_entries[] | .key as $i | .value as [$name, $room]
        | ($threads | total(.[$name] // .voluntary + .involuntary)) as $ours | ($after[$i] - $before[$i]) as $kernel
        | "\($name): \($ours), and the kernel has \($kernel)" | verdict(($ours - $kernel | fabs) <= $kernel * $room)),
      (total(select(.type == "lost").count) as $placed | last.lost as $lost
        | "lost: \($lost), with \($placed) placed in time" | verdict($lost == $placed)),
      ([[1, "stat"], [2, "recorder"]][] as [$column, $name] | $memory | map(.[$column])
        | [(.[:length / 2 | ceil] | max), (.[length / 2 | floor:] | max)] as [$early, $late]
        | "\($name): at most \($early) KiB in the first half and \($late) in the second" | verdict($late <= $early * 1.25))
    ' "$TMP/kept" | tee "$TMP/verdicts"
! grep -q WRONG "$TMP/verdicts"
