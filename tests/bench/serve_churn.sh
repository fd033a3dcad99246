#!/bin/bash
# serve_churn.sh [SECONDS]: serve's memory while processes, threads and cgroups come and go.
source "${0%/*}/lib.bash"
source "${0%/*}/serve.bash"

seconds=${1:-40}

churn() {
    local i
    for ((i = 0; ; i++)); do
        mkdir "$PARENT/$i"
        (echo 0 >"$PARENT/$i/cgroup.procs" && exec "$WORKLOADS/actors" maker:churn=10,quit >/dev/null)
        wait_until rmdir "$PARENT/$i" 2>/dev/null
        echo "$i" >>"$TMP/made"
    done
}

make_parent_cgroup
# Keys under which no group comes twice, so that both the limit and expiry are at work.
start_serve -G "$PARENT" --by cgroup,process --expire 5s --max-groups 500
spawn churn

printf '%8s %10s %7s %13s %13s %6s\n' seconds processes groups 'resident KiB' 'BPF maps KiB' losses
start=$SECONDS
for ((step = 1; step <= 10; step++)); do
    while sleep 1 && scrape && ((SECONDS - start < seconds * step / 10)); do :; done
    printf '%8d %10d %7d %13d %13d %6d\n' $((SECONDS - start)) "$(wc -l <"$TMP/made")" \
        "$(metric tidemark_groups)" $(($(metric process_resident_memory_bytes) / 1024)) \
        "$(awk '/^map_type/ {map = FILENAME} /^memlock/ && map == FILENAME {bytes += $2}
            END {print int(bytes / 1024)}' /proc/"$TRACER"/fdinfo/* 2>/dev/null)" \
        "$(metric tidemark_loss_reports_total)"
done
