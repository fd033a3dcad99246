/*
 * Reads of a JVM's memory, which changes as it is read and is not trusted.
 *
 * What was read after a sample was taken is good for that sample. Samples come in batches, so time
 * is cut into epochs: a new one starts at the first sample that is younger than the current one,
 * and within an epoch each page costs one system call. Once the JVM is gone, old pages are all
 * there is, and stay good.
 */
#pragma once

#include "stacks/runtime.h"

#define TARGET_PAGE_SIZE 4096
#define TARGET_PAGES 2048

struct target {
    int fd;
    bool gone;
    u64 epoch;
    u64 oldest_good_epoch; /* the current one, but see target_trust_since() */
    i64 epoch_ns;
    i64 sample_ns;
    u64 sample_base;
    i64 budget; /* bytes that this sample may still read */
    struct page *pages[TARGET_PAGES];
};

/* Returns 0 or a negative errno. Close it either way. */
int target_open(struct target *target, int pid);
void target_close(struct target *target);

/* Says which sample the reads that follow are for. */
void target_serve(struct target *target, const struct stack_bytes *stack);

/* Whether what was derived from reads in `epoch` still holds. */
INLINE bool target_is_current(const struct target *target, u64 epoch)
{
    return epoch >= target->oldest_good_epoch || target->gone;
}

/* For reading what is known not to have changed since `epoch`. Undo with target->epoch. */
INLINE void target_trust_since(struct target *target, u64 epoch)
{
    target->oldest_good_epoch = epoch;
}

bool target_read(struct target *target, u64 address, void *buffer, size_t size);

/* An unsigned number of up to 8 bytes, or 0 where it cannot be read. */
INLINE u64 target_number(struct target *target, u64 address, size_t size)
{
    u64 value = 0;

    return target_read(target, address, &value, size) ? value : 0;
}

INLINE u64 target_pointer(struct target *target, u64 address)
{
    return target_number(target, address, sizeof(u64));
}

INLINE i32 target_int(struct target *target, u64 address)
{
    return (i32)target_number(target, address, sizeof(i32));
}

/* The C string that the pointer at `address` leads to, cut to fit. False if it is empty. */
bool target_string(struct target *target, u64 address, char *text, size_t size);
