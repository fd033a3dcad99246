/* Matching a thread's name against a glob, in a fixed number of steps that BPF can take. */
#pragma once

#include "types.h"

/* Bit N of each word stands for "N characters of the pattern have matched". */
struct glob {
    u16 accepts[256]; /* by byte: the positions that it may advance from */
    u16 stars;        /* the positions at a `*` */
    u16 end;
};

INLINE bool glob_match(const struct glob *glob, const char comm[COMM_SIZE])
{
    u32 alive = 1;

    for (int i = 0; i < COMM_SIZE - 1 && comm[i]; i++)
        alive = (alive & glob->accepts[(u8)comm[i]]) << 1 | (alive & glob->stars);
    return alive & glob->end;
}
