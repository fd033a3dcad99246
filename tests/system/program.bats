#!/usr/bin/env bats
# -- PROGRAM

load stat

# bats test_tags=guest
@test "a program and its descendants are followed from the start, and its status is passed on" {
    run -7 run_stat -- sh -c '"$0" worker:work=50,quit >"$1"; exit 7' "$WORKLOADS/actors" "$TMP/workload.1"
    expect '(of("thread") | map(.comm) | sort | equals(["actors", "sh", "worker"])),
        (thread("worker").run_ns >= 5e7), (last.reason | equals("target-exit"))'
}

@test "a program's run time is what it read from the kernel itself" {
    run_stat -- bash -c 'for ((i = 0; i < 100000; i++)); do :; done; sleep 0.01
        read -r run _ </proc/$$/schedstat; echo "$run" >"$0"' "$TMP/run"
    expect "of(\"thread\")[] | select(.comm == \"bash\").run_ns | near($(<"$TMP/run"); 0.02; 3e6)"
    expect 'names | equals(["bash", "sleep"])'
}

@test "a program's output stays out of a pipe of JSON, and is left alone beside text or a file" {
    run_stat -- echo hello
    expect 'names | equals(["echo"])'
    grep -qx hello "$ERR"
    "$TIDEMARK" stat -- echo hello >"$OUT"
    grep -qx hello "$OUT"
    [ "$(echo hello | "$TIDEMARK" stat -o "$TMP/file.json" -- cat)" = hello ]
}

@test "a program inherits no descriptors, blocked signals or ignored signals" {
    # Signals above 31 are left out: glibc keeps two of them for itself.
    local show='ls /proc/$$/fd; for mask in $(sed -nE "s/^Sig(Blk|Ign)://p" /proc/self/status); do
        echo $((0x$mask & 0x7fffffff)); done'
    [ "$("$TIDEMARK" stat -o "$OUT" -- sh -c "$show")" = "$(sh -c "$show")" ]
}

@test "a program keeps the limit on open files that tidemark was given" {
    [ "$(ulimit -Sn 200 && "$TIDEMARK" stat -o "$OUT" -- sh -c 'ulimit -Sn')" = 200 ]
}

@test "a program that a signal ends gives the shell's status for it" {
    run -137 run_stat -- sh -c 'kill -KILL $$'
    expect 'names | equals(["sh"])'
}

@test "a program that cannot be started is named" {
    run ! run_stat -- "$TMP/missing"
    grep -q missing "$ERR"
    [ "$(wc -l <"$ERR")" = 1 ]
}

@test "--run-as starts the program with that user's ids and groups" {
    [ "$("$TIDEMARK" stat -o "$OUT" --run-as nobody -- id)" = "$(id nobody)" ]
}
