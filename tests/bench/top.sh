#!/bin/bash
# top.sh [THREADS]: the CPU time and memory of top beside htop, each refreshing once a second.
# In a pid namespace of its own, so that both have the same threads to show.
[ $$ = 1 ] || exec unshare --pid --kill-child --mount-proc "$0" "$@"
source "${0%/*}/lib.bash"

threads=${1:-5000}
seconds=6

term() {
    tmux -S "$TMP/tmux" -f /dev/null "$@"
}

is_drawn() {
    term capture-pane -p | grep -qE "crowd|actors"
}

# measure NAME COMMAND...
measure() {
    local pid before
    term new-session -d -x 120 -y 40 env HOME="$TMP" LC_ALL=C.UTF-8 "${@:2}"
    pid=$(term display -p '#{pane_pid}')
    wait_until is_drawn
    sleep 1.5
    before=$(cpu_ns "$pid")
    sleep "$seconds"
    printf '%-28s %6d us of CPU a second, %6d KiB resident\n' "$1" \
        $((($(cpu_ns "$pid") - before) / 1000 / seconds)) "$(ps -o rss= -p "$pid")"
    term kill-session
}

spawn "$WORKLOADS/actors" "crowd:crowd=$threads" >"$TMP/ready"
wait_until grep -q ready "$TMP/ready"
term start-server \; set exit-empty off
echo "With $threads sleeping threads"
measure 'tidemark top' "$TIDEMARK" top -p "$PID"
measure htop htop --delay 10
term kill-server
