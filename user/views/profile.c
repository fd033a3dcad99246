#include "views/profile.h"

#include <string.h>

const char *const profile_mode_names[] = {"cpu", "off-cpu", "wall", NULL};
const char *const frame_choice_names[] = {"all", "user", "kernel", "java", NULL};

void profile_free(struct profile *profile)
{
    vec_for_each (thread, &profile->threads)
        free(*thread);
    vec_free(&profile->threads);
    vec_free(&profile->entries);
    vec_free(&profile->losses);
    map_free(&profile->chosen, NULL);
    pool_free(&profile->pool);
}

struct profile_thread *profile_add_thread(struct profile *profile)
{
    struct profile_thread *thread = xcalloc(1, sizeof(*thread));

    *vec_add(&profile->threads) = thread;
    return thread;
}

void profile_add_loss(struct profile *profile, const char *what, i64 count)
{
    what = profile_text(profile, what);
    for (size_t i = 0; i < profile->losses.count; i++) {
        struct profile_loss *loss = &profile->losses.items[i];

        if (loss->what != what || (loss->count == UNMEASURED) != (count == UNMEASURED))
            continue;
        if (count != UNMEASURED)
            loss->count += count;
        return;
    }
    *vec_add(&profile->losses) = (struct profile_loss){what, count};
}

const char *profile_text(struct profile *profile, const char *text)
{
    return intern(&profile->pool.texts, text);
}

static bool is_chosen(enum frame_choice choice, const struct frame *frame)
{
    if (choice == FRAMES_JAVA)
        return frame->java;
    return (frame->kind == FRAME_KERNEL) == (choice == FRAMES_KERNEL);
}

const struct stack *profile_choose_frames(struct profile *profile, const struct stack *stack)
{
    if (profile->frames == FRAMES_ALL)
        return stack;
    const struct stack *chosen = map_get(&profile->chosen, (u64)stack);
    if (chosen)
        return chosen;

    VEC(const struct frame *) kept = {0};
    for (u32 i = 0; i < stack->depth; i++)
        if (is_chosen(profile->frames, stack->frames[i]))
            *vec_add(&kept) = stack->frames[i];
    chosen = pool_stack(&profile->pool, kept.items, (u32)kept.count,
                        stack->cut && profile->frames != FRAMES_KERNEL);
    vec_free(&kept);
    map_put(&profile->chosen, (u64)stack, (void *)chosen);
    return chosen;
}

void profile_merge_entries(struct profile *profile)
{
    struct profile_entry *kept = profile->entries.items;
    struct map keys = {0};
    struct map firsts = {0};

    vec_for_each (entry, &profile->entries) {
        const u64 parts[] = {(u64)entry->thread, (u64)entry->stack, entry->state};
        u64 key = (u64)intern_bytes(&keys, parts, sizeof(parts));
        struct profile_entry *first = map_get(&firsts, key);

        if (first) {
            first->samples += entry->samples;
            first->weight += entry->weight;
        } else {
            *kept = *entry;
            map_put(&firsts, key, kept++);
        }
    }
    profile->entries.count = firsts.count;
    map_free(&firsts, NULL);
    map_free(&keys, intern_free);
}

struct profile_sums profile_sum(const struct profile *profile)
{
    struct profile_sums sums = {0};

    vec_for_each (entry, &profile->entries) {
        sums.samples += entry->samples;
        sums.weight += entry->weight;
        sums.by_state[entry->state] += entry->weight;
        if (!entry->stack && entry->state != STATE_STOLEN)
            sums.stackless_weight += entry->weight;
        if (entry->stack && entry->stack->cut) {
            sums.cut_samples += entry->samples;
            sums.cut_weight += entry->weight;
        }
    }
    return sums;
}

static const char *unit_name(const struct profile *profile)
{
    return profile->unit ? profile->unit : "time";
}

static void scale_to(struct profile *profile, i64 total)
{
    i64 whole = profile_sum(profile).weight, seen = 0, given = 0;

    vec_for_each (entry, &profile->entries) {
        seen += entry->weight;
        entry->weight = share_of(total, seen, whole) - given;
        given += entry->weight;
    }
}

int profile_align(struct profile *profile, struct profile *baseline, bool normalize)
{
    if (strcmp(unit_name(profile), unit_name(baseline)) != 0)
        return fail("cannot compare a profile of %s with one of %s: take both with the same -e",
                    unit_name(profile), unit_name(baseline));
    if (normalize)
        scale_to(baseline, profile_sum(profile).weight);
    return 0;
}
