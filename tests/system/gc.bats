#!/usr/bin/env bats
# Operations of live JVMs. The truth is each JVM's own log.

load helpers
load gc

JAVA=$JDK17/bin/java
FULL_LOG="-Xlog:gc*,safepoint:$LOG"

trace() {
    "$TIDEMARK" "$1" -f json -o "$OUT" "${@:2}" 2>"$ERR"
}

# A JVM that starts while it is traced may have a first safepoint before the probes are on it.
assert_safepoints_accounted() {
    assert_json "$OUT" "well_formed, ($(logged_safepoints "$LOG") as \$logged
        | (of(\"lost\") | map(select(.what == \"operations\")) | total(.count)) as \$missed
        | $SAFEPOINTS | equals(\$logged[\$missed:]), length > 0)"
}

# altered_jdk OBJCOPY_OPTION...: makes $TMP/jdk, a JDK 17 whose libjvm.so has been through objcopy.
altered_jdk() {
    mkdir -p "$TMP/jdk/bin" "$TMP/jdk/lib/server"
    cp "$JAVA" "$TMP/jdk/bin"
    for file in "$JDK17"/lib/*; do
        [ "${file##*/}" = server ] || ln -s "$file" "$TMP/jdk/lib"
    done
    cp --remove-destination "$JDK17/lib/libjli.so" "$TMP/jdk/lib"
    objcopy "$@" "$JDK17/lib/server/libjvm.so" "$TMP/jdk/lib/server/libjvm.so"
}

@test "safepoints are those of the log, to the nanosecond, under each collector of each JDK" {
    for jdk in "$JDK17" "${OTHER_JDKS[@]}"; do
        for collector in G1 Parallel Shenandoah Z; do
            trace gc -- "$jdk/bin/java" "-XX:+Use${collector}GC" "$FULL_LOG" "${CHURN[@]}" 1
            assert_json "$OUT" "well_formed, ($SAFEPOINTS | equals($(logged_safepoints "$LOG"))),
                (of(\"op\") | any(.kind == \"gc\" and (.name | test(\"G1|PS|Shenandoah|ZGC\"))))"
        done
    done
}

@test "a running JVM's collections have its heap sizes and its workers' CPU time" {
    start_waiting "$JAVA" -XX:+UseParallelGC "$FULL_LOG" "${CHURN[@]}" 2 wait
    start_tracer gc -f json -p "$PID"
    go
    wait_tracer
    local heaps
    heaps=$(sed -nE 's/.* Pause .* ([0-9]+)M->([0-9]+)M.*/[\1,\2]/p' "$LOG" | jq -sc .)
    assert_json "$OUT" "of(\"op\") | map(select(.kind == \"gc\"))
        | (map([.heap_before, .heap_after] | map(. / 1048576 | floor)) | equals($heaps)),
          (.[] | (.pid | equals($PID)), (.workers | between(1; 2)),
                 (.dur_ns as \$dur | .run_ns | between(1; 3 * \$dur)),
                 (.run_ns + .stolen_ns + .wait_ns + .blocked_ns > .dur_ns / 2))"
}

@test "a JDK with only probes, or only a few symbols, still gives each safepoint" {
    for options in --strip-all "-R .note.stapsdt -N _ZN12VM_Operation6_namesE"; do
        rm -rf "$TMP/jdk"
        # shellcheck disable=SC2086 # several options
        altered_jdk $options
        trace gc -- "$TMP/jdk/bin/java" -XX:+UseSerialGC "$FULL_LOG" "${CHURN[@]}" 1
        assert_json "$OUT" "$(logged_safepoints "$LOG") as \$logged | $SAFEPOINTS
            | (length | equals(\$logged | length)),
              ([., \$logged] | transpose
               | (.[] | .[1][0] as \$name | .[0][0] | IN(\"Safepoint\", \$name)),
                 any(.[1][1] as \$ns | .[0][1] | near(\$ns; 0.05; 1e5) == true))"
    done
}

@test "a JDK with neither is said to be so, and its log stands in" {
    altered_jdk --strip-all -R .note.stapsdt
    trace gc --gc-log "$LOG" -- "$TMP/jdk/bin/java" -XX:+UseG1GC "$FULL_LOG:time,tags" "${CHURN[@]}" 1
    grep -q "neither HotSpot's probes nor its symbols" "$ERR"
    assert_matches_log "$LOG"
}

@test "a JVM that starts later, in namespaces of its own, is found" {
    mkdir "$TMP/inside"
    # shellcheck disable=SC2016 # for the inner shell
    trace gc -- unshare --pid --fork --mount-proc sh -c 'mount --bind "$1" "$2" && shift 2 && exec "$@"' - \
        "$JDK17" "$TMP/inside" "$TMP/inside/bin/java" -XX:+UseG1GC "$FULL_LOG" "${CHURN[@]}" 3
    assert_safepoints_accounted
}

@test "with no filter, gc follows every JVM in its pid namespace" {
    # shellcheck disable=SC2016 # for the inner shell
    unshare --pid --fork --mount-proc bash -c '"$1" gc -f json >"$2" &
        until [ -s "$2" ]; do kill -0 $! && sleep 0.02 || exit; done
        "${@:3}" && kill $! && wait $!' - "$TIDEMARK" "$OUT" "$JAVA" -XX:+UseG1GC "$FULL_LOG" "${CHURN[@]}" 3
    assert_safepoints_accounted
}

@test "a JVM under another name is found" {
    altered_jdk
    mv "$TMP/jdk/bin/java" "$TMP/jdk/bin/service"
    trace gc -- "$TMP/jdk/bin/service" -XX:+UseG1GC "$FULL_LOG" "${CHURN[@]}" 3
    assert_safepoints_accounted
}

@test "a JVM that is not selected is not touched" {
    start_waiting "$JAVA" "${CHURN[@]}" 1 wait
    local bystander=$PID
    start_waiting "$JAVA" "${CHURN[@]}" 1 wait
    start_tracer gc -f json -p "$PID"
    # A probe makes a private copy of its page of code.
    copied_code() { awk '/^[0-9a-f]+-/ {code = /r-xp.*libjvm/} code && /^Anonymous/ {print $2}' "/proc/$1/smaps"; }
    (($(copied_code "$PID") > 0 && $(copied_code "$bystander") == 0))
    stop_tracer
}

@test "a log adds its phases to a live run, and no pause comes twice" {
    for setting in G1:uptime,tags G1:time Parallel:uptime Shenandoah:time,level Z:uptimenanos; do
        trace gc --gc-log "$LOG" -- "$JAVA" "-XX:+Use${setting%:*}GC" "$FULL_LOG:${setting#*:}" "${CHURN[@]}" 2
        assert_matches_log "$LOG"
        assert_json "$OUT" 'of("op") | map(.pid) | unique | (length | equals(1)), .[0] != null'
    done
}

@test "a log that rotates while it is followed is read once" {
    trace gc --gc-log "$LOG" -- "$JAVA" -XX:+UseG1GC "$FULL_LOG:uptime:filecount=90,filesize=4k" \
        "-Xlog:gc*,safepoint:$TMP/whole" "${CHURN[@]}" 3
    assert_matches_log "$TMP/whole"
}

@test "no pause comes twice from a log that has no safepoints" {
    for collector in G1 Parallel; do
        trace gc --gc-log "$LOG" -- "$JAVA" "-XX:+Use${collector}GC" "-Xlog:gc:$LOG" "${CHURN[@]}" 4
        assert_json "$OUT" "$PAUSES | sort | equals($(logged_phases Pause "$LOG") | sort)"
    done
}

@test "a recording has the operations, and takes a log afterwards, even a copy without dates" {
    "$TIDEMARK" record -o "$TMP/run.tmk" -- "$JAVA" -XX:+UseG1GC "$FULL_LOG:time" \
        "-Xlog:gc*,safepoint:$TMP/copy.log" "${CHURN[@]}" 2
    for command in gc trace; do
        trace "$command" -r "$TMP/run.tmk"
        assert_json "$OUT" "($SAFEPOINTS | equals($(logged_safepoints "$LOG"))), (of(\"op\")[].verdict != null)"
    done
    trace gc -r "$TMP/run.tmk" --gc-log "$LOG"
    assert_matches_log "$LOG"
    touch -d yesterday "$TMP/copy.log"
    trace gc -r "$TMP/run.tmk" --gc-log "$TMP/copy.log"
    assert_json "$OUT" "($SAFEPOINTS | equals($(logged_safepoints "$LOG"))),
        ($PAUSES | length | equals($(logged_phases Pause "$LOG") | length)),
        ($PHASES | sort | equals($(logged_phases Concurrent "$LOG") | sort))"
    trace gc -r "$TMP/run.tmk" --gc-log "$BATS_TEST_DIRNAME/../fuzz/seeds/openj9/mixed.xml"
    grep -q 'nothing in .* falls within the trace.*--time-zone' "$ERR"
}

@test "under a CPU quota, the long pauses are throttled ones" {
    make_cgroup cpu
    start_waiting "$JAVA" -XX:+UseParallelGC "$FULL_LOG" "${CHURN[@]}" 1 wait
    move_to_cgroup "$CGROUP" "$PID"
    start_tracer gc -f json -p "$PID"
    set_quota "$CGROUP" 3000 100000
    go
    wait_tracer
    assert_json "$OUT" "def collections: map(select(.[0] != \"Cleanup\"));
        ($SAFEPOINTS | collections | equals($(logged_safepoints "$LOG") | collections)),
        (of(\"op\") | map(select(.kind == \"safepoint\"))
         | (max_by(.throttled_ns).verdict | equals(\"throttled\")), total(.throttled_ns) > total(.dur_ns) / 3)"
}

@test "beside busy threads on its one CPU, the pauses are starved" {
    start_workload actors a:cpu=0,spin b:cpu=0,spin c:cpu=0,spin
    trace gc -- taskset -c 0 "$JAVA" -XX:+UseSerialGC "${CHURN[@]}" 1
    assert_json "$OUT" 'of("op") | max_by(.wait_ns) | .dur_ns as $dur
        | (.verdict | equals("no-cpu")), (.workers | equals(1)), (.throttled_ns | equals(0)),
          (.run_ns + .stolen_ns + .wait_ns + .blocked_ns | between($dur / 2; $dur))'
}
