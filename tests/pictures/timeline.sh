#!/bin/bash
# timeline.sh FILE.png: a picture of the timeline page, of workloads that this script starts.
source "${0%/*}/../bench/lib.bash"
source "${0%/*}/../bench/serve.bash"

# start NAME ACTOR...: a process of that name.
start() {
    ln -s "$WORKLOADS/actors" "$TMP/$1"
    spawn nice -n -20 "$TMP/$1" "${@:2}" >/dev/null
    pids+="$PID "
}

pids=
make_parent_cgroup
start web acceptor:cpu=0,loop,sleep=12,work=0.5,post=0,take=2,repeat \
    worker:cpu=0,loop,take=0,work=3,post=1,take=3,work=1,post=2,repeat \
    "db-client:cpu=$LAST_CPU,loop,take=1,work=2,post=3,repeat"
start backup compress:cpu=0,fifo,loop,sleep=230,work=45,repeat
start db "flusher:cpu=$LAST_CPU,loop,work=2,vfork=18,sleep=50,repeat"
start batch "encoder:cpu=$LAST_CPU,spin"
echo "$PID" >"$PARENT/cgroup.procs"
if [ -e "$PARENT/cpu.max" ]; then
    echo '25000 50000' >"$PARENT/cpu.max"
    echo 1000 >"$PARENT/cpu.weight"
else
    echo 10240 >"$PARENT/cpu.shares"
    echo 50000 >"$PARENT/cpu.cfs_period_us"
    echo 25000 >"$PARENT/cpu.cfs_quota_us"
fi

"$TIDEMARK" trace -p "$pids" --exclude-tid "$pids" -d 800ms --clock relative -o "$TMP/trace.html"
node "${0%/*}/timeline.mjs" "$TMP/trace.html" "$TMP/picture.png"
pngquant --nofs --strip 128 <"$TMP/picture.png" >"$1"
