#!/bin/bash
# serve.sh [CGROUPS]: the time of a scrape, beside reading the kernel's own file of each cgroup.
source "${0%/*}/lib.bash"
source "${0%/*}/serve.bash"

groups=${1:-1000}

# median_ms COMMAND...: the command prints seconds. The pause makes serve count anew for each scrape.
median_ms() {
    local round
    for ((round = 0; round < ${ROUNDS:-21}; round++)); do
        sleep 0.15
        "$@"
    done | sort -g | awk '{s[NR] = $1 * 1000} END {printf "%.1f ms (worst %.1f)", s[int((NR + 1) / 2)], s[NR]}'
}

time_scrape() {
    scrape --write-out '%{time_total}\n' "$@"
}

time_cpu_stat() {
    local TIMEFORMAT=%R
    { time cat "$PARENT"/*/cpu.stat >/dev/null; } 2>&1
}

make_parent_cgroup
for ((i = 0; i < groups; i++)); do
    group=$PARENT/$(printf 'docker-%064x.scope' "$i")
    mkdir "$group"
    spawn "$WORKLOADS/actors" worker:sleep=2000,repeat >/dev/null
    echo "$PID" >"$group/cgroup.procs"
done
start_serve -G "$PARENT"
sleep 2

echo "scrape, plain:        $(median_ms time_scrape), $(wc -c <"$TMP/metrics") bytes"
echo "                      $(metric tidemark_groups) cgroups, $(grep -vc '^#' "$TMP/metrics") series"
echo "scrape, gzip:         $(median_ms time_scrape -H 'Accept-Encoding: gzip'), $(wc -c <"$TMP/metrics") bytes"
echo "cat of each cpu.stat: $(median_ms time_cpu_stat)"
