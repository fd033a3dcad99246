#include "views/delays.h"

#include <string.h>

#include "base/alloc.h"

/* A large table is slow, and a late culprit must find room: past this, only long delays get in. */
#define CROWDED_DELAYS 20000
#define LONG_DELAY_NS (5 * MILLISECOND)

struct pair {
    struct delay delay;
    u64 wait; /* the serial number of the wait that `wait_ns` is of */
    i64 wait_ns;
};

struct member {
    struct party party;
    struct pair *last; /* that it was the cause in: most often also the next */
};

struct delays {
    VEC(struct member *) members;
    struct map by_name;
    struct map pairs;
    const struct party *whom;
    u64 wait;
    VEC(const struct delay *) ranked;
};

static struct party *add_party(struct delays *delays)
{
    struct member *member = xcalloc(1, sizeof(*member));

    member->party = (struct party){.number = delays->members.count, .pid = NO_ID, .tid = NO_ID};
    *vec_add(&delays->members) = member;
    return &member->party;
}

struct delays *delays_new(void)
{
    struct delays *delays = xcalloc(1, sizeof(*delays));

    while (delays->members.count < PARTY_THREADS)
        add_party(delays);
    return delays;
}

void delays_free(struct delays *delays)
{
    vec_for_each (member, &delays->members)
        free(*member);
    vec_free(&delays->members);
    vec_free(&delays->ranked);
    map_free(&delays->by_name, NULL);
    map_free(&delays->pairs, free);
    free(delays);
}

u32 delays_join(struct delays *delays, const struct identity *who)
{
    char names[2][COMM_SIZE] = {0};

    memcpy(names[0], who->comm, strnlen(who->comm, COMM_SIZE - 1));
    memcpy(names[1], who->process, strnlen(who->process, COMM_SIZE - 1));

    u64 key = hash_bytes(names, sizeof(names));
    struct party *party = map_get(&delays->by_name, key);

    if (!party) {
        if (delays->members.count >= MAX_PARTIES)
            return PARTY_OTHERS;
        party = add_party(delays);
        memcpy(party->comm, names[0], COMM_SIZE);
        memcpy(party->process, names[1], COMM_SIZE);
        party->pid = who->pid;
        party->tid = who->tid;
        map_put(&delays->by_name, key, party);
    }
    if (party->pid != who->pid)
        party->pid = NO_ID;
    if (party->tid != who->tid)
        party->tid = NO_ID;
    return party->number;
}

void delays_begin(struct delays *delays, u32 whom)
{
    delays->whom = &delays->members.items[whom]->party;
    delays->wait++;
}

static struct pair *find_pair(struct delays *delays, const struct party *by,
                              const struct party *whom, i64 ns)
{
    const struct party *others = &delays->members.items[PARTY_OTHERS]->party;
    u64 key = (u64)by->number << 32 | whom->number;
    struct pair *pair = map_get(&delays->pairs, key);

    if (!pair && delays->pairs.count >= (ns < LONG_DELAY_NS ? CROWDED_DELAYS : MAX_DELAYS)) {
        by = whom = others;
        key = 0;
        pair = map_get(&delays->pairs, key);
    }
    if (!pair) {
        pair = xcalloc(1, sizeof(*pair));
        pair->delay = (struct delay){by, whom};
        map_put(&delays->pairs, key, pair);
    }
    return pair;
}

void delays_add(struct delays *delays, u32 by, i64 ns, bool estimated)
{
    struct member *member = delays->members.items[by];

    if (ns <= 0)
        return;
    if (!member->last || member->last->delay.whom != delays->whom)
        member->last = find_pair(delays, &member->party, delays->whom, ns);

    struct pair *pair = member->last;

    if (pair->wait != delays->wait) {
        pair->wait = delays->wait;
        pair->wait_ns = 0;
        pair->delay.waits++;
    }
    pair->wait_ns += ns;
    pair->delay.ns += ns;
    pair->delay.estimated |= estimated;
    pair->delay.max_ns = max_i64(pair->delay.max_ns, pair->wait_ns);
}

static int compare_delays(const void *first, const void *second)
{
    const struct delay *a = *(const struct delay *const *)first;
    const struct delay *b = *(const struct delay *const *)second;

    if (a->ns != b->ns)
        return a->ns < b->ns ? 1 : -1;
    if (a->by != b->by)
        return (int)a->by->number - (int)b->by->number;
    return (int)a->whom->number - (int)b->whom->number;
}

const struct delay *const *delays_ranked(struct delays *delays, size_t *count)
{
    delays->ranked.count = 0;
    map_for_each (entry, &delays->pairs)
        *vec_add(&delays->ranked) = &((struct pair *)entry->value)->delay;
    *count = delays->ranked.count;
    if (*count)
        qsort(delays->ranked.items, *count, sizeof(void *), compare_delays);
    return delays->ranked.items;
}
