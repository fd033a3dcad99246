#include "stacks/watch.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>

#include "base/clock.h"
#include "stacks/machine.h"
#include "stacks/ranges.h"

/* Reading one process's mappings again and again may take this long, and then 1 part in 100. */
#define READ_ALLOWANCE_NS (500 * MILLISECOND)
#define READ_SHARE 100

/* No version shows writable code growing, so where there is some, the mappings are read anew. */
#define GENERATED_CODE_NS (200 * MILLISECOND)

/* What the resolver has been told of a process. */
struct known {
    struct image image;
    range_list code; /* empty if its mappings could not be read */
    i64 stale_ts;
    i64 suspicion_ts; /* when its share will have covered the last read */
    i64 paid_ts;      /* when its share will have covered the reads so far */
    bool missed;      /* it had ended before the last read */
    bool sampled;     /* since the last pruning */
};

static bool needs_reading(const struct known *known, const struct image *image, u64 pc, i64 now)
{
    if (known->image.id != image->id)
        return true;
    if (known->image.version != image->version)
        return known->paid_ts <= now + READ_ALLOWANCE_NS * READ_SHARE;
    /* Reading on a suspicion keeps within the share, to leave the allowance for real changes. */
    if (known->suspicion_ts > now)
        return false;
    return now >= known->stale_ts || (known->code.count && !ranges_find(&known->code, pc));
}

static void remember_code(struct known *known, const struct maps *maps, i64 now)
{
    known->code.count = 0;
    known->stale_ts = maps && maps->generates_code ? now + GENERATED_CODE_NS : LLONG_MAX;
    for (size_t i = 0; maps && i < maps->areas.count; i++)
        ranges_add(&known->code, maps->areas.items[i].start, maps->areas.items[i].end, 0);
}

static void explain_refusal(struct watch *watch, i32 pid)
{
    if (!watch->explained)
        log_note("process %d, and others like it, get no user frames: reading the mappings of "
                 "another user's process takes CAP_SYS_PTRACE",
                 pid);
    watch->explained = true;
}

/* Has the resolver know the mappings of `process`, in which a thread was at `pc`. */
static struct known *follow(struct watch *watch, const struct maps_source *process, u64 pc, i64 now)
{
    struct known *known = map_get(&watch->processes, process->pid);
    struct maps *maps;
    i64 began;
    i64 debt;

    if (!known) {
        known = xcalloc(1, sizeof(*known));
        map_put(&watch->processes, process->pid, known);
    }
    known->sampled = true;
    if (!needs_reading(known, &process->image, pc, now))
        return known;
    watch->hurried_ts = now;
    began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    maps = maps_read(process);
    known->missed = !maps && errno == ESRCH;
    if (!maps && errno == EACCES && process->tid)
        explain_refusal(watch, process->pid);
    debt = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began) * READ_SHARE;
    known->paid_ts = max_i64(known->paid_ts, now) + debt;
    known->suspicion_ts = now + debt;
    known->image = process->image;
    remember_code(known, maps, now);
    if (maps)
        resolver_add_maps(watch->resolver, maps);
    return known;
}

static bool generates_code(const struct known *known)
{
    return known->stale_ts != LLONG_MAX;
}

/* Generated code is each process's own, and is named by its pid. */
static bool parent_will_do(struct watch *watch, const struct stack_record *record, u64 pc, i64 now)
{
    const struct maps_source parent = {
        record->ppid,
        {record->parent_id, record->parent_version, record->image.start_stack,
         record->image.end_code},
    };
    const struct known *known = follow(watch, &parent, pc, now);

    return known->image.version == parent.image.version && !generates_code(known) &&
           ranges_find(&known->code, pc);
}

static void take_listing(struct watch *watch, struct known *known,
                         const struct stack_record *record, i64 now)
{
    struct maps *maps = known->missed ? maps_from_listing(record) : NULL;

    if (!maps)
        return;
    remember_code(known, maps, now);
    resolver_add_maps(watch->resolver, maps);
}

void watch_add_record(struct watch *watch, const struct stack_record *record, i64 now)
{
    const struct maps_source own = {record->pid, record->image, record->tid, record->ppid};
    bool has_maps = (record->flags & RECORD_HAS_USER) && record->pid > 0;
    u64 pc = machine_saved_pc(record->registers);
    bool as_parent = (record->flags & RECORD_LIKE_PARENT) && parent_will_do(watch, record, pc, now);
    struct known *known = has_maps && !as_parent ? follow(watch, &own, pc, now) : NULL;

    if (known && generates_code(known))
        watch->hurried_ts = now;
    if (!(record->flags & RECORD_LISTING))
        resolver_add_record(watch->resolver, record, as_parent);
    else if (known)
        take_listing(watch, known, record, now);
}

static void known_free(void *value)
{
    struct known *known = value;

    vec_free(&known->code);
    free(known);
}

void watch_prune(struct watch *watch)
{
    VEC(i32) gone = {0};

    map_for_each (entry, &watch->processes) {
        struct known *known = entry->value;

        if (!known->sampled && kill((i32)entry->key, 0) && errno == ESRCH)
            *vec_add(&gone) = (i32)entry->key;
        known->sampled = false;
    }
    vec_for_each (pid, &gone) {
        known_free(map_remove(&watch->processes, *pid));
        resolver_forget(watch->resolver, *pid);
    }
    vec_free(&gone);
}

void watch_free(struct watch *watch)
{
    map_free(&watch->processes, known_free);
}
