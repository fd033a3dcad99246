/* cmocka, and a seeded generator for property tests. Include it after the headers under test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "types.h"

#undef fail
#include <cmocka.h>

static u64 random_state = 1;

INLINE u64 random_bits(void)
{
    random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
    return random_state ^ random_state >> 29;
}

INLINE i64 random_below(i64 limit)
{
    return (i64)((random_bits() >> 8) % (u64)limit);
}
