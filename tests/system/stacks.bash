# shellcheck shell=bash disable=SC2034 # the variables are for the tests
# What the tests of stacks share.

load helpers

SCENES=$WORKLOADS/scenes
SCENERY=$WORKLOADS/scenery

# Emulation is too slow for the usual rate.
RATE=$(in_guest && echo 99 || echo 997)

# profile_of PROGRAM ARG...: its stacks on the CPU, in $OUT.
profile_of() {
    "$TIDEMARK" profile -F "$RATE" -f json -- "$@" >"$OUT" 2>"$ERR"
}

# assert_stacks FILTER [JQ_OPTION...]: assert_json on $OUT, with stacks.jq.
assert_stacks() {
    assert_json "$OUT" "include \"stacks\"; $1" "${@:2}"
}

# is_paused PID: it is asleep in pause().
is_paused() {
    [[ $(<"/proc/$1/syscall") == '34 '* ]]
}

# is_sampling PID: it has opened a perf event on each CPU.
is_sampling() {
    (($(stat -c %N "/proc/$1/fd/"* 2>/dev/null | grep -c perf_event) >= $(nproc)))
}
