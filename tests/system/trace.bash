# shellcheck shell=bash
# For tests of the timeline, on the actors workload.

# shellcheck source=stat.bash
source "${BASH_SOURCE[0]%/*}/stat.bash"

# Names that are code, or broken text, to some reader. As `actors` takes them.
# shellcheck disable=SC2034 # for the tests
ODD_NAMES=('q%22uote' 'back%5cslash' 'com%2cma' 'semi%3bcolon' 'new%0aline' '%1b[31mred' '%3d1%2b1'
    '</script>' 'half%e2%82' '' 'ütf%208')

# run_json COMMAND ARG...: a whole run, to $OUT. A program's marks are kept for `expect`.
run_json() {
    "$TIDEMARK" "$1" -f json -o "$OUT" "${@:2}" >"$TMP/workload.run" 2>"$ERR"
}

# record ACTOR...: a recording of the workload, as $TMP/run.tmk.
record() {
    "$TIDEMARK" record -o "$TMP/run.tmk" -- "$WORKLOADS/actors" "$@" >"$TMP/workload.run" 2>"$ERR"
}

# replay COMMAND ARG...
replay() {
    "$TIDEMARK" "$1" -r "$TMP/run.tmk" "${@:2}"
}

# Records threads that take each odd name, sleep, and wait behind one another.
record_odd_names() {
    local name actors=()
    for name in "${ODD_NAMES[@]}"; do
        actors+=("odd:cpu=0,rename=$name,sleep=1,work=2,post=0")
    done
    record "${actors[@]}" "last:loop,take=0,repeat=${#ODD_NAMES[@]},quit"
}

# assert_harmless FILE: it is UTF-8 with no control character but the line ends.
assert_harmless() {
    python3 -c 'import re, sys
sys.exit(bool(re.search(r"[\0-\t\v-\x1f\x7f]", open(sys.argv[1], encoding="utf-8").read())))' "$1"
}

# Both give a line for each switch and wake-up, in the form of `events_of_json`.
events_of_dat() {
    trace-cmd report -t -N -i "$1" | python3 -c 'import re, sys
for cpu, ts, name, fields in re.findall(r"\[(\d+)\] +([\d.]+): sched_(switch|waking): (.*)", sys.stdin.read()):
    values = re.findall(r" (?:prev_pid|prev_state|next_pid|pid)=(\w+)", fields)
    print(int(ts.replace(".", "")), int(cpu), name.replace("waking", "wake"), *values)' | same_form
}

events_of_perfetto() {
    decode_perfetto "$1" | awk '
        BEGIN { letter[0] = "R"; letter[1] = "S"; letter[2] = "D"; letter[16] = "X" }
        /^    (cpu|  timestamp):|^        [a-z_]+:/ { value[$1] = $2 }
        /^      sched_(switch|waking) / { kind = $1 }
        /^    }/ {
            if (kind == "sched_switch")
                print value["timestamp:"], value["cpu:"], "switch", value["prev_pid:"],
                    letter[value["prev_state:"]], value["next_pid:"]
            if (kind == "sched_waking")
                print value["timestamp:"], value["cpu:"], "wake", value["pid:"]
            kind = ""
        }' | same_form
}

events_of_json() {
    sed -E 's/"ts":([0-9]+)/"ts":"\1"/' "$1" | jq -r '{sleep: "S", blocked: "D", dead: "X"} as $letters
        | if .type == "switch" then
            "\(.ts) \(.cpu) switch \(.prev_tid // "-") \($letters[.prev_state] // "R") \(.next_tid // "-")"
        elif .type == "wake" then "\(.ts) \(.cpu) wake \(.tid)" else empty end' | same_form
}

# The exports give a thread of another pid namespace a tid that no real one can have.
same_form() {
    awk '{ for (i = 4; i <= NF; i += 2) if ($i + 0 > 4194304) $i = "-"; print }' | sort
}

# Takes the time of the first event from them all, for an export that has another clock.
from_zero() {
    python3 -c 'import sys
lines = [line.split(" ", 1) for line in sys.stdin]
zero = min(int(ts) for ts, _ in lines)
sys.stdout.writelines(sorted(f"{int(ts) - zero} {rest}" for ts, rest in lines))'
}

decode_perfetto() {
    protoc --decode=Trace -I "$SYSTEM_TESTS" perfetto.proto <"$1"
}
