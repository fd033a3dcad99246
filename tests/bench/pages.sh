#!/bin/bash
# What the timeline and the flame graph cost to write, to open and to use, in a window of 1400x800.
source "${0%/*}/lib.bash"

# page KIND TITLE ARG...: writes a page with these arguments to tidemark, and measures it.
page() {
    local start=${EPOCHREALTIME/./}
    "$TIDEMARK" "${@:3}" -o "$TMP/page.html"
    echo "$2: written in $(((${EPOCHREALTIME/./} - start) / 1000)) ms, $(($(stat -c %s "$TMP/page.html") / 1000)) kB"
    node "$BENCHMARKS/../pages/measure.mjs" "$1" "$TMP/page.html"
}

for events in ${EVENTS:-100000 1000000 4990000}; do
    "$BUILD/tests/pages/fixture" plain 1 "$events" 32 >"$TMP/run.tmk"
    page timeline "Timeline of $events events" trace -r "$TMP/run.tmk"
done

# Stacks of 20 to 60 frames that share their callers, as a program's do.
for stacks in ${STACKS:-5000 50000}; do
    awk -v stacks="$stacks" 'BEGIN {
        for (srand(1); stacks--;) {
            line = "worker"; callee = 0
            for (depth = 20 + int(rand() * 40); depth--; line = line ";function_" callee)
                callee = (callee * 31 + 1 + (rand() < 0.2 ? int(rand() * 4) : 0)) % 5003
            print line, 1 + int(rand() * 5)
        }
    }' >"$TMP/run.folded"
    page flame "Flame graph of $stacks stacks" profile -r "$TMP/run.folded"
done
