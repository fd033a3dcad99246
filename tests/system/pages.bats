# The flame graph and the timeline, in Chromium.

load helpers

FIXTURE=${TIDEMARK%/*}/tests/pages/fixture
PAGES=$BATS_TEST_DIRNAME/../pages

@test "flame graph: shares, kinds, states, zoom, search, a difference and hostile names" {
    cd "$TMP"
    "$FIXTURE" story >story.tmk
    "$FIXTURE" story 10 >before.tmk
    "$TIDEMARK" profile -r story.tmk -o cpu.html
    "$TIDEMARK" profile -r story.tmk --mode wall -o wall.html
    "$TIDEMARK" profile -r story.tmk --diff before.tmk -o diff.html
    "$TIDEMARK" profile -r story.tmk --to 5ms -o empty.html
    echo "$(seq -s ';' -f 'f%g' 0 5000) 1" >deep.folded
    "$TIDEMARK" profile -r deep.folded -o deep.html
    node "$PAGES/flame.mjs" "$TMP"
}

@test "timeline: states, tips, arrows, zoom, stalls, hostile names and the totals of stat" {
    cd "$TMP"
    "$FIXTURE" story >story.tmk
    "$FIXTURE" random 1 30000 12 >random.tmk
    "$TIDEMARK" trace -r story.tmk --clock relative -o story.html
    "$TIDEMARK" trace -r random.tmk -o random.html
    "$TIDEMARK" stat -r random.tmk -o random.json
    node "$PAGES/timeline.mjs" "$TMP"
}

@test "timeline: a live program's blocked thread is among the stalls" {
    "$TIDEMARK" trace -o "$TMP/live.html" -- "$WORKLOADS/actors" parent:vfork=200,quit=0 >"$OUT"
    run -0 node "$PAGES/read.mjs" "$TMP/live.html" '#stalls'
    [[ ${output//$'\n'/ } == *"s parent blocked"* ]]
}

@test "timeline: times of day are in the zone where the page was written" {
    export TZ=WEST+3:30
    "$FIXTURE" story >"$TMP/story.tmk"
    "$TIDEMARK" trace -r "$TMP/story.tmk" --clock realtime -o "$TMP/story.html"
    local began
    began=$("$TIDEMARK" stat -r "$TMP/story.tmk" -f json | sed -nE 's/.*"realtime_ns":([0-9]+)[0-9]{9},.*/\1/p')
    TZ=UTC run -0 node "$PAGES/read.mjs" "$TMP/story.html" '#summary'
    [[ $output == *"from $(date -d "@$began" '+%F %T') UTC−03:30"* ]]
}

@test "timeline: past its limit, the page is complete as far as it goes and says what to do" {
    "$FIXTURE" plain 1 5100000 8 >"$TMP/long.tmk"
    assert_refused 1 'holds 5000000 events.*ends after.*--from and --to' \
        trace -r "$TMP/long.tmk" -o "$TMP/long.html"
    grep -q '"events":5000000,.*"caveat":"a page holds' "$TMP/long.html"
    [ "$(tail -n 1 "$TMP/long.html")" = '</html>' ]
}

@test "timeline: too many threads are refused within a cap on memory, with their own remedy" {
    "$FIXTURE" plain 1 10 210000 >"$TMP/wide.tmk"
    is_sanitized || ulimit -v 1000000
    assert_refused 1 'holds 200000 threads.*select fewer' trace -r "$TMP/wide.tmk" -o "$TMP/wide.html"
    [ "$(tail -n 1 "$TMP/wide.html")" = '</html>' ]
}

@test "timeline: --min-wait is refused, and the old page stays" {
    "$FIXTURE" story >"$TMP/story.tmk"
    echo old >"$TMP/old.html"
    assert_refused 2 'leave out --min-wait' trace -r "$TMP/story.tmk" --min-wait 1ms -o "$TMP/old.html"
    [ "$(<"$TMP/old.html")" = old ]
}
