#!/usr/bin/env bats
# Java frames, on JDK 17 and each of $TIDEMARK_JDKS. The truth is the JVM's own walk of its stacks.
# shellcheck disable=SC2016 # jq's variables

load helpers

CHAINS=(mixed jni deoptimised handles deep)
FLAGS=@$BATS_TEST_DIRNAME/../workloads/java/chains.flags
JDK17=$(echo /usr/lib/jvm/java-17-openjdk-*)

setup() {
    [ "$(uname -m)" = x86_64 ] || skip "Java frames are read on x86-64 only"
    ! in_guest || skip "a guest has no JDK"
}

# on_each_jdk FUNCTION: calls it with $JDK set.
on_each_jdk() {
    local jdks
    IFS=: read -ra jdks <<<"$JDK17${TIDEMARK_JDKS:+:$TIDEMARK_JDKS}"
    for JDK in "${jdks[@]}"; do
        echo "on $JDK"
        "$1"
        cleanup
    done
}

java_command() {
    JAVA=("$JDK/bin/java" -XX:-UsePerfData "-Djava.library.path=$WORKLOADS/java"
        -cp "$WORKLOADS/java:$WORKLOADS/java/*")
}

# start_java ARG...: starts a JVM as $PID, and waits for "ready" in $TMP/java.
start_java() {
    java_command
    spawn "${JAVA[@]}" "$@" >"$TMP/java"
    await_line "$PID" "$TMP/java" ready
}

# assert_stacks FILTER [JQ_OPTION...]: of $OUT, with java.jq, and what the JVM printed as $truth.
assert_stacks() {
    grep '^{"chain' "$TMP/java" >"$TMP/truth" || true
    assert_json "$OUT" "include \"java\"; $1" --slurpfile truth "$TMP/truth" "${@:2}"
}

# has_run THREAD NS: whether the threads of that name in $PID have run so long since first asked.
has_run() {
    local ns
    ns=$(grep -slx "$1" /proc/"$PID"/task/*/comm | sed 's/comm$/schedstat/' |
        xargs awk '{ns += $1} END {printf "%.0f", ns}')
    ((ns - ${RAN_BEFORE:=$ns} >= $2))
}

# profile_until_run THREAD NS ARG...
profile_until_run() {
    RAN_BEFORE=
    start_tracer "${@:3}" -f json -p "$PID"
    wait_until has_run "$1" "$2"
    stop_tracer
}

# Each chain was seen, and nearly always whole. No stack has a caller that the JVM does not see.
assert_chains() {
    assert_stacks '. as $all | $truth[] | (.frames | callers_of_hold) as $want | .chain as $chain
        | $all | stacks_of($chain)
        | (share_whole | between(0.9; 1)),
          (map(.frames | java_frames | callers_of_hold | values) | unique | equals([$want]))'
}

chains_on_cpu() {
    start_java "$FLAGS" workloads.Chains spin "${CHAINS[@]}"
    profile_until_run deep 150000000 profile -F 499
    assert_chains
    assert_stacks 'stacks_of("mixed") | max_by(.samples).frames | java_frames
        | map(select(.name | test("Chains\\.(compiled|inlined|interpreted)"))
            | [(.name | ltrimstr("workloads.Chains.")), .kind, .file])
        | equals([["compiledInner", "jit"], ["interpretedMiddle", "interpreted"],
                  ["inlinedSecond", "inlined"], ["inlinedFirst", "inlined"],
                  ["compiledOuter", "jit"], ["interpretedDriver", "interpreted"]]
                 | map(. + ["Chains.java"]))'
    assert_stacks 'stacks_of("jni") | max_by(.samples).frames | names
        | map(select(test("calledBack|throughNative")))
        | equals(["workloads.Chains.calledBack", "Java_workloads_Chains_throughNative",
                  "workloads.Chains.throughNative"])'
    assert_stacks 'stacks_of("deoptimised") | max_by(.samples).frames
        | map(select(.name | test("Discard")).kind) | equals(["inlined", "jit"])'
}

@test "cpu mode has the JVM's own frames and lines: inlined, interpreted, JNI, deoptimised, deep" {
    on_each_jdk chains_on_cpu
}

chains_asleep() {
    start_java "$FLAGS" workloads.Chains sleep "${CHAINS[@]}"
    for mode in off-cpu wall; do
        "$TIDEMARK" profile --mode "$mode" -d 300ms -f json -p "$PID" >"$OUT"
        assert_chains
        # The main thread has been asleep since before the trace.
        assert_stacks 'stacks_of("java") | any(.frames | names | index("workloads.Chains.main"))'
    done
}

@test "off-cpu and wall modes have them too, under kernel and native frames" {
    on_each_jdk chains_asleep
}

stalls() {
    start_java "$FLAGS" workloads.Chains spin mixed jni
    taskset -acp "$(awk '/^Cpus_allowed_list/ {print $2 + 0}' /proc/self/status)" "$PID" >/dev/null
    profile_until_run mixed 50000000 why --stacks --limit 200
    assert_stacks '. as $all | $truth[] | (.frames | callers_of_hold) as $want | .chain as $chain
        | [$all | of("stall")[] | select(.comm == $chain) | .frames // [] | java_frames
           | callers_of_hold | values] | unique | equals([$want])'
}

@test "why says in which Java code a thread stalled" {
    on_each_jdk stalls
}

between_methods() {
    start_java "$FLAGS" workloads.Calls
    profile_until_run calls 600000000 profile -F 4999
    assert_stacks '{
            compiledVirtual: "compiledTask", compiledTask: "compiledDispatch",
            "lambda$static$0": "compiledTask", compiledDispatch: "compiledRound",
            interpretedCallee: "compiledRound", compiledIntrinsics: "compiledRound",
            compiledStore: "compiledRound", compiledFromInterpreter: "interpretedCallee",
            interpretedLeaf: "interpretedCallee", compiledRound: "interpretedLoop",
            interpretedLoop: "run"
        } as $caller
        | stacks_of("calls")
        | (share_whole | between(0.99; 1)),
          (share(.frames[0].module == "[jvm]") | between(0.02; 1)),
          ([.[].frames | java_frames | names | map(sub(".*\\."; ""))
            | range(length - 1) as $at | .[$at:$at + 2]
            | select($caller[.[0]] and $caller[.[0]] != .[1])] | unique | equals([]))'
}

@test "no caller is skipped or invented in prologues, epilogues, adapters and stubs" {
    on_each_jdk between_methods
}

generations() {
    start_java "$FLAGS" workloads.Generations 120
    start_tracer profile -F 999 -f json -p "$PID"
    wait_until awk -v seen="$(wc -l <"$TMP/java")" 'END {exit NR < seen + 7}' "$TMP/java"
    stop_tracer
    # A sample that waits for longer than its class lives on can get a later name, never an earlier.
    assert_stacks '[of("stack")[] | .comm as $thread | select($thread | test("^G[0-9]{4}"))
            | .frames[].name | capture("\\$(?<class>G[0-9]+)") | {$thread, class}] | unique
        | (map(select(.class < .thread)) | equals([])),
          (map(select(.class == .thread)) | length | between(3; 10000))'
}

@test "code and metadata that take the place of an unloaded class get their own names" {
    on_each_jdk generations
}

lucene() {
    java_command
    "$TIDEMARK" profile -F 499 -f json -o "$OUT" -- "${JAVA[@]}" workloads.Lucene rounds=2 idle=500 \
        >"$TMP/java"
    assert_stacks 'stacks_of("lucene")
        | (share_whole | between(0.98; 1)),
          ([.[].frames | java_frames[] | select(.name | startswith("org.apache.lucene.")).kind]
           | unique | equals(["inlined", "interpreted", "jit"]))'
}

@test "98% of Lucene's samples reach the thread's entry, in a JVM that tidemark starts" {
    on_each_jdk lucene
}

@test "the text report names each frame's kind as Lucene's does" {
    JDK=$JDK17
    start_java "$FLAGS" workloads.Chains sleep mixed
    "$TIDEMARK" profile --mode wall -d 200ms --stacksize 60 --count 100 -p "$PID" >"$OUT"
    grep -qF 'at workloads.Chains#inlinedFirst() [Inlined code]' "$OUT"
    grep -qF 'at workloads.Chains#compiledOuter() [JIT compiled code]' "$OUT"
    grep -qF 'at workloads.Chains#interpretedDriver() [Interpreted code]' "$OUT"
}

virtual_thread() {
    grep -q '^JAVA_VERSION="17' "$JDK/release" && return
    start_java "$FLAGS" -Djdk.virtualThreadScheduler.parallelism=1 workloads.Chains spin virtual
    profile_until_run 'ForkJoinPool-1-' 100000000 profile -F 499
    assert_stacks '($truth[0].frames | callers_of_hold) as $want | stacks_of("ForkJoinPool-1-")
        | (share_whole | between(0.9; 1)),
          (max_by(.samples).frames | callers_of_hold
           | (names | index("[virtual thread'\''s frames in the heap]") | between(1; 20)),
             (first | equals($want[0])))'
}

@test "a virtual thread has its frames on the stack, a mark for the rest, and its carrier's" {
    [ -n "${TIDEMARK_JDKS:-}" ] || skip "needs JDK 21 or later in TIDEMARK_JDKS"
    on_each_jdk virtual_thread
}

@test "an unknown JDK gives one warning, and native frames" {
    JDK=$TMP/jdk
    cp -rs "$JDK17" "$JDK"
    cp --remove-destination "$JDK17/bin/java" "$JDK/bin"
    rm "$JDK/lib/server/libjvm.so"
    LC_ALL=C sed 's/_scopes_pcs_offset/_scopes_new_offset/g' "$JDK17/lib/server/libjvm.so" \
        >"$JDK/lib/server/libjvm.so"
    start_java "$FLAGS" workloads.Chains sleep mixed
    "$TIDEMARK" profile --mode wall -d 300ms -f json -p "$PID" >"$OUT" 2>"$ERR"
    [ "$(grep -c "process $PID gets no Java frames.*_scopes_pcs_offset" "$ERR")" = 1 ]
    assert_stacks '(of("stack") | map(.frames | java_frames) | add | equals([])),
        (stacks_of("mixed") | any(.frames | names | index("Unsafe_Park")))'
}
