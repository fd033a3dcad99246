#!/usr/bin/env bats
# GC logs read by themselves.

load helpers
load gc

SEEDS=$BATS_TEST_DIRNAME/../fuzz/seeds
UNIFIED=$SEEDS/unified/mixed.log
OPENJ9=$SEEDS/openj9/mixed.xml

read_log() {
    "$TIDEMARK" gc -f json --gc-log "$@" >"$OUT" 2>"$ERR"
}

has_ops() {
    (($(grep -c '"type":"op"' "$OUT") == $1))
}

pause_line() {
    echo "[$1.000s][info][gc] GC($1) Pause Full (System.gc()) 9M->1M(20M) $1.500ms"
}

@test "the log of each collector of each JDK is read with its counts and durations" {
    for jdk in "$JDK17" "${OTHER_JDKS[@]}"; do
        for collector in G1 Parallel Serial Shenandoah Z; do
            rm -f "$LOG"*
            "$jdk/bin/java" "-XX:+Use${collector}GC" "-Xlog:gc*,safepoint:$LOG" "${CHURN[@]}" 1
            read_log "$LOG"
            assert_matches_log "$LOG"
        done
    done
}

@test "any decorators give the same operations" {
    # shellcheck disable=SC2054 # the commas are for the JVM
    local sets=(none time utctime,level uptime,tags timemillis,pid uptimemillis,tid timenanos
        time,utctime,uptime,timemillis,uptimemillis,timenanos,uptimenanos,hostname,pid,tid,level,tags)
    local options=()
    for set in "${sets[@]}"; do options+=("-Xlog:gc*,safepoint:$TMP/$set:$set"); done
    "$JDK17/bin/java" -XX:+UseG1GC "${options[@]}" "${CHURN[@]}" 1
    for set in "${sets[@]}"; do
        read_log "$TMP/$set"
        assert_matches_log "$TMP/time"
    done
}

@test "rotated files are read in order, without those of an earlier JVM" {
    for decorators in uptime time; do
        rm -f "$LOG"*
        "$JDK17/bin/java" -XX:+UseSerialGC "-Xlog:gc*,safepoint:$LOG:$decorators:filecount=90" "${CHURN[@]}" 1
        "$JDK17/bin/java" -XX:+UseG1GC "-Xlog:gc*,safepoint:$TMP/whole:$decorators:filecount=0" \
            "-Xlog:gc*,safepoint:$LOG:$decorators:filecount=90,filesize=2k" "${CHURN[@]}" 3
        [ -e "$LOG.03" ]
        read_log "$LOG"
        assert_matches_log "$TMP/whole"
    done
}

@test "a circle of rotated files starts at the oldest" {
    pause_line 4 >"$LOG.0"
    pause_line 2 >"$LOG.1"
    pause_line 3 >"$LOG.2"
    pause_line 5 >"$LOG"
    read_log "$LOG"
    assert_json "$OUT" 'of("op") | map(.context) | equals([2, 3, 4, 5])'
    read_log "$LOG" --gc-log "$LOG.0" --gc-log "$LOG.1" --gc-log "$LOG.2"
    assert_json "$OUT" 'of("op") | map(.context) | equals([2, 3, 4, 5])'
}

@test "files that logrotate numbered are read from the highest down" {
    for age in 1 2 3; do pause_line $((5 - age)) >"$LOG.$age"; done
    pause_line 5 >"$LOG"
    read_log "$LOG"
    assert_json "$OUT" 'of("op") | map(.context) | equals([2, 3, 4, 5])'
}

@test "other line ends and blanks, a byte order mark, gzip and a pipe change nothing" {
    for file in "$UNIFIED" "$OPENJ9"; do
        read_log "$file"
        cp "$OUT" "$TMP/clean"
        { printf '\xef\xbb\xbf'; sed 's/$/\r/' "$file"; } >"$TMP/windows"
        gzip <"$file" >"$TMP/packed"
        sed 's/ /\xc2\xa0/g' "$file" | tr '\n' '\r' >"$TMP/pasted"
        for variant in "$TMP/windows" "$TMP/packed" "$TMP/pasted" <(cat "$file") -; do
            read_log "$variant" <"$file"
            diff "$TMP/clean" "$OUT"
        done
    done
}

@test "a growing log is followed through a cut line, rotation and truncation" {
    pause_line 1 >"$LOG"
    start_tracer gc -f json --gc-log "$LOG" -d 1h
    pause_line 2 | head -c 63 >>"$LOG"
    wait_until has_ops 1
    pause_line 2 | tail -c +64 >>"$LOG"
    wait_until has_ops 2
    kill -STOP "$TRACER"
    pause_line 3 >>"$LOG"
    mv "$LOG" "$LOG.0"
    pause_line 4 >"$LOG.1"
    pause_line 5 >"$LOG"
    kill -CONT "$TRACER"
    wait_until has_ops 5
    kill -STOP "$TRACER"
    { pause_line 6; pause_line 7; } >"$LOG"
    kill -CONT "$TRACER"
    wait_until has_ops 7
    stop_tracer
    assert_json "$OUT" 'well_formed, (of("op") | map(.dur_ns / 1e6) | equals([range(1.5; 8)]))'
}

@test "OpenJ9's local times are in the zone that is given" {
    for zone in UTC:10 +02:00:08 -0500:15 Europe/Paris:08 local:01; do
        TZ=Asia/Tokyo read_log "$OPENJ9" --time-zone "${zone%:*}"
        assert_json "$OUT" "of(\"op\")[0].ts / 1e9 | floor | todate | equals(\"2024-05-01T${zone##*:}:00:01Z\")"
    done
    assert_refused 2 "no time zone 'Mars/Base'" gc --gc-log "$OPENJ9" --time-zone Mars/Base
}

@test "text has a row for each operation and a summary; CSV has the same fields as JSON" {
    run -0 "$TIDEMARK" gc --gc-log "$UNIFIED"
    [[ ${lines[1]} =~ ^\ +1\.257000\ pause\ +6\.75ms\ +-\ +24M\ +9M\ +0\ Pause\ Young ]]
    [[ $output == *"Concurrent Mark Cycle, ended: Aborted"* ]]
    [[ ${lines[-1]} == "2 safepoints stopped the program for 8.09ms in "* ]]
    run -0 "$TIDEMARK" gc --gc-log "$UNIFIED" -f csv --min-duration 20ms
    read_log "$UNIFIED"
    [ "${lines[0]}" = "$(query "$OUT" 'of("op")[0] | keys_unsorted | join(",")'),what,count" ]
    [ "${#lines[@]}" = 3 ]
    read_log "$UNIFIED" --summary
    assert_json "$OUT" '(of("op") | equals([])), (of("summary") | total(.count) | equals(8))'
}

@test "a file that is no GC log is refused by name" {
    : >"$TMP/empty"
    echo '1.234: [GC (Allocation Failure)  1024K->512K(4096K), 0.0012 secs]' >"$TMP/old"
    echo '[2024-05-01T10:00:00.000+0000][info][server] listening' >"$TMP/other"
    assert_refused 1 "$TMP/other is not a GC log" gc --gc-log "$TMP/other"
    assert_refused 1 "/dev/zero is not a GC log" gc --gc-log /dev/zero
    assert_refused 1 "$WORKLOADS/spans is not a GC log" gc --gc-log "$WORKLOADS/spans"
    assert_refused 1 "$TMP/empty is empty" gc --gc-log "$TMP/empty"
    assert_refused 1 "$TMP/old is a GC log of JDK 8" gc --gc-log "$TMP/old"
    assert_refused 1 "$TMP/missing: No such file" gc --gc-log "$TMP/missing"
    assert_refused 1 "$TMP: Is a directory" gc --gc-log "$TMP"
    assert_refused 1 "$TMP/other is not a GC log" gc --gc-log "$TMP/other" -- touch "$TMP/ran"
    [ ! -e "$TMP/ran" ]
    assert_refused 2 "is the GC log being read" gc --gc-log "$TMP/old" -o "$TMP/old"
}

@test "memory does not grow with the log" {
    is_sanitized && skip "the sanitizer reserves more address space than the limit"
    for file in "$UNIFIED" "$OPENJ9"; do
        read_log "$file"
        local each copies=$((100000000 / $(wc -c <"$file")))
        each=$(query "$OUT" 'of("op") | length')
        yes "$(<"$file")" | head -n $((copies * $(wc -l <"$file"))) | (
            ulimit -d 8192
            read_log - --summary
        )
        assert_json "$OUT" "of(\"summary\") | total(.count) | equals($copies * $each)"
    done
}
