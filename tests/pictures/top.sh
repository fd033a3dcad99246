#!/bin/bash
# top.sh FILE.png: a picture of top, watching workloads that this script starts and nothing else.
source "${0%/*}/../bench/lib.bash"
source "${0%/*}/../bench/serve.bash"

columns=100
lines=14

term() {
    LC_ALL=C.UTF-8 tmux -S "$TMP/tmux" -f /dev/null -u "$@"
}

shows() {
    term capture-pane -p | grep -qE "$1"
}

# start NAME ACTOR...: a process of that name, in a cgroup of that name.
start() {
    mkdir "$PARENT/$1"
    ln -s "$WORKLOADS/actors" "$TMP/$1"
    spawn "$TMP/$1" "${@:2}" >/dev/null
    echo "$PID" >"$PARENT/$1/cgroup.procs"
}

draw() {
    term capture-pane -e -p -N |
        awk -v columns=$columns -v lines=$lines -f "${0%/*}/terminal.awk" | rsvg-convert |
        pngquant --nofs --strip 48 >"$1"
}

make_parent_cgroup
[ ! -e "$PARENT/cgroup.subtree_control" ] || echo +cpu >"$PARENT/cgroup.subtree_control"
start web worker-1:cpu=0,loop,work=3,sleep=5,repeat worker-2:cpu=0,loop,work=2,sleep=7,repeat \
    acceptor:cpu=0,loop,work=0.1,sleep=2,repeat
start build compiler:cpu=0,spin "linker:cpu=$LAST_CPU,loop,work=10,vfork=25,sleep=10,repeat"
start batch "encoder:cpu=$LAST_CPU,spin"
start db "flusher:cpu=$LAST_CPU,loop,work=1,vfork=20,sleep=30,repeat" \
    "query:cpu=$LAST_CPU,loop,work=2,sleep=12,repeat"
# A quota for one, and for all a weight that keeps the host's other work out of the picture.
if [ -e "$PARENT/batch/cpu.max" ]; then
    echo 10000 >"$PARENT/cpu.weight"
    echo '25000 100000' >"$PARENT/batch/cpu.max"
else
    echo 102400 >"$PARENT/cpu.shares"
    echo 25000 >"$PARENT/batch/cpu.cfs_quota_us"
fi

term new-session -d -x $columns -y $lines env -u NO_COLOR TERM=tmux-256color \
    "$TIDEMARK" top -G "$PARENT" -d 20
wait_until shows 'over (1\.0|99)'
sleep 1.5
mkdir -p "$(dirname "$1")"
draw "$1"
term kill-server
