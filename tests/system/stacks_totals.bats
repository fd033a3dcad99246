#!/usr/bin/env bats
# Under pressure, a profile loses neither time nor names.

load stacks

@test "20,000 call paths leave the total of time off the CPU unchanged" {
    "$TIDEMARK" record --stacks -o "$TMP/run.tmk" -- "$SCENES" paths 20000 2>"$ERR"
    "$TIDEMARK" stat -r "$TMP/run.tmk" --by system -f json >"$OUT"
    "$TIDEMARK" profile -r "$TMP/run.tmk" --mode off-cpu -f folded >"$TMP/folded"
    # Each line is rounded to a microsecond.
    local ns lines
    read -r ns lines < <(awk '{us += $NF} END {printf "%.0f %d\n", us * 1000, NR}' "$TMP/folded")
    assert_json "$OUT" "of(\"system\")[0] | .wait_ns + .throttled_ns + .sleep_ns + .blocked_ns
        | near($ns; 0; $lines * 1000), . >= 20000 * 1e6"
}

@test "nearly all samples of 200 programs that have ended name their function" {
    profile_of bash -c 'for i in {1..100}; do "$0" spin 20 & "$0" spin 20; wait; done' "$SCENES"
    # The rest is in the loader and in exit.
    assert_stacks 'stacks | map(select(.comm == "scenes")) | (through("spin") | samples) / samples | between(0.85; 1)'
}
