#include "live/pump.h"

#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/worker.h"

/* Past this, messages stay in the ring, and the kernel counts what does not fit there. */
#define QUEUE_LIMIT (128 << 20)
#define BLOCK_SIZE (256 << 10)
#define SPARE_BLOCKS 16

#define REVIEW_PERIOD_NS (100 * MILLISECOND)
#define ANCHOR_PERIOD_NS (100 * MILLISECOND)

/* Messages, each after its size as a u64. */
struct block {
    struct block *next;
    size_t used;
    size_t capacity;
    u8 bytes[];
};

struct pump {
    struct kernel *kernel;
    struct ring_buffer *ring;
    pthread_t thread;
    bool running;
    int epoll_fd;
    int nudge_fd;
    int alarm_fd;
    atomic_bool stopping;
    atomic_bool review_wanted;

    pthread_mutex_t lock; /* for the ring and all below */
    struct block *first;
    struct block *last;
    struct block *spares;
    int spare_count;
    size_t queued;
};

static struct block *add_block(struct pump *pump, size_t needed)
{
    struct block *block = needed <= BLOCK_SIZE ? pump->spares : NULL;

    if (block) {
        pump->spares = block->next;
        pump->spare_count--;
    } else {
        size_t capacity = max_i64((i64)needed, BLOCK_SIZE);

        block = xrealloc(NULL, 1, sizeof(*block) + capacity);
        block->capacity = capacity;
    }
    block->next = NULL;
    block->used = 0;
    *(pump->last ? &pump->last->next : &pump->first) = block;
    return pump->last = block;
}

static size_t padded(size_t size)
{
    return (size + sizeof(u64) - 1) & -sizeof(u64);
}

static int enqueue(void *context, void *data, size_t size)
{
    const struct message *message = data;
    struct pump *pump = context;
    struct block *block = pump->last;
    size_t needed = sizeof(u64) + padded(size);

    if (message->type == MESSAGE_REVIEW) {
        if (!atomic_exchange(&pump->review_wanted, true))
            eventfd_write(pump->nudge_fd, 1);
        return 0;
    }
    if (message->type == MESSAGE_TARGETS_GONE) {
        eventfd_write(pump->alarm_fd, 1);
        return 0;
    }
    if (!block || block->capacity - block->used < needed)
        block = add_block(pump, needed);
    memcpy(block->bytes + block->used, &(u64){size}, sizeof(u64));
    memcpy(block->bytes + block->used + sizeof(u64), data, size);
    block->used += needed;
    pump->queued += needed;
    return pump->queued < QUEUE_LIMIT ? 0 : -ENOBUFS;
}

static void drain(struct pump *pump)
{
    pthread_mutex_lock(&pump->lock);
    if (pump->queued < QUEUE_LIMIT)
        ring_buffer__consume(pump->ring);
    pthread_mutex_unlock(&pump->lock);
}

/* No hook sees a change of user, or, but for the switch hook, the last targets become zombies. */
static bool needs_polling(const struct kernel *kernel)
{
    volatile struct shared *shared = kernel->shared;

    return kernel->settings->by_user || (shared->ends_with_targets && shared->exiting > 0 &&
                                         shared->exiting >= shared->selected);
}

static void *pump_run(void *context)
{
    struct pump *pump = context;
    i64 anchor_at = now_ns() + ANCHOR_PERIOD_NS;
    i64 review_allowed_at = 0;
    i64 review_due_at = 0;

    worker_run_first();
    while (!pump->stopping) {
        struct epoll_event events[2];
        i64 wake_at = pump->review_wanted ? min_i64(anchor_at, review_allowed_at) : anchor_at;
        i64 wait_ns = max_i64(wake_at - now_ns(), 0);

        epoll_wait(pump->epoll_fd, events, 2, (int)((wait_ns + MILLISECOND - 1) / MILLISECOND));
        drain(pump);

        i64 now = now_ns();

        if (now >= anchor_at) {
            kernel_anchor(pump->kernel);
            anchor_at = now + ANCHOR_PERIOD_NS;
        }
        if (now >= review_allowed_at && (atomic_exchange(&pump->review_wanted, false) ||
                                         (needs_polling(pump->kernel) && now >= review_due_at))) {
            kernel_review(pump->kernel);

            i64 took = now_ns() - now;

            review_allowed_at = now + 10 * took;
            review_due_at = now + max_i64(REVIEW_PERIOD_NS / 2, 50 * took);
        }
    }
    return NULL;
}

/* Edge-triggered: the ring is readable whenever it is not empty, and we want only its wake-ups. */
static int watch(struct pump *pump, int fd)
{
    return epoll_ctl(pump->epoll_fd, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN | EPOLLET});
}

int pump_start(struct pump **started, struct kernel *kernel)
{
    struct pump *pump = *started = xcalloc(1, sizeof(*pump));
    int ring_fd = bpf_map__fd(kernel->bpf->maps.ring);
    pthread_mutexattr_t inheriting;

    pump->kernel = kernel;
    pthread_mutexattr_init(&inheriting);
    pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&pump->lock, &inheriting);
    pump->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    pump->nudge_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pump->alarm_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pump->ring = ring_buffer__new(ring_fd, enqueue, pump, NULL);
    if (!pump->ring || pump->alarm_fd < 0 || watch(pump, ring_fd) || watch(pump, pump->nudge_fd))
        return fail("cannot read the kernel's ring buffer: %m");
    pump->running = !worker_start(&pump->thread, "tidemark-pump", pump_run, pump);
    return pump->running ? 0 : FAILED;
}

static void free_blocks(struct block *block)
{
    for (struct block *next; block; block = next) {
        next = block->next;
        free(block);
    }
}

void pump_stop(struct pump *pump)
{
    if (!pump)
        return;
    pump->stopping = true;
    eventfd_write(pump->nudge_fd, 1);
    if (pump->running)
        pthread_join(pump->thread, NULL);
    ring_buffer__free(pump->ring);
    close(pump->epoll_fd);
    close(pump->nudge_fd);
    close(pump->alarm_fd);
    free_blocks(pump->first);
    free_blocks(pump->spares);
    free(pump);
}

void pump_shed(struct pump *pump)
{
    pthread_mutex_lock(&pump->lock);

    struct block *spares = pump->spares;

    pump->spares = NULL;
    pump->spare_count = 0;
    pthread_mutex_unlock(&pump->lock);
    free_blocks(spares);
}

static void recycle(struct pump *pump, struct block *block)
{
    pthread_mutex_lock(&pump->lock);
    pump->queued -= block->used;
    if (pump->spare_count < SPARE_BLOCKS) {
        block->next = pump->spares;
        pump->spares = block;
        pump->spare_count++;
        block = NULL;
    }
    pthread_mutex_unlock(&pump->lock);
    free(block);
}

/* Returns whether the ring was emptied. */
static bool deliver_queued(struct pump *pump, message_handler *each, void *context)
{
    pthread_mutex_lock(&pump->lock);

    bool emptied = pump->queued < QUEUE_LIMIT && ring_buffer__consume(pump->ring) >= 0;
    struct block *block = pump->first;

    pump->first = pump->last = NULL;
    pthread_mutex_unlock(&pump->lock);

    for (struct block *next; block; block = next) {
        next = block->next;
        for (size_t at = 0, size; at < block->used; at += sizeof(u64) + padded(size)) {
            memcpy(&size, block->bytes + at, sizeof(u64));
            each(context, (const struct message *)(block->bytes + at + sizeof(u64)), size);
        }
        recycle(pump, block);
    }
    return emptied;
}

void pump_deliver(struct pump *pump, message_handler *each, void *context)
{
    if (!deliver_queued(pump, each, context))
        deliver_queued(pump, each, context);
}

int pump_alarm_fd(const struct pump *pump)
{
    return pump->alarm_fd;
}
