#!/bin/bash
# Every command in every format, live and with -r, on three sizes of three real programs. Each is set
# beside the peer for its job or, where there is none, beside a floor. The widest gap comes first.
#   PARTS: switches stacks pauses   MODES: read live   SIZES: small usual tenfold
#   ONLY: a regex for the cases     BY: cpu or wall    RUNS: of each reading
source "${0%/*}/lib.bash"
source "${0%/*}/timing.bash"

MODES=${MODES:-read live}
SIZES=${SIZES:-small usual tenfold}
declare -A SCALE=([small]=1 [usual]=4 [tenfold]=40) COST
export TIDEMARK TMP WORKLOADS TERM=xterm PATH=$TMP/bin:$PATH

# The jobs are programs, so that a tracer can start them. A job runs as an orphan, which keeps its
# time and memory out of the tracer's.
make_jobs() {
    mkdir "$TMP/bin"
    ln -s "$TIDEMARK" "$TMP/bin/tidemark"
    (cd "$BENCHMARKS/../.." && find "$PWD"/user/{base,formats,records,store} -name '*.c' | sort) >"$TMP/sources"
    cat >"$TMP/bin/job" <<'END'
#!/bin/bash
switches() {
    perf bench sched messaging --group "$1" --nr_loops 40
    taskset -c 0 perf bench sched pipe --loop $(($1 * 5000))
}
stacks() {
    local root
    root=$(sed 's|/user/[^/]*/[^/]*$||; q' "$TMP/sources")
    head -n "$1" "$TMP/sources" |
        xargs -P 2 -n 1 gcc -O2 -w -S -o /dev/null -D_GNU_SOURCE -DTIDEMARK_VERSION='""' -I"$root"/{include,user}
}
pauses() {
    java -XX:+UseG1GC -Xmx64m -Xmn4m -cp "$WORKLOADS/java" workloads.Churn "$1"
}
said=$({ "$PART" "$UNITS" 2>&1 >/dev/null && echo done; } &)
[[ $said == *done ]] || { echo "$said" >&2 && exit 1; }
END
    # on-terminal ARG...: top in a terminal. A recording is left once it is on the screen.
    cat >"$TMP/bin/on-terminal" <<'END'
#!/bin/bash
: >"$TMP/screen"
if [[ $* == *' -r '* ]]; then
    for ((try = 0; try < 600; try++)); do
        [[ $(<"$TMP/screen") == *'Mean threads'* ]] && break
        sleep 0.05
    done
    printf q
fi | script -qefc "stty rows 50 cols 120; exec $*" "$TMP/screen"
END
    printf '#!/bin/sh\nexec %s perf "$@"\n' "$WITH_TRACEFS" >"$TMP/bin/traced-perf"
    chmod +x "$TMP"/bin/{job,on-terminal,traced-perf}
}

# time_as NAME RUNS COMMAND...
time_as() {
    best_of "${@:2}" </dev/null
    COST[$1]=$([ "${BY:-cpu}" = wall ] && echo "$WALL_MS" || echo "$CPU_MS")
}

# reference NAME COMMAND_LINE: a peer or a floor. It is timed when a case first needs it.
reference() {
    COMMANDS[$1]=$2
}

# measure CASE REFERENCES COMMAND_LINE: the references, divided by "+", add up.
measure() {
    local mode=read runs=${RUNS:-2} name names sum=0
    [[ $3 == *' -- job' ]] && mode=live runs=1
    [[ $MODES == *$mode* && $1 =~ ${ONLY:-} ]] || return 0
    IFS=+ read -ra names <<<"$2"
    # shellcheck disable=SC2086 # several words
    for name in "${names[@]}"; do
        [ -n "${COST[$name]:-}" ] || time_as "$name" 1 ${COMMANDS[$name]}
        sum=$((sum + ${COST[$name]}))
    done
    # shellcheck disable=SC2086 # several words
    time_as "$1" "$runs" $3
    printf '%s\t%s\t%s\t%s\t%s\t%s\n' "$1" "$SIZE" "${COST[$1]}" "$PEAK_MB" "$2" "$sum" >>"$TMP/results"
}

# both COMMAND FORMATS READ_REFERENCES LIVE_REFERENCES
both() {
    local format
    for format in $2; do
        measure "$1 -f $format -r" "$3" "tidemark $1 -f $format -r $TMP/run.tmk"
        measure "$1 -f $format" "$4" "tidemark $1 -f $format -- job"
    done
}

# perf_record OPTION...: makes the peer's recording of the job.
perf_record() {
    time_as 'perf record' 1 traced-perf record -q -B -N --no-bpf-event -m 32M -o "$TMP/perf.data" "$@" -- job
}

# record REFERENCES [OPTION]: makes ours. That is the floor of a live run, as decoding it alone is of a
# reading.
record() {
    local name="record${2:+ $2}"
    MODES=live ONLY='' measure "$name" "$1" "tidemark $name -o $TMP/run.tmk -- job"
    COST[record]=${COST[$name]}
    describe
}

describe() {
    tidemark stat --by system -f json -r "$TMP/run.tmk" | jq -r --arg input "$PART, $SIZE" \
        'select(.threads) | "\($input): \(.threads) threads, \(.voluntary + .involuntary) switches"'
}

switches() {
    reference 'perf sched latency' "perf sched latency -i $TMP/perf.data"
    reference 'perf sched timehist' "perf sched timehist -i $TMP/perf.data"
    reference 'perf script' "perf script -i $TMP/perf.data"
    reference 'stat of nothing' 'tidemark stat -- true'
    perf_record -e sched:sched_switch -e sched:sched_waking -e sched:sched_wakeup_new
    record 'perf record'
    both stat 'text json csv' 'perf sched latency' 'perf record+perf sched latency'
    MODES=${MODES/live/} both 'stat -i 100ms' 'text json csv' decoding record
    both trace text 'perf sched timehist' 'perf record+perf sched timehist'
    both trace 'json csv' 'perf script' 'perf record+perf script'
    both trace 'dat perfetto html' decoding record
    both why 'text json' decoding record
    measure 'top -r' decoding "on-terminal tidemark top -i 1h -r $TMP/run.tmk"
    measure top 'perf record+perf sched latency' 'on-terminal tidemark top -- job'
    measure serve 'perf record+perf sched latency' 'tidemark serve --listen 0 -- job'
    measure 'record --last' record "tidemark record --last 10s -o $TMP/flight.tmk -- job"
    measure check 'stat of nothing' 'tidemark check'
}

# Perf leaves unwinding and names to its readers, so those count towards its recording.
stacks() {
    reference 'perf report' "perf report --stdio --no-inline -i $TMP/perf.data"
    reference 'perf script' "perf script --no-inline -i $TMP/perf.data"
    perf_record -F 99 -e cpu-clock --call-graph dwarf
    record 'perf record+perf script' --stacks
    both profile text 'perf report' 'perf record+perf report'
    both profile 'json folded pprof html' 'perf script' 'perf record+perf script'
    both 'profile -m off-cpu' text decoding record
    both 'profile -m wall' text decoding record
    MODES=${MODES/live/} both 'profile -m wall' 'json folded pprof html' decoding record
    both 'why --stacks' text decoding record
}

pauses() {
    time_as record 1 tidemark record -o "$TMP/run.tmk" -- job
    describe
    both gc 'text json csv' decoding record
}

report() {
    echo
    echo "Milliseconds of ${BY:-cpu} time. Growth is from usual to tenfold; the rest is of the last size."
    printf '%-30s %7s %7s %7s %6s %5s %7s  %s\n' '' small usual tenfold growth MB gap 'to'
    awk -F '\t' '{ms[$1, $2] = $3; mb[$1] = $4; to[$1] = $5 " (" $6 ")"; gap[$1] = $3 / ($6 ? $6 : 1)}
        END {
            for (name in gap)
                printf "%f\t%-30s %7s %7s %7s %6s %5d %6.2fx  %s\n", gap[name], name, ms[name, "small"],
                    ms[name, "usual"], ms[name, "tenfold"], ms[name, "usual"] && ms[name, "tenfold"] ? \
                    sprintf("%.1fx", ms[name, "tenfold"] / ms[name, "usual"]) : "", mb[name], gap[name], to[name]
        }' "$TMP/results" | sort -gr | cut -f 2
}

make_jobs
reference decoding "tidemark stat --by system -r $TMP/run.tmk"
for PART in ${PARTS:-switches stacks pauses}; do
    for SIZE in $SIZES; do
        export PART UNITS=${SCALE[$SIZE]}
        COST=()
        "$PART"
    done
done
report
