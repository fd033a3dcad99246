#!/bin/bash
# Reading a large GC log (MEGABYTES, default 1000), beside an awk script that only adds up its pauses.
# shellcheck source=tests/bench/lib.bash
source "${0%/*}/lib.bash"

MEGABYTES=${MEGABYTES:-1000}
JAVA=$(compgen -G '/usr/lib/jvm/java-17-openjdk-*/bin/java' | head -n 1)

# repeat SAMPLE MEGABYTES: fills $TMP/log with copies of it.
repeat() {
    local copies=$(($2 * 1000000 / $(wc -c <"$1")))
    awk -v copies="$copies" '{text = text $0 "\n"} END {while (copies--) printf "%s", text}' "$1" >"$TMP/log"
}

# measure NAME COMMAND...
measure() {
    /usr/bin/time -o "$TMP/time" -f '%e %M' "${@:2}" >/dev/null 2>"$TMP/err" || die "$(<"$TMP/err")"
    awk -v name="$1" -v bytes="$(wc -c <"$TMP/log")" \
        '{printf "  %-18s %6.0f MB/s %6.1f MB of memory\n", name, bytes / 1e6 / $1, $2 / 1000}' "$TMP/time"
}

measure_formats() {
    measure --summary "$TIDEMARK" gc --gc-log "$TMP/log" --summary
    for format in text json csv; do
        measure "-f $format" "$TIDEMARK" gc --gc-log "$TMP/log" -f "$format"
    done
}

"$JAVA" -XX:+UseG1GC -Xmx64m "-Xlog:gc*,safepoint:$TMP/full:time,uptime,level,tags" "-Xlog:gc:$TMP/brief" \
    -cp "$WORKLOADS/java" workloads.Churn 5

for sample in 'full -Xlog:gc*,safepoint' 'brief -Xlog:gc, in which nearly each line is an operation'; do
    echo "$MEGABYTES MB of ${sample#* }"
    repeat "$TMP/${sample%% *}" "$MEGABYTES"
    measure_formats
    # shellcheck disable=SC2016 # it is for awk
    measure awk awk '/ Pause .*ms$/ {sum += $NF} END {print sum}' "$TMP/log"
done

echo "$((MEGABYTES / 5)) MB of OpenJ9's XML"
repeat "$BENCHMARKS/../fuzz/seeds/openj9/mixed.xml" $((MEGABYTES / 5))
measure_formats
