#include "jvm/hotspot/target.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"

/* A thousand frames that were never seen before need about half of this. */
#define SAMPLE_BUDGET (64LL << 20)
#define SMALLEST_CHARGE 64
#define USER_SPACE_END (1ULL << 56)

struct page {
    u64 address;
    u64 epoch;
    u8 bytes[TARGET_PAGE_SIZE];
};

/* Unlike a pid, the file stays with this address space through exit, exec and reuse of the id. */
int target_open(struct target *target, int pid)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/mem", pid);
    target->fd = open(path, O_RDONLY | O_CLOEXEC);
    return target->fd < 0 ? -errno : 0;
}

void target_close(struct target *target)
{
    if (target->fd >= 0)
        close(target->fd);
    for (size_t i = 0; i < TARGET_PAGES; i++)
        free(target->pages[i]);
}

void target_serve(struct target *target, const struct stack_bytes *stack)
{
    if (stack->taken_ns == target->sample_ns && stack->base == target->sample_base)
        return;
    target->sample_ns = stack->taken_ns;
    target->sample_base = stack->base;
    target->budget = SAMPLE_BUDGET;
    if (stack->taken_ns >= target->epoch_ns) {
        target->oldest_good_epoch = ++target->epoch;
        target->epoch_ns = now_ns();
    }
}

static const struct page *fetch_page(struct target *target, struct page **slot, u64 address)
{
    ssize_t got = 0;

    if (!*slot)
        *slot = xcalloc(1, sizeof(**slot));
    /* A page is read whole or not at all, so a failure leaves the old one as it was. */
    if (!target->gone)
        got = pread(target->fd, (*slot)->bytes, TARGET_PAGE_SIZE, (off_t)address);
    target->budget -= TARGET_PAGE_SIZE;
    /* A hole gives EIO; only an address space that has ended gives nothing. */
    if (got == 0) {
        target->gone = true;
        return (*slot)->address == address ? *slot : NULL;
    }
    if (got != TARGET_PAGE_SIZE)
        return NULL;
    (*slot)->address = address;
    (*slot)->epoch = target->epoch;
    return *slot;
}

static const struct page *find_page(struct target *target, u64 address)
{
    u64 number = address / TARGET_PAGE_SIZE;
    struct page **slot = &target->pages[(number + number / TARGET_PAGES * 613) % TARGET_PAGES];

    if (*slot && (*slot)->address == address && target_is_current(target, (*slot)->epoch))
        return *slot;
    return fetch_page(target, slot, address);
}

bool target_read(struct target *target, u64 address, void *buffer, size_t size)
{
    target->budget -= max_i64(size, SMALLEST_CHARGE);
    if (target->budget < 0 || address < TARGET_PAGE_SIZE || address >= USER_SPACE_END)
        return false;
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % TARGET_PAGE_SIZE;
        size_t part = min_i64(size - done, TARGET_PAGE_SIZE - offset);
        const struct page *page = find_page(target, address + done - offset);

        if (!page)
            return false;
        memcpy((u8 *)buffer + done, page->bytes + offset, part);
        done += part;
    }
    return true;
}

bool target_string(struct target *target, u64 address, char *text, size_t size)
{
    u64 start = target_pointer(target, address);
    size_t length = 0;

    /* A page at a time, since the one after the string may be a hole. */
    while (length < size - 1) {
        size_t part =
            min_i64(size - 1 - length, TARGET_PAGE_SIZE - (start + length) % TARGET_PAGE_SIZE);
        size_t found = target_read(target, start + length, text + length, part)
                           ? strnlen(text + length, part)
                           : 0;

        length += found;
        if (found < part)
            break;
    }
    text[length] = '\0';
    return length > 0;
}
