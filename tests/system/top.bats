#!/usr/bin/env bats
# top, driven through tmux as a user would drive it.

load helpers

SYNTHETIC=$WORKLOADS/../synthetic/top

term() {
    LC_ALL=C.UTF-8 tmux -S "$TMP/tmux" -f /dev/null -u "$@" 3>&-
}

# open_terminal COLUMNS LINES COMMAND...: its pid, status and the terminal's modes go to files.
open_terminal() {
    cat >"$TMP/session" <<END
trap : INT
ulimit -c 0
rm -f "$TMP/status"
stty -g >"$TMP/modes.before"
sh -c 'echo \$\$ >"$TMP/pid"; exec "\$@"' - "\$@"
status=\$?
stty -g >"$TMP/modes.after"
echo \$status >"$TMP/status"
read -r _
END
    term new-session -d -x "$1" -y "$2" bash "$TMP/session" "${@:3}"
    defer close_terminal
}

# top ends first: the SIGCONT of a hang-up can leave LeakSanitizer's scan at exit spinning for good.
close_terminal() {
    term list-sessions &>/dev/null || return 0
    if [ ! -e "$TMP/status" ]; then
        kill "$(<"$TMP/pid")"
        wait_until test -s "$TMP/status" || kill -KILL "$(<"$TMP/pid")"
    fi
    term kill-server
    wait_until server_is_gone
}

server_is_gone() {
    [[ $(term list-sessions 2>&1) == 'no server running'* ]]
}

press() {
    term send-keys "$@"
}

# Keeps the screen in $SCREEN, with its lines joined by "¶".
shows() {
    SCREEN=$(term capture-pane -p)
    local LC_ALL=C.UTF-8
    [[ ${SCREEN//$'\n'/¶} =~ $1 ]]
}

expect() {
    wait_until shows "$1" || fail "$SCREEN"
}

# expect_rows NAME...: the table begins with these rows, in this order.
expect_rows() {
    local pattern='WAIT%[^¶]*' name
    for name; do
        pattern+="¶ *[0-9]* *$name [^¶]*"
    done
    expect "$pattern"
}

expect_exit() {
    wait_until test -s "$TMP/status"
    [ "$(<"$TMP/status")" = "$1" ] || fail "status $(<"$TMP/status"): $(term capture-pane -p)"
    cmp "$TMP/modes.before" "$TMP/modes.after"
    wait_until terminal_is_normal
}

terminal_is_normal() {
    [ "$(term display -p '#{alternate_on}#{mouse_any_flag}#{keypad_cursor_flag}#{cursor_flag}')" = 0001 ]
}

# click COLUMN LINE, from 1, in the encoding that the terminal's description has top ask for.
click() {
    local place
    if [ "$(term display -p '#{mouse_sgr_flag}')" = 1 ]; then
        press -l $'\e'"[<0;$1;$2M"$'\e'"[<0;$1;$2m"
    else
        read -ra place <<<"$(printf '%x %x' $((32 + $1)) $((32 + $2)))"
        press -H 1b 5b 4d 20 "${place[@]}" 1b 5b 4d 23 "${place[@]}"
    fi
}

@test "top at 80 columns: every row has its bar and figures, and odd names stay in their column" {
    open_terminal 80 24 env NO_COLOR=1 "$SYNTHETIC" 3 2 5
    expect '¶ +100 spinner +R{15}s{2} +90.0 +0 +0 +0 +- +0¶'
    expect '¶ +101 waiter +R{3}W{11}·{3} +20.0 +60.0 +0 +0 +2...ms +200¶'
    expect '¶ +200 capped +R{2}T{8}·{7} +10.0 +0 +50.0 +0 '
    expect '¶ +300 reader +RWB{5}·{10} +5.0 +5.0 +0 +30.0 '
    expect '¶ +301 日本語名前 {6}R{5}·{12} +30.0 '
    expect '¶4194303 [\]x1b\[2J[\]x0a~ {4}R{4}·{13} +25.0 '
    expect 'run 1.81 stolen 0.10 wait 0.65 throttled 0.50 blocked 0.30 sleep 6.64'
    expect 'F1 Help.*q Quit'
}

@test "top gives each state its colour, and uses ASCII outside a UTF-8 locale" {
    open_terminal 80 24 env LC_ALL=C "$SYNTHETIC" 0 2 1
    expect '101 waiter +[|]{14}[.]{3} '
    term capture-pane -p -e >"$OUT"
    grep -q $'waiter.*\e\\[32m|||\e\\[33m|||||||||||\e' "$OUT"
    grep -q $'capped.*\e\\[32m||\e\\[35m||||||||\e' "$OUT"
    grep -q $'reader.*\e\\[31m|||||\e' "$OUT"
}

@test "top sorts by key and by mouse" {
    open_terminal 80 24 "$SYNTHETIC" 3 2 1
    expect_rows spinner waiter capped reader
    press W && expect_rows waiter reader
    press T && expect_rows capped
    press B && expect_rows reader
    press N && expect_rows spinner waiter capped reader 日本語名前 counter idle0
    press I && expect '¶4194303 [^¶]*¶ +1002 idle2'
    press F6 F6 F6 && expect_rows spinner 日本語名前
    press '<' '<' && expect 'NAME +▲'
    click 51 6 && expect_rows waiter reader
    click 51 6 && expect 'WAIT%▲'
}

@test "top switches between threads, processes, cgroups, CPUs and names" {
    open_terminal 120 24 "$SYNTHETIC" 3 2 1
    expect '10 rows'
    press 2 && expect '¶ +100 alpha +[^ ]+ +110.0 +10.0 +60.0 '
    press Tab && expect '¶/docker/0123456789ab +[^ ]+ +10.0 +0 +0 +50.0 '
    press 4 && expect '¶ +1 [^ ]+ +91.0 +0 +65.0 +50.0 +30.0 [^¶]*¶ +0 [^ ]+ +90.0 '
    press 5 && expect_rows spinner waiter
    click 4 5 && expect 'TID NAME'
    press i && expect '7 of 10 rows'
    press F1 && expect 'throttled +runnable, but held back'
    press q && expect 'TID NAME'
}

@test "top searches names, processes, cgroups and ids" {
    open_terminal 80 24 "$SYNTHETIC" 3 2 1
    expect '10 rows'
    press / A L P && expect '2 of 10 rows.*spinner.*waiter'
    press C-u && press -l 本語 && expect '1 of 10 rows.*301 日本語名前'
    press BSpace BSpace 2 0 0 Enter && expect '1 of 10 rows.*capped.*Search: 200'
    press Escape && expect '  10 rows'
    press F3 d o c k && expect '1 of 10 rows.*capped'
    press q && expect 'No row matches'
}

@test "Enter opens a row's waits, history and threads, and Escape goes back" {
    open_terminal 80 24 env NO_COLOR=1 "$SYNTHETIC" 3 2 30
    expect spinner
    press ']' 2 Enter
    expect 'process 100 alpha in /a¶Waits +p50 2...ms.*History +last 11.0s, 0-200%'
    expect '< 4.19ms +200 W{20} .*> 67.1ms +0 +R{11}¶'
    expect_rows spinner waiter
    press Down Enter && expect 'thread 101 waiter of 100 alpha'
    press Up Enter && expect 'thread 100 spinner.*p50 - '
    press BSpace && expect 'process 100 alpha'
    press Escape && expect 'PID NAME'
}

@test "top steps through a recording both ways, and plays it to its end" {
    open_terminal 80 24 "$SYNTHETIC" 0 2 15
    expect ' 1 of more¶.*counter +[^ ]+ +1.0 '
    press Right Right && expect ' 3 of more¶.*counter +[^ ]+ +3.0 '
    press Left && expect ' 2 of more¶.*counter +[^ ]+ +2.0 '
    press ']' && expect ' 12 of more¶'
    press Space && expect ' 15 of 15¶.*counter +[^ ]+ +15.0 .*Space Play'
    press '{' && expect ' 1 of 15¶'
    press '}' && expect ' 15 of 15¶'
    press q && expect_exit 0
}

@test "a paused top holds its picture, goes on counting, and states what was lost" {
    open_terminal 80 24 env LOSE=1 "$SYNTHETIC" 0 2
    expect 'lost 42¶.*Lost 42 threads'
    press Space && expect 'paused.*counter +[^ ]+ +([0-9]+)\.0 '
    local held=${BASH_REMATCH[1]}
    expect "paused, ([2-9]|[0-9]{2,}) back.*counter +[^ ]+ +$held.0 "
    press Right && expect "counter +[^ ]+ +$((held + 1)).0 "
    press Space && expect 'Space Pause'
    press q && expect_exit 0
    expect 'tidemark: .*42'
}

@test "top follows the window through every size, with 100,000 threads on 256 CPUs" {
    open_terminal 80 24 "$SYNTHETIC" 100000 256 2
    expect '100007 threads.*¶all \[.*100007 rows'
    press End && expect '100999 idle99999 [^¶]*¶F1'
    term resize-window -x 200 -y 60 && expect 'SLEEP%.*CGROUP.*idle99999 [^¶]*/crowd'
    term resize-window -x 40 -y 10 && expect 'RUN%¶.*idle99999'
    term resize-window -x 20 -y 4 && expect 'too small'
    term resize-window -x 80 -y 24 && press / 5 4 3 2 1 Enter && expect '2 of 100007 rows'
    press Enter && expect 'thread 55321 idle54321'
    for size in 33x6 35x17 50x7 61x20 300x100; do
        term resize-window -x "${size%x*}" -y "${size#*x}" && press F1 && expect 'Any key'
        press x && expect 'thread 55321'
    done
    press q && expect_exit 0
}

@test "top survives a seeded storm of keys at changing sizes" {
    local keys=(Up Down Left Right PPage NPage Home End Enter Enter BSpace Tab BTab F1 F3 F6 Space
        1 2 3 4 5 i I N W L H e '<' '[' ']' '{' '}' / C-u) burst round
    RANDOM=7
    open_terminal 80 24 "$SYNTHETIC" 50 5 400
    expect spinner
    for ((round = 0; round < 60; round++)); do
        burst=()
        while ((${#burst[@]} < 8)); do burst+=("${keys[RANDOM % ${#keys[@]}]}"); done
        term resize-window -x $((25 + RANDOM % 150)) -y $((4 + RANDOM % 40)) \; send-keys "${burst[@]}"
    done
    press Enter Enter q && expect_exit 0
}

@test "top restores the terminal however it ends" {
    local ending
    for ending in TERM:0 HUP:0 QUIT:131 ABRT:134 C-c:0 F10:0; do
        open_terminal 80 24 "$SYNTHETIC" 0 2
        expect spinner
        case ${ending%:*} in
        C-c | F10) press "${ending%:*}" ;;
        *) kill "-${ending%:*}" "$(<"$TMP/pid")" ;;
        esac
        expect_exit "${ending#*:}"
        close_terminal
    done
}

@test "top ends when its terminal goes, even under nohup" {
    ! is_sanitized || skip 'a hang-up can hang LeakSanitizer'
    open_terminal 80 24 env --ignore-signal=HUP "$SYNTHETIC" 0 2
    expect spinner
    term kill-server
    wait_until is_gone "$(<"$TMP/pid")"
}

@test "top shows a live process: a thread that never ran, and one that a quota holds" {
    make_cgroup cpu
    set_quota "$CGROUP" 2000 100000
    start_workload actors capped:spin dozer:sleep
    move_to_cgroup "$CGROUP" "$PID"
    open_terminal 80 24 env NO_COLOR=1 "$TIDEMARK" top -p "$PID" -i 400ms
    expect '3 threads.*capped +[RsW]*T{9,}.*dozer +·{17} +0 +0 +0 +0 +- +0'
    press 3 && expect "1 row.*${CGROUP##*/} "
    press q && expect_exit 0
}

@test "top -r shows the totals that stat -r gives" {
    "$TIDEMARK" record -o "$TMP/run.tmk" -- "$WORKLOADS/actors" worker:work=80,sleep=250,quit >/dev/null
    "$TIDEMARK" stat -r "$TMP/run.tmk" -i 1h -f json >"$OUT"
    # shellcheck disable=SC2016 # for the inner shell
    open_terminal 80 24 sh -c 'cat "$2" | "$1" top -r - -i 1h' - "$TIDEMARK" "$TMP/run.tmk"
    expect ' 1 of 1¶.*worker +[^ ]+ +([0-9.]+) '
    assert_json "$OUT" "100 * (of(\"thread\") | map(select(.comm == \"worker\"))[0].run_ns) /
        last.dur_ns | near(${BASH_REMATCH[1]}; 0; 0.06)"
    press q && expect_exit 0
}

@test "top ends with its program, and with that program's status" {
    open_terminal 80 24 "$TIDEMARK" top -- "$WORKLOADS/actors" waiter:gate,quit=7
    expect '([0-9]+) actors '
    kill -USR1 "${BASH_REMATCH[1]}"
    expect_exit 7
}

@test "top refuses a pipe, a terminal that cannot draw it, and an interval of zero" {
    assert_refused 2 "needs a terminal.*stat" top
    assert_refused 2 "--interval" top -i 0
    open_terminal 100 24 env TERM=dumb "$TIDEMARK" top
    expect_exit 1
    expect 'TERM=dumb cannot move the cursor'
}
