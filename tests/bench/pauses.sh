#!/bin/bash
# What `tidemark gc` adds to a JVM's shortest pauses, by the JVM's own log, and how its figures
# compare with that log's.
# shellcheck source=tests/bench/lib.bash
source "${0%/*}/lib.bash"

JDK17=$(compgen -G '/usr/lib/jvm/java-17-openjdk-*' | head -n 1)
IFS=: read -ra OTHER_JDKS <<<"${TIDEMARK_JDKS:-}"

# churn JDK [TRACER...]
churn() {
    rm -f "$TMP/log"
    "${@:2}" "$1/bin/java" -XX:+UseSerialGC -Xmn2m "-Xlog:safepoint:$TMP/log" \
        -cp "$WORKLOADS/java" workloads.Litter
    sed -nE 's/.*Total: ([0-9]+) ns.*/\1/p' "$TMP/log"
}

median_us() {
    sort -n "$1" | awk '{ns[NR] = $1} END {printf "%.0f", ns[int((NR + 1) / 2)] / 1000}'
}

for jdk in "$JDK17" "${OTHER_JDKS[@]}"; do
    rm -f "$TMP"/{plain,traced,seen}
    for ((round = 0; round < ${ROUNDS:-5}; round++)); do
        churn "$jdk" >>"$TMP/plain"
        churn "$jdk" "$TIDEMARK" gc -f csv -o "$TMP/csv" -- >>"$TMP/traced"
        awk -F , '$3 == "safepoint" {print $7}' "$TMP/csv" >>"$TMP/seen"
    done
    echo "$jdk"
    echo "  median pause: $(median_us "$TMP/plain") us alone, $(median_us "$TMP/traced") us traced"
    echo "  $(wc -l <"$TMP/traced") pauses logged, $(wc -l <"$TMP/seen") seen," \
        "$(paste "$TMP/traced" "$TMP/seen" | awk '$1 != $2' | wc -l) with another duration"
done
