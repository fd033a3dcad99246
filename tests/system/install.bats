#!/usr/bin/env bats
# make install, deb and static, each used from outside the checkout; manual pages and completion.

load helpers

ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")

setup() {
    cd "$TMP" || return
}

# Not a part of the make that runs the tests, whose jobs and variables it would inherit.
make_in() {
    env -u MAKEFLAGS -u MAKELEVEL -u BUILD make -s -C "$@"
}

make_here() {
    ! is_sanitized || skip 'packages are made of the ordinary build'
    make_in "$ROOT" BUILD="$(realpath --relative-base="$ROOT" "${TIDEMARK%/*}")" "$@"
}

# The job's output is in $OUT: a thread worked for 50 ms of its own CPU clock.
JOB=(stat -f json -- "$WORKLOADS/actors" 'worker:work=50,quit')
assert_job_done() {
    assert_json "$OUT" 'well_formed,
        (of("thread") | map(select(.comm == "worker")) | total(.run_ns) | between(49e6; 250e6))'
}

flags_in_help() {
    "$TIDEMARK" "$1" --help | sed -nE 's/^ +(-., )? *(--[a-z-]+)(=| |$).*/\2/p' | sort -u
}

@test "make install fills DESTDIR under PREFIX, and make uninstall empties it" {
    make_here install DESTDIR="$TMP/a stage" PREFIX=/opt/t
    cd "a stage/opt/t"
    bin/tidemark "${JOB[@]}" >"$OUT"
    assert_job_done
    ls share/man/man1/tidemark{,-stat,-serve}.1 share/bash-completion/completions/tidemark \
        share/zsh/site-functions/_tidemark share/tidemark/alerts.yml share/doc/tidemark/docs/recording*.md
    grep -q '^ExecStart=/opt/t/bin/tidemark serve' lib/systemd/system/tidemark.service
    make_here uninstall DESTDIR="$TMP/a stage" PREFIX=/opt/t
    [ -z "$(find "$TMP/a stage" -not -type d)" ]
}

@test "the .deb has no lintian errors, and does the job once unpacked" {
    local deb
    deb=$(make_here deb | awk '$1 == "DEB" {print $2}')
    [ -n "$deb" ] || make_here deb
    deb=$(cd "$ROOT" && realpath "$deb")
    lintian --allow-root --fail-on error "$deb"
    dpkg-deb --field "$deb" Depends | grep -q libbpf1
    dpkg-deb --extract "$deb" unpacked
    unpacked/usr/bin/tidemark "${JOB[@]}" >"$OUT"
    assert_job_done
}

@test "in a guest, the static binary does the job with no libraries, and serves under systemd" {
    [ "$(uname -m)" = x86_64 ] || skip 'the guests are x86-64'
    local static=$TIDEMARK-static
    make_here static 2>/dev/null || make_here static
    GUEST_MEMORY=1G BUILD=${static%/*} TIDEMARK=$static "$ROOT/tests/guest/boot" 6.1 tests/guest/deploy \
        packaging/tidemark.service /usr/lib/systemd/systemd{,-executor} | tee guest
    grep -v '^service: ' guest >"$OUT"
    assert_json "$OUT" 'well_formed, (of("thread") | map(.comm) | equals(["busybox"])),
        (of("thread")[0] | .sleep_ns + .wait_ns | between(4.5e8; 1e11))'
    grep -qE '/tidemark.service",comm="tidemark",state="run"} [0-9.]*[1-9]' guest
    grep -qE 'Uid:.[1-9]' guest
    grep -qE 'CapEff:.000000c000000000' guest
    grep -qE 'Seccomp:.2' guest
}

@test "a clone by local git URL builds, and does the job" {
    ! is_sanitized || skip 'the clone would be built without sanitizers, again'
    git -C "$ROOT" -c safe.directory="$ROOT" rev-parse HEAD >/dev/null || skip 'not a git checkout'
    git config --file "$TMP/gitconfig" safe.directory '*'
    GIT_CONFIG_GLOBAL=$TMP/gitconfig git clone --quiet --depth 1 "file://$ROOT" clone
    make_in clone -j"$(nproc)" CFLAGS=-O0
    clone/build/tidemark "${JOB[@]}" >"$OUT"
    assert_job_done
}

@test "each manual page is valid roff, and has the flags of its command's help" {
    local command
    "$TIDEMARK" generate man | MANWIDTH=80 man --warnings -l - >overview 2>"$ERR"
    for command in $("$TIDEMARK" generate commands); do
        grep -qF "tidemark-$command(1)" overview
        "$TIDEMARK" generate man "$command" | MANWIDTH=80 man --warnings -l - 2>>"$ERR" |
            sed -n '/^OPTIONS/,/^[A-Z]/p' | sed -nE 's/^ {7}(-., )?(--[a-z-]+).*/\2/p' | sort -u >page
        grep -q -- --help page
        flags_in_help "$command" | diff - page
    done
    [ ! -s "$ERR" ]
    assert_refused 2 "no command 'nothing'" generate man nothing
}

# bash_offers WORD...: what bash completion offers for the last word, sorted, on one line.
bash_offers() {
    bash -c 'source completion; COMP_WORDS=(tidemark "$@") COMP_CWORD=$#; _tidemark
        printf "%s\n" "${COMPREPLY[@]}"' - "$@" | sort -u | xargs
}

@test "bash completes commands, the flags of each one's help, and their values" {
    local command
    "$TIDEMARK" generate bash >completion
    [ "$(bash_offers '')" = "$("$TIDEMARK" generate commands | sort | xargs)" ]
    for command in $("$TIDEMARK" generate commands); do
        [ "$(bash_offers "$command" --)" = "$(flags_in_help "$command" | xargs)" ]
    done
    [ "$(bash_offers -f j)" = json ]
    [ "$(bash_offers top --clock = r)" = 'realtime relative' ]
    [ "$(bash_offers serve --by cgroup,cp)" = cgroup,cpu ]
    [[ " $(bash_offers stat -p "1,$$") " == *" 1,$$ "* ]]
    [ "$(bash_offers stat --duration '')" = '' ]
    [[ $(bash_offers stat -- bat) == *bats* ]]
}

zsh_terminal() {
    tmux -S "$TMP/tmux" -f /dev/null "$@" 3>&-
}

zsh_shows() {
    zsh_terminal capture-pane -p | grep -qE -- "$1"
}

# zsh_completes TEXT REGEX: the screen after TEXT and a tab.
zsh_completes() {
    zsh_terminal send-keys C-u C-l "tidemark $1" Tab
    wait_until zsh_shows "$2" || fail "$(zsh_terminal capture-pane -p)"
}

@test "zsh completes commands, flags and their values" {
    local command
    "$TIDEMARK" generate zsh >_tidemark
    echo "fpath=('$TMP' \$fpath); autoload compinit; compinit -u -D; PS1='ready '" >.zshrc
    ZDOTDIR=$TMP zsh_terminal new-session -d -x 160 -y 70 zsh -d
    defer zsh_terminal kill-server
    wait_until zsh_shows ready
    zsh_completes s 'serve +-- Metrics for Prometheus'
    zsh_completes 'serve --li' 'serve --listen='
    zsh_completes 'serve --by cgroup,cp' 'cgroup,cpu'
    zsh_completes '-f j' 'tidemark -f json'
    zsh_completes 'stat -- lintia' 'stat -- lintian'
    for command in $("$TIDEMARK" generate commands); do
        zsh_completes "$command --verb" "$command --verbose"
    done
}
