# The outputs of `profile`, from a made-up recording whose story is in tests/pages/fixture.c.

load helpers

FIXTURE=${TIDEMARK%/*}/tests/pages/fixture

setup() {
    cd "$TMP" || return
    "$FIXTURE" story >story.tmk
    "$FIXTURE" story 10 >before.tmk
}

profile() {
    "$TIDEMARK" profile -r story.tmk "$@"
}

@test "profile: the report has Lucene's layout, and says what was cut and lost" {
    profile -n api -n hog --exclude-tid 103 --stacksize 3 --lines | diff - <(cat <<'END'
PROFILE SUMMARY from 50 samples (total: 50.0ms, mode: cpu)
  10.0ms (20.00%) in stacks cut short of their thread's entry
  lost 7 events
PERCENT       CPU SAMPLES   STACK
60.00%        30            spin (server.c:10) [Native code]
                              at main (server.c:10) [Native code]
20.00%        10            deep (server.c:10) [Native code]
                              at deep (server.c:10) [Native code]
                              at [cut]
20.00%        10            org.demo.Index#score():42 [Inlined code]
                              at org.demo.Index#search():42 [JIT compiled code]
                              at org.demo.Index#open():42 [Interpreted code]
END
    )
    run -0 profile --count 1
    [ "${lines[-1]}" = '(3 more rows: --count 0 shows all)' ]
}

@test "profile: folded stacks have kinds, states and microseconds, and nothing crosses a gap" {
    profile -t 101 --mode wall -f folded | diff - <(cat <<'END'
api;[no stack];[blocked] 10000
api;main;epoll_wait_[k];[sleep] 20000
api;main;epoll_wait_[k];[wait] 30000
api;main;io_schedule_[k];[blocked] 20000
api;main;org.demo.Index.open;org.demo.Index.search_[j];org.demo.Index.score_[i] 10000
[lost 7 events] 0
END
    )
    profile -t 102 -f folded | diff - <(printf '%s\n' 'hog;[cut];deep;deep 10' 'hog;main;spin 30' '[lost 7 events] 0')
}

@test "profile: --frames keeps one sort of frame, and all the time" {
    profile --frames java -f folded >java.folded
    grep -qxF 'api;org.demo.Index.open;org.demo.Index.search_[j];org.demo.Index.score_[i] 10' java.folded
    grep -qxF 'hog;[other frames] 30' java.folded
    profile --frames user --mode off-cpu -f folded | grep -qxF 'api;main;[wait] 30000'
}

@test "profile: odd names keep their depth and stay text" {
    [ "$(profile -t 103 -f folded | awk -F ';' 'NR == 1 {print NF}')" = 5 ]
    for format in text folded json; do
        profile --stacksize 0 --lines -f $format >"$OUT"
        iconv -f UTF-8 -t UTF-8 "$OUT" >/dev/null
        run -1 grep -c $'\e' "$OUT"
    done
    assert_json "$OUT" 'of("stack")[] | select(.tid == 103) | .frames[3].name
        | equals("</script><script>alert(1)</script><!--")'
}

@test "profile: JSON has the fields of a stack, leaf first" {
    profile -f json >"$OUT"
    assert_json "$OUT" 'well_formed, (of("lost")[0].count | equals(7)),
        (of("stack") | map(select(.cut) | .frames | length) | equals([2])),
        (of("stack")[] | select(.tid == 101) | ([.pid, .comm, .state, .samples, .ns] | equals([101, "api", "run", 10, 10000000])),
            (.frames[0] | equals({name: "org.demo.Index.score", kind: "inlined", module: null, file: "Index.java", line: 42})))'
}

@test "profile: go tool pprof reads stacks, inlining, labels, loss and a difference" {
    profile --mode wall -f pprof -o wall.pb.gz
    run -0 go tool pprof -top -unit ms wall.pb.gz
    [[ $output =~ Type:\ wall && $output =~ 270ms\ total && $output =~ 10ms[^$'\n']*score\ \(inline\) ]]
    run -0 go tool pprof -top -unit ms -tagfocus state=wait wall.pb.gz
    [[ $output =~ accounting\ for\ 30ms && $output =~ 30ms[^$'\n']*epoll_wait ]]
    go tool pprof -comments wall.pb.gz | grep -qx 'lost 7 events'
    go tool pprof -comments wall.pb.gz | grep -q '^10.0ms of the run is left out'

    profile --diff before.tmk -f pprof -o diff.pb.gz
    go tool pprof -top -unit ms diff.pb.gz | grep -qE '^ +20ms 50.00% .* spin$'
}

@test "profile: --diff compares recordings and folded stacks, in any mix" {
    profile --diff before.tmk | grep -qxE '\+20.0ms +10.0ms +30.0ms +spin \[Native code\]'
    profile --diff before.tmk --normalize -f folded | grep -qx 'hog;main;spin 15000 30000'
    profile --diff before.tmk -f json >"$OUT"
    assert_json "$OUT" 'well_formed, (of("stack") | group_by(.profile) | map(total(.samples)) | equals([60, 40]))'

    profile -o story.folded
    "$TIDEMARK" profile -r before.tmk -o before.folded
    for after in story.tmk story.folded; do
        for before in before.tmk before.folded; do
            "$TIDEMARK" profile -r $after --diff $before -f folded >"$OUT"
            [ "$(awk '$NF != $(NF - 1) {print $1, $NF / $(NF - 1)}' "$OUT")" = 'hog;main;spin 3' ]
        done
    done
}

@test "profile: folded stacks read back as they were, also with a BOM and CRLF" {
    for mode in cpu off-cpu wall; do
        profile --mode $mode -o clean.folded
        (printf '\xef\xbb\xbf' && sed 's/$/\r/' clean.folded && printf '\r\n') >saved.folded
        "$TIDEMARK" profile --mode $mode -r saved.folded -f folded | diff - clean.folded
    done
}

@test "profile: what cannot be read or compared is refused in one line" {
    profile -o story.json
    profile -o cpu.folded
    profile --mode wall -o wall.folded
    assert_refused 1 'line 1: not a folded stack' profile -r story.tmk --diff story.json
    tr '\n' '\r' <cpu.folded >cr.folded
    assert_refused 1 'end lines with LF' profile -r cr.folded
    assert_refused 1 'missing.tmk' profile -r story.tmk --diff missing.tmk
    assert_refused 1 'add the --mode' profile -r story.tmk --diff wall.folded
    assert_refused 1 'give the --mode' profile -r wall.folded --mode off-cpu
    assert_refused 1 'give the --mode' profile -r cpu.folded --mode wall
    assert_refused 2 'need a recording' profile -r cpu.folded -p 101
    assert_refused 2 'add --diff' profile -r story.tmk --normalize
    assert_refused 2 'is for --mode cpu' profile --mode wall -e page-faults -- true
    assert_refused 2 'give -o another name' profile -r story.tmk --diff before.tmk -f text -o before.tmk
    assert_refused 2 'give -o another name' profile -r cpu.folded -o cpu.folded
}

@test "profile: wall time is that of stat, in any part of a recording with gaps" {
    "$FIXTURE" random 2 30000 12 >random.tmk
    for part in '' '--from 50ms --to 200ms'; do
        # shellcheck disable=SC2086 # several words, or none
        ("$TIDEMARK" stat -r random.tmk $part -f json && "$TIDEMARK" profile -r random.tmk $part -f json --mode wall) >"$OUT"
        assert_json "$OUT" '(of("thread") | length | between(12; 1000)),
            ((of("stack") | group_by(.tid) | map([.[0].tid, total(.ns)]))
                == (of("thread") | map(select(.dur_ns > 0) | [.tid, .dur_ns]) | sort))'
    done
}
