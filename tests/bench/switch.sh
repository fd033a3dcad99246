#!/bin/bash
# What `stat` adds to a context switch, beside an empty BPF program and libbpf-tools.
. "$(dirname "$0")/lib.bash"

contender 'empty program' '$BUILD/tests/bench/variants empty'
contender 'stat' '$TIDEMARK stat -f json'
contender 'runqlat' 'runqlat'
contender 'stat -p, another process' '$TIDEMARK stat -f json -p $BYSTANDER'
contender 'runqlat -p, another process' 'runqlat -p $BYSTANDER'
if [ -n "${EVERY_MODE:-}" ]; then
    contender 'stat --hist' '$TIDEMARK stat -f json --hist'
    contender 'stat --by thread,cpu' '$TIDEMARK stat -f json --by thread,cpu'
    contender 'stat -e page-faults' '$TIDEMARK stat -f json -e page-faults'
    contender 'cpudist' 'cpudist'
fi
ROUNDS=${ROUNDS:-11} compare_switch_cost
ratio 'runqlat' 'stat' 'target: at least 4'
ratio 'runqlat -p, another process' 'stat -p, another process' 'target: at least 2.5'
ratio 'stat -p, another process' 'empty program' 'target: at most 1.2'
