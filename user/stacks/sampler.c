/* The probe: it turns the stack programs on, and puts the resolver's samples into the timeline. */
#include "stacks/sampler.h"

#include <unistd.h>

#include "base/clock.h"
#include "live/kernel.h"
#include "live/probe.h"
#include "stacks/cpu_events.h"
#include "stacks/intake.h"

#define SMALLEST_RING (8 << 20)
#define LARGEST_RING (64 << 20)
#define RING_PER_CPU (512 << 10)

struct sampler {
    struct probe probe;
    struct sampler_options options;
    struct cpu_events events;
    struct live *live;
    const volatile u64 *kernel_lost;
    VEC(struct bpf_link *) hooks;
    struct bpf_link *sweep;
    struct unwinder *unwinder;
    struct resolver *resolver;
    struct intake *intake;
    resolved_list samples;
    i64 start_ts;
    i64 checked_ts;
    i64 lost_in_kernel; /* reported so far */
};

static int sampler_configure(struct probe *probe, struct tidemark_bpf *bpf)
{
    const struct sampler_options *options = &((struct sampler *)probe)->options;
    int err = bpf_enable(bpf, "stack_ring stack_processes stack_note_mmap stack_name_address");
    u32 ring = SMALLEST_RING;

    if (!err && options->on_cpu)
        err = bpf_enable(bpf, "stack_sample");
    if (!err && options->off_cpu)
        err = bpf_enable(bpf, "stack_switch stack_birth stack_sweep stack_small stack_large");
    if (!err && options->wakers)
        err = bpf_enable(bpf, "stack_waker");
    while (ring < LARGEST_RING && ring < sysconf(_SC_NPROCESSORS_ONLN) * RING_PER_CPU)
        ring *= 2;
    bpf_map__set_max_entries(bpf->maps.stack_ring, ring);
    bpf->rodata->stack_wake_bytes = ring / 8;
    return err;
}

static int attach_hooks(struct sampler *sampler, struct tidemark_bpf *bpf)
{
    const struct bpf_program *hooks[] = {bpf->progs.stack_note_mmap, bpf->progs.stack_switch,
                                         bpf->progs.stack_birth, bpf->progs.stack_waker};

    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        struct bpf_link *link;

        if (!bpf_program__autoload(hooks[i]))
            continue;
        link = bpf_program__attach(hooks[i]);
        if (!link)
            return fail("cannot attach to %s: %m", bpf_program__section_name(hooks[i]));
        *vec_add(&sampler->hooks) = link;
        if (hooks[i] == bpf->progs.stack_note_mmap)
            bpf->bss->stack_mmaps_since = now_ns();
    }
    if (!sampler->options.off_cpu)
        return 0;
    sampler->sweep = bpf_program__attach_iter(bpf->progs.stack_sweep, NULL);
    return sampler->sweep ? 0 : fail("cannot make a task iterator for stacks: %m");
}

/* Before the run begins, so that every stretch which is open by then has a stack. */
static int sampler_start(struct probe *probe, struct tidemark_bpf *bpf)
{
    struct sampler *sampler = (struct sampler *)probe;
    int err;

    sampler->kernel_lost = &bpf->bss->stacks_lost;
    err = attach_hooks(sampler, bpf);
    if (err)
        return err;
    sampler->unwinder = unwinder_new((struct kernel_namer){
        bpf_program__fd(bpf->progs.stack_name_address), bpf->bss->stack_name});
    if (sampler->options.names_later)
        unwinder_postpone_names(sampler->unwinder);
    sampler->resolver = resolver_start(sampler->unwinder);
    if (sampler->resolver)
        sampler->intake = intake_start(sampler->resolver, bpf_map__fd(bpf->maps.stack_ring),
                                       sampler->sweep, &bpf->bss->stack_sweep_wanted,
                                       sampler->options.names_later && !sampler->options.off_cpu);
    if (!sampler->intake)
        return FAILED;
    return sampler->options.on_cpu ? cpu_events_open(&sampler->events, bpf->progs.stack_sample) : 0;
}

static int sampler_attach(struct probe *probe, struct live *live, struct tidemark_bpf *bpf)
{
    ((struct sampler *)probe)->live = live;
    return 0;
}

static void inject_sample(struct sampler *sampler, const struct resolved *resolved)
{
    struct event event = {.type = EVENT_STACK, .cpu = -1};
    struct sample *sample;

    if (resolved->sample.state == STATE_RUN && resolved->ts <= sampler->start_ts) {
        stack_release(resolved->sample.stack);
        return;
    }
    /* A sleeper is dated from when it fell asleep, which may be before the run. */
    event.ts = max_i64(resolved->ts, sampler->start_ts + 1);
    event.sample = sample = xrealloc(NULL, 1, sizeof(*sample));
    *sample = resolved->sample;
    if (sample->state == STATE_RUN && !sample->waker && !cpu_events_are_clocks(&sampler->events))
        sample->event = sampler->events.name;
    live_inject(sampler->live, &event, resolved->thread, sample);
}

static void report_loss(struct sampler *sampler, i64 lost, i64 ts)
{
    i64 in_kernel = (i64)*sampler->kernel_lost;
    struct event event = {.type = EVENT_LOST, .cpu = -1, .ts = ts};

    event.lost.what = "stacks";
    event.lost.count = lost + in_kernel - sampler->lost_in_kernel;
    event.lost.dur_ns = max_i64(ts - sampler->checked_ts, 0);
    if (event.lost.count)
        live_inject(sampler->live, &event, 0, NULL);
    sampler->lost_in_kernel = in_kernel;
    sampler->checked_ts = ts;
}

static i64 sampler_catch_up(struct probe *probe, i64 ts)
{
    struct sampler *sampler = (struct sampler *)probe;
    i64 lost = 0;
    i64 complete = resolver_take(sampler->resolver, &sampler->samples, &lost);

    vec_for_each (resolved, &sampler->samples)
        inject_sample(sampler, resolved);
    sampler->samples.count = 0;
    report_loss(sampler, lost, ts);
    cpu_events_refresh(&sampler->events);
    return min_i64(complete, ts);
}

static void sampler_observe(struct probe *probe, const struct event *event)
{
    struct sampler *sampler = (struct sampler *)probe;

    if (UNLIKELY(event->type == EVENT_START))
        sampler->start_ts = sampler->checked_ts = event->ts;
    if (LIKELY(event->type != EVENT_PRESENT && event->type != EVENT_CHANGE) || !sampler->sweep)
        return;
    if (event->type == EVENT_PRESENT ? event->thread->who.selected
                                     : event->next->selected && !event->thread->who.selected)
        intake_sweep(sampler->intake);
}

static void stop_sampling(struct sampler *sampler)
{
    cpu_events_close(&sampler->events);
    intake_stop(sampler->intake);
    sampler->intake = NULL;
    bpf_link__destroy(sampler->sweep);
    sampler->sweep = NULL;
    vec_for_each (link, &sampler->hooks)
        bpf_link__destroy(*link);
    vec_free(&sampler->hooks);
}

static void sampler_finish(struct probe *probe, i64 ts)
{
    struct sampler *sampler = (struct sampler *)probe;
    i64 lost = 0;

    stop_sampling(sampler);
    resolver_finish(sampler->resolver);
    resolver_take(sampler->resolver, &sampler->samples, &lost);
    vec_for_each (resolved, &sampler->samples) {
        /* Taken after the end, but of a stretch that began before it. */
        if (resolved->sample.state != STATE_RUN && resolved->since < ts - 1)
            resolved->ts = min_i64(resolved->ts, ts - 1);
        if (resolved->ts <= ts)
            inject_sample(sampler, resolved);
    }
    report_loss(sampler, lost, ts);
}

static void sampler_free(struct probe *probe)
{
    struct sampler *sampler = (struct sampler *)probe;

    stop_sampling(sampler);
    resolver_free(sampler->resolver);
    unwinder_free(sampler->unwinder);
    vec_free(&sampler->samples);
    free(sampler);
}

const struct stack *sampler_redeem(const struct source_config *config, const struct stack *stack)
{
    vec_for_each (probe, &config->probes) {
        if ((*probe)->free == sampler_free)
            return unwinder_redeem(((struct sampler *)*probe)->unwinder, stack);
    }
    return stack;
}

int sampler_add(struct source_config *config, const struct sampler_options *options)
{
    struct cpu_events events = {0};
    struct sampler *sampler;
    int err = cpu_events_choose(&events, options);

    config->want |= WANT_THREADS | WANT_STACKS | (options->off_cpu ? WANT_SWITCHES : 0) |
                    (options->wakers ? WANT_WAKES : 0);
    if (err || config->recording)
        return err;
    sampler = xcalloc(1, sizeof(*sampler));
    sampler->options = *options;
    sampler->events = events;
    sampler->probe = (struct probe){
        .configure = sampler_configure,
        .start = sampler_start,
        .attach = sampler_attach,
        .catch_up = sampler_catch_up,
        .observe = sampler_observe,
        .finish = sampler_finish,
        .free = sampler_free,
    };
    *vec_add(&config->probes) = &sampler->probe;
    return 0;
}
