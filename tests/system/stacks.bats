#!/usr/bin/env bats
# Stacks on the CPU, against call chains that the workloads' source fixes.

load stacks

# bats test_tags=guest
@test "stacks: a chain through qsort is whole without frame pointers" {
    profile_of "$SCENES" qsort 400
    assert_stacks 'through("spin")
        | all_whole("^_start;.*;main;sort_numbers;(qsort|msort|libc\\.so)[^;]*(;(qsort|msort|libc\\.so)[^;]*)*;compare_slowly;spin")'
}

@test "stacks: samples add up to the CPU time that the workload spent" {
    local start=${EPOCHREALTIME/./}
    profile_of "$SCENES" spin 400
    # Time that the hypervisor takes is sampled too, or skips samples.
    assert_stacks 'through("spin") | total(.ns) | between(100e6; $most * 1000)' \
        --argjson most $((${EPOCHREALTIME/./} - start))
}

@test "stacks: 1,200 frames in 250 KB are whole, in the first thread and in another" {
    RATE=199
    profile_of "$SCENES" deep 300 1200
    assert_stacks 'through("spin") | all_whole("^_start;.*;main;go_deep(;descend){1200};spin")'
    profile_of "$SCENES" thread 300 1200
    assert_stacks 'through("spin") | all_whole(";start_deep;go_deep(;descend){1200};spin")'
}

@test "stacks: one that is deeper than the copy says that it is cut" {
    RATE=199
    profile_of "$SCENES" deep 300 2000
    assert_stacks 'through("spin") | all_pass(.cut and (chain | test("^(descend;){1250,}spin")))'
}

@test "stacks: signal frames, the vDSO, the PLT and untouched pages are crossed" {
    profile_of "$SCENES" signal 150
    assert_stacks 'through("spin") | all_whole(";main;take_signal;.*;__restore_rt;on_signal;spin")'
    profile_of "$SCENES" vdso 150
    assert_stacks 'through("read_clock") | map(select(any(.frames[]; .module == "[vdso]")))
        | all_whole(";main;read_clock;")'
    profile_of "$SCENES" holes 150
    assert_stacks 'through("spin") | all_whole(";main;leave_pages_untouched;spin")'
    profile_of "$SCENES" plt 150
    assert_stacks 'through("call_library") | all_whole(";main;call_library")'
}

@test "stacks: the kernel's frames are joined to the user's" {
    profile_of "$SCENES" kernel 200
    assert_stacks 'through("read_zero") | all_whole(";main;enter_kernel;read"),
        all_pass(.frames | map(.kind == "kernel") | . == (sort | reverse))'
}

@test "stacks: frame pointers serve where there are no tables" {
    profile_of "$SCENERY/linked" deep 200 20
    assert_stacks 'through("spin") | map(select(.cut | not))
        | all_whole("^_start;.*;main;go_deep(;descend){20};spin")'
}

@test "stacks: with neither tables nor frame pointers, no caller is invented" {
    profile_of "$SCENERY/bare" qsort 200
    assert_stacks 'through("spin") | all_pass(.cut and (chain | test("^(compare_slowly;)?spin")))'
}

@test "stacks: a coroutine's ends at its own first frame" {
    profile_of "$SCENES" coroutine 150
    assert_stacks 'through("spin") | all_pass(chain | test("^[^;]*;in_coroutine;spin"))'
}

@test "stacks: a stripped Go program has names, and its frameless leaf the right caller" {
    GODEBUG=asyncpreemptoff=1 profile_of "$SCENERY/goroutine"
    assert_stacks 'stacks | map(select(user_frames[0].name == "main.leaf"))
        | all_whole("^runtime.goexit;main.main.func1;main.middle;main.leaf$")'
}

@test "stacks: a handler on a sigaltstack is joined to what it interrupted" {
    profile_of "$SCENES" aside 150
    assert_stacks 'through("spin") | all_whole(";main;take_signal_aside;.*;on_signal;spin")'
}

@test "stacks: Go's system stack is joined to the goroutine that it works for" {
    profile_of "$SCENERY/goroutine" survey
    assert_stacks 'through("runtime.readmemstats_m")
        | all_whole(";main.main;main.survey;runtime.ReadMemStats;runtime.systemstack;")'
}

@test "stacks: 99% of those of the distribution's python reach the entry point" {
    profile_of /usr/bin/python3 -c 'import json, re, time, zlib
while time.process_time() < 1:
    text = json.dumps([{"n": n} for n in range(2000)])
    json.loads(text), re.findall(r"\d+", text), zlib.compress(text.encode())'
    assert_stacks 'stacks | (map(select(.cut | not)) | samples) / samples | between(0.99; 1)'
}

@test "names: inlined frames have their kind, file and line" {
    local source=$BATS_TEST_DIRNAME/../workloads/scenes.c
    profile_of "$SCENES" inline 150
    assert_stacks 'through("spin") | all_pass([.frames[] | select(.name | test("inlined"))
        | [.name, .kind, (.file | endswith("scenes.c")), .line]]
        == [["inlined_inner", "inlined", true, $inner], ["hold_inlined", "native", true, $outer]])' \
        --argjson inner "$(grep -n 'line of inlined_inner' "$source" | cut -d: -f1)" \
        --argjson outer "$(grep -n 'line of hold_inlined' "$source" | cut -d: -f1)"
}

@test "names: code without a symbol gets its module and offset, and no neighbour's name" {
    objcopy --strip-debug --strip-symbol=compare_slowly "$SCENES" "$TMP/partly"
    profile_of "$TMP/partly" qsort 150
    assert_stacks 'through("spin") | all_whole(";partly\\+0x" + $offset + ";spin")' \
        --arg offset "$(nm "$SCENES" | sed -n 's/^0*\(.*\) t compare_slowly$/\1/p')"
}

@test "names: a debug file is found by debuglink, and one of another build is refused" {
    objcopy --only-keep-debug "$SCENES" "$TMP/lean.debug"
    objcopy --strip-all --add-gnu-debuglink="$TMP/lean.debug" "$SCENES" "$TMP/lean"
    profile_of "$TMP/lean" inline 150
    assert_stacks 'through("spin") | all_whole(";main;hold_inlined;inlined_inner;spin")'
    objcopy --only-keep-debug "$SCENERY/other" "$TMP/lean.debug"
    profile_of "$TMP/lean" inline 150
    assert_stacks '[stacks[].frames[] | select(.module == "lean") | .name | test("^lean\\+0x|@plt$")]
        | unique | equals([true])'
}

@test "names: a debug file is found by build id in the process's own mount namespace" {
    local id
    id=$(readelf -n "$SCENES" | awk '/Build ID/ {print $3}')
    mkdir -p "$TMP/debug/.build-id/${id:0:2}"
    objcopy --only-keep-debug "$SCENES" "$TMP/debug/.build-id/${id:0:2}/${id:2}.debug"
    objcopy --strip-all "$SCENES" "$TMP/lean"
    # It stays, because its mounts go with it.
    profile_of unshare --mount sh -c 'mount --bind "$0/debug" /usr/lib/debug &&
        "$0/lean" inline 300 && sleep 0.5' "$TMP"
    assert_stacks 'through("spin") | all_whole(";main;hold_inlined;inlined_inner;spin")'
}

@test "names: a file that claims a symbol table of 1 TB costs no memory" {
    local headers index
    cp "$SCENES" "$TMP/boastful"
    headers=$(readelf -h "$SCENES" | awk '/Start of section headers/ {print $5}')
    index=$(readelf -SW "$SCENES" | sed -n 's/^ *\[ *\([0-9]*\)\] \.symtab .*/\1/p')
    printf '\0\0\0\0\xff\0\0\0' |
        dd of="$TMP/boastful" bs=1 seek=$((headers + 64 * index + 32)) conv=notrunc status=none
    truncate -s 1100G "$TMP/boastful" || skip "this file system holds no sparse file of 1 TB"
    profile_of "$TMP/boastful" spin 150
    assert_stacks 'through("spin") | all_whole(";main;spin")'
}

@test "names: a line table of 33 million rows is passed over" {
    printf '\0\0\20\2' >"$TMP/lines"
    objcopy --dump-section .debug_line="$TMP/real" "$SCENES" "$TMP/wordy"
    tail -c +5 "$TMP/real" >>"$TMP/lines"
    head -c 33M /dev/zero | tr '\0' '\40' >>"$TMP/lines"
    objcopy --update-section .debug_line="$TMP/lines" "$TMP/wordy"
    profile_of "$TMP/wordy" inline 150
    assert_stacks 'through("spin") | all_whole(";main;hold_inlined;inlined_inner;spin"),
        all_pass(all(.frames[]; .module != "wordy" or .line == null))'
}

@test "names: they come from the file mapped in another mount namespace" {
    cp "$SCENES" "$TMP/program"
    profile_of unshare --mount sh -c 'mount --bind "$1" "$0" && exec "$0" spin 150' \
        "$TMP/program" "$SCENERY/other"
    assert_stacks '(through("other_spin") | all_whole(";main;other_spin")), (through("spin") | equals([]))'
}

@test "names: they come from a file that was deleted, and not from its successor" {
    cp "$SCENERY/other" "$TMP/program"
    spawn "$TMP/program" spin 600000
    wait_until grep -qx program "/proc/$PID/comm"
    rm "$TMP/program"
    cp "$SCENES" "$TMP/program"
    "$TIDEMARK" profile -F "$RATE" -d 0.5 -p "$PID" -f json >"$OUT"
    assert_stacks 'stacks | all_pass(any(.frames[]; .name == "other_spin" and .module == "program"))'
}

@test "names: they are a program's own after its file was written over" {
    cp "$SCENERY/other" "$TMP/program"
    profile_of sh -c '"$0" spin 300 && cat "$1" >"$0" && "$0" inline 300' "$TMP/program" "$SCENES"
    assert_stacks '(through("other_spin") | all_whole(";main;other_spin")),
        (through("spin") | all_whole(";main;hold_inlined;inlined_inner;spin"))'
}

@test "names: forked processes that live under a millisecond have their parent's" {
    profile_of "$SCENES" forks 1000
    assert_stacks '(through("live_briefly") | all_whole(";main;fork_often;live_briefly")),
        (through("[unknown]") | samples | between(0; 2))'
}

@test "names: a forked process that swaps a library of its parent has its own" {
    profile_of "$SCENES" heir 150 "$SCENERY/first.so" "$SCENERY/other.so"
    assert_stacks '("in_first", "in_other") as $name | through($name)
        | all_whole(";swap_in_child;run_plugin;" + $name), (map(.pid) | unique | length | equals(1))'
}

@test "stacks: those of tidemark's own child before its exec are left out" {
    "$TIDEMARK" profile --mode wall -F "$RATE" -f json -- "$SCENES" spin 50 >"$OUT"
    assert_stacks '[stacks[].frames[] | select(.module == "tidemark")] | equals([])'
}

# bats test_tags=guest
@test "names: programs that have ended before /proc is read are named" {
    spawn bash -c 'until [ -e "$1/go" ]; do sleep 0.01; done
        for i in {1..20}; do "$0" spin 20; done; touch "$1/done"; sleep 600' "$SCENES" "$TMP"
    local shell=$PID
    spawn "$TIDEMARK" profile -F "$RATE" -f json -o "$OUT" --children -p "$shell"
    wait_until is_sampling "$PID"
    kill -STOP "$PID"
    touch "$TMP/go"
    wait_until test -e "$TMP/done"
    kill -CONT "$PID"
    kill -INT "$PID"
    wait "$PID" || true
    assert_stacks 'through("spin") | all_whole("^_start;.*;main;spin")'
}

@test "names: 200 programs that each live 20 ms are named" {
    profile_of bash -c 'for i in {1..100}; do "$0" spin 20 & "$0" spin 20; wait; done' "$SCENES"
    assert_stacks '(through("spin") | map(.pid) | unique | length | between(190; 200)),
        (stacks | map(select(.comm == "scenes")) | (map(select(.cut)) | samples) / samples | between(0; 0.02))'
}

@test "names: a library that takes the place of another has its own" {
    profile_of "$SCENES" plugins 150 "$SCENERY/first.so" "$SCENERY/other.so"
    assert_stacks '(through("in_first") | all_whole(";load_plugins;run_plugin;in_first")),
        (through("in_other") | all_whole(";load_plugins;run_plugin;in_other"))'
}

@test "names: perf-PID.map is read with and without 0x" {
    profile_of "$SCENES" jit 150
    rm "/tmp/perf-$(query "$OUT" 'of("stack")[0].pid').map"
    assert_stacks '("with prefix", "without prefix") as $name | through($name)
        | all_whole(";main;run_generated;" + $name), all_pass(any(.frames[]; .kind == "jit"))'
}

@test "names: a process in other pid and mount namespaces has its own perf-PID.map" {
    profile_of unshare --mount --pid --fork sh -c \
        'exec 3<"$0" && mount -t tmpfs none /tmp && /proc/self/fd/3 jit 150 && sleep 0.5' "$SCENES"
    assert_stacks 'through("with prefix") | all_whole(";main;run_generated;with prefix")'
}

@test "stacks: another event can drive the sampling" {
    "$TIDEMARK" profile -e task-clock:u -F "$RATE" -f json -- "$SCENES" spin 150 >"$OUT"
    assert_stacks 'through("spin") | all_pass(all(.frames[]; .kind != "kernel"))'
}

@test "stacks: wrong flags get one line with the remedy" {
    assert_refused 2 "no event 'cylces'" profile -e cylces -- true
    assert_refused 2 'from 1 to 100000' profile -F 0 -- true
    assert_refused 2 'add --stacks' record -F 99 -o "$TMP/x.tmk" -- true
}

@test "stacks: the capability that another user's process takes is named" {
    spawn "$SCENES" spin 600000
    setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=+bpf,+perfmon \
        --ambient-caps=+bpf,+perfmon /proc/self/fd/5 profile -F "$RATE" -d 0.3 -p "$PID" -f json \
        5<"$TIDEMARK" >"$OUT" 2>"$ERR" || is_sanitized
    (($(grep -c CAP_SYS_PTRACE "$ERR") == 1))
    assert_stacks 'stacks | all_pass(.cut)'
}
