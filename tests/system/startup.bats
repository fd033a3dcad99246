#!/usr/bin/env bats
# Usage, privileges, `check`, and what is left behind.

load stat

@test "wrong usage gives one line that names the cause, and status 2" {
    assert_refused 2 no-such-flag stat --no-such-flag
    assert_refused 2 '--exclude-pid, --exclude-tid or --exclude-comm' stat --exclude=5
    assert_refused 2 'nothing follows' stat -d 1 --
    assert_refused 2 frobnicate frobnicate
    assert_refused 2 pid stat -p
    assert_refused 2 empty stat -p ''
    assert_refused 2 redis stat -p redis
    assert_refused 2 -5 stat -p -5
    assert_refused 2 99999999999999999999 stat -t 99999999999999999999
    assert_refused 2 soon stat -d soon
    assert_refused 2 -1s stat -i -1s
    assert_refused 2 'yaml.*json' stat -f yaml
    assert_refused 2 'planet.*thread' stat --by planet
    assert_refused 2 colour stat --sort colour
    assert_refused 2 many stat --limit many
    assert_refused 2 sundial stat --clock sundial
    assert_refused 2 no-such-event stat -e no-such-event
    assert_refused 2 no-such-user stat -u no-such-user
    assert_refused 2 run-as stat --run-as nobody
    [ ! -s "$OUT" ]
}

@test "an output file that cannot be made is refused" {
    assert_refused 1 missing/file stat -d 0.1 -o "$TMP/missing/file"
}

@test "--version names it, and every command has help with examples" {
    [[ $("$TIDEMARK" --version) =~ ^tidemark\ [0-9]+\.[0-9]+ ]]
    local commands
    commands=$("$TIDEMARK" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p')
    [[ $commands == *stat*check* ]]
    for command in $commands; do
        "$TIDEMARK" "$command" --help | grep -A 20 Examples | grep -q tidemark
    done
}

@test "stat is the default command" {
    "$TIDEMARK" -p $$ -d 0.1 -f json >"$OUT"
    expect "(tids | equals([$$])), (first | [.schema, .clock, .kernel, .cpus]
        | equals([1, \"monotonic\", \"$(uname -r)\", $(getconf _NPROCESSORS_ONLN)]))"
}

# bats test_tags=guest
@test "check passes on this kernel, in text and in JSON" {
    "$TIDEMARK" check >"$OUT"
    grep -qi btf "$OUT"
    "$TIDEMARK" check -f json >"$OUT"
    assert_json "$OUT" 'length > 0, all(has("type") and has("ts"))'
}

# wrap COMMAND...: from now on, tidemark runs under it. The descriptor spares other users the path.
wrap() {
    printf '#!/bin/bash\nexec %s /proc/self/fd/9 "$@" 9<%q\n' "${*@Q}" "$TIDEMARK" >"$TMP/wrapped"
    chmod +x "$TMP/wrapped"
    TIDEMARK=$TMP/wrapped
}

AS_NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# bats test_tags=guest
@test "an ordinary user is told what privilege is needed" {
    wrap "${AS_NOBODY[@]}"
    assert_refused 1 'sudo|CAP_BPF' stat -d 0.1
    run -1 "$TIDEMARK" check
    [[ $output =~ sudo|CAP_BPF ]]
}

# bats test_tags=guest
@test "CAP_BPF and CAP_PERFMON are enough" {
    start_actors napper:loop,sleep=1,repeat
    # LeakSanitizer needs to trace its own process, which gaining capabilities forbids.
    wrap env ASAN_OPTIONS=detect_leaks=0 "${AS_NOBODY[@]}" --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon
    run_stat -p "$PID" -d 0.2
    expect 'thread("napper").voluntary > 0'
}

@test "a kernel without BTF is told so in one line" {
    wrap unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' -
    assert_refused 1 BTF stat -d 0.1
    run -1 "$TIDEMARK" check
    [[ $output == *BTF* ]]
}

is_unloaded() {
    ! bpftool "$1" show id "$2" &>/dev/null
}

@test "nothing stays loaded after SIGKILL" {
    start_stat -p $$ -e page-faults
    local objects kind id
    objects=$(sed -nE 's/^(prog|map|link)_id:\s*/\1 /p' "/proc/$TRACER"/fdinfo/* | sort -u)
    [[ $objects == *link*map*prog* ]]
    while read -r kind id; do
        run ! is_unloaded "$kind" "$id"
    done <<<"$objects"
    kill -KILL "$TRACER"
    while read -r kind id; do
        wait_until is_unloaded "$kind" "$id"
    done <<<"$objects"
}
