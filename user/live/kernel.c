#include "live/kernel.h"

#include <bpf/bpf.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/parse.h"
#include "live/counters.h"
#include "live/host.h"
#include "live/probe.h"

#define KIB 1024

/* Sizes for each CPU, which keep `stat` within 1 MiB of kernel memory for each. */
#define SLOT_BYTES_PER_CPU (320 * KIB)
#define TRACKS_PER_CPU 2048
#define TOTALS_RING_PER_CPU (512 * KIB)
#define TIMELINE_RING_PER_CPU (4096 * KIB)

#define MOST_TRACKS 65536
#define LARGEST_RING (65536 * KIB)

/* Smaller corrections of a clock would be only the noise of measuring it. */
#define ANCHOR_STEP_NS 500

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
    PRINTF_LIKE(2, 0);

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
    return log_is_verbose() && level != LIBBPF_DEBUG ? vfprintf(stderr, format, args) : 0;
}

static int enable_one(void *object, const char *name)
{
    struct bpf_program *program = bpf_object__find_program_by_name(object, name);
    struct bpf_map *map = bpf_object__find_map_by_name(object, name);

    if (program)
        return bpf_program__set_autoload(program, true);
    return map ? bpf_map__set_autocreate(map, true) : fail("the BPF object has no '%s'", name);
}

int bpf_enable(struct tidemark_bpf *bpf, const char *names)
{
    return parse_list(names, enable_one, bpf->obj) < 0 ? FAILED : 0;
}

static u32 power_of_two_within(i64 size, i64 limit)
{
    return 1U << floor_log2(min_i64(size, limit));
}

static void size_maps(struct kernel *kernel)
{
    struct settings *settings = kernel->settings;
    __auto_type maps = &kernel->bpf->maps;
    i64 cpus = kernel->cpu_limit;
    size_t slot_size = offsetof(struct slot, histograms[HISTOGRAM_SLICE]);

    if (settings->counters)
        slot_size = sizeof(struct slot);
    else if (settings->histograms)
        slot_size = offsetof(struct slot, counters);

    u32 slots =
        settings->timeline ? 1 : power_of_two_within(SLOT_BYTES_PER_CPU / slot_size, INT_MAX);
    u32 tracks = power_of_two_within(cpus * TRACKS_PER_CPU, MOST_TRACKS);
    u32 ring =
        power_of_two_within(cpus * (settings->switches && settings->timeline ? TIMELINE_RING_PER_CPU
                                                                             : TOTALS_RING_PER_CPU),
                            settings->timeline ? LARGEST_RING : LARGEST_RING / 8);

    settings->slot_words = slot_size / sizeof(u64);
    settings->slot_mask = slots - 1;
    settings->track_mask = tracks - 1;
    settings->wake_bytes = min_i64(ring / 8, 512 * KIB);
    bpf_map__set_value_size(maps->slots, slot_size);
    bpf_map__set_max_entries(maps->slots, slots);
    bpf_map__set_max_entries(maps->tracks, tracks);
    bpf_map__set_max_entries(maps->ring, ring);
    bpf_map__set_max_entries(maps->perf_events, max_i64(cpus * settings->counters, 1));
}

static const char *counting_hook(const struct settings *settings)
{
    if (settings->idle || settings->histograms || settings->counters)
        return "count_more";
    return settings->filtering ? "count_selected" : "count_all";
}

static int choose_programs(struct kernel *kernel, const struct source_config *config)
{
    const struct settings *settings = kernel->settings;
    const struct selection *selection = &config->selection;
    /* No hook sees a change of user, but a rename often follows one. */
    bool by_name =
        selection->comms.count || selection->exclude_comms.count || selection->uids.count;
    const struct {
        bool wanted;
        const char *names;
    } choices[] = {
        {true, "threads tracks ring cpus slots perf_events rules globs"},
        {true, "read_clocks meet_loader cut visit review_all snapshot on_fork on_free"},
        {settings->filtering, "bitmaps bit_holders"},
        {!settings->timeline, counting_hook(settings)},
        {settings->timeline && settings->switches, "trace_switch"},
        {config->want & WANT_WAKES && !config->min_wait_ns,
         "trace_wake trace_first_wake trace_migrate"},
        {!settings->switches, "on_exit_begun"},
        {settings->timeline || settings->filtering, "on_exec"},
        {settings->timeline || by_name, "on_rename"},
        {settings->cgroups || config->selection.cgroups.count, "on_cgroup_move"},
        {settings->cgroups, "on_cgroup_remove"},
    };
    struct bpf_program *program;
    struct bpf_map *map;
    int err = 0;

    bpf_object__for_each_program (program, kernel->bpf->obj)
        bpf_program__set_autoload(program, false);
    bpf_object__for_each_map (map, kernel->bpf->obj)
        bpf_map__set_autocreate(map, bpf_map__is_internal(map));
    for (size_t i = 0; i < COUNT_OF(choices) && !err; i++)
        err = choices[i].wanted ? bpf_enable(kernel->bpf, choices[i].names) : 0;
    return err;
}

static int choose_settings(struct kernel *kernel, const struct source_config *config)
{
    struct settings *settings = kernel->settings;
    unsigned want = config->want;

    settings->timeline = !(want & WANT_TOTALS);
    settings->switches = want & (WANT_TOTALS | WANT_SWITCHES);
    settings->neighbours = settings->timeline && want & WANT_NEIGHBOURS;
    settings->idle = want & WANT_IDLE;
    settings->histograms = want & WANT_HISTOGRAMS;
    settings->cgroups = want & WANT_CGROUPS;
    settings->includes = config->program || selection_includes_some(&config->selection);
    settings->filtering = !settings->neighbours &&
                          (settings->includes || config->control ||
                           selection_excludes_some(&config->selection) || host_in_pid_namespace());
    settings->cpu_limit = kernel->cpu_limit;
    settings->counters = config->counters.count;
    settings->bare_counters = settings->counters && !counters_have_times();
    settings->min_wait_ns = config->min_wait_ns;
    return want & WANT_WAKES ? host_find_preempt_count(settings) : 0;
}

int kernel_open(struct kernel **opened, const struct source_config *config)
{
    struct kernel *kernel = *opened = xcalloc(1, sizeof(*kernel));

    libbpf_set_print(print_libbpf);
    kernel->cpu_limit = libbpf_num_possible_cpus();
    if (kernel->cpu_limit <= 0)
        return fail("cannot tell the number of CPUs: is /sys mounted?");
    if (kernel->cpu_limit > MAX_CPUS)
        return fail("%d possible CPUs are too many: the limit is %d", kernel->cpu_limit, MAX_CPUS);
    kernel->online = xcalloc(kernel->cpu_limit, sizeof(bool));
    kernel->ever_online = xcalloc(kernel->cpu_limit, sizeof(bool));
#ifndef __clang_analyzer__ /* it takes the generated code for a leak */
    kernel->bpf = tidemark_bpf__open();
#endif
    if (!kernel->bpf)
        return fail("cannot open the BPF object: %m");
    kernel->settings = (struct settings *)&kernel->bpf->rodata->settings;

    int err = choose_settings(kernel, config);

    if (err)
        return err;
    size_maps(kernel);
    return choose_programs(kernel, config);
}

static void run(const struct bpf_program *program)
{
    LIBBPF_OPTS(bpf_test_run_opts, options);

    bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

int kernel_load(struct kernel *kernel)
{
    int err = tidemark_bpf__load(kernel->bpf);

    if (err)
        return host_explain_failure(-err);
    /* The kernel's BTF, which libbpf has just freed, is most of our peak memory. */
    malloc_trim(0);
    kernel->clocks = &kernel->bpf->bss->clocks;
    kernel->shared = &kernel->bpf->bss->shared;
    run(kernel->bpf->progs.meet_loader);
    if (!kernel->shared->loader_tid)
        return fail("the kernel will not run a BPF program on request: %m");
    kernel_anchor(kernel);
    kernel_count_cpus(kernel);
    return 0;
}

int kernel_attach(struct kernel *kernel)
{
    __auto_type programs = &kernel->bpf->progs;
    /* What ends a life comes before what begins one. */
    const struct bpf_program *hooks[] = {
        programs->on_free,        programs->on_exit_begun,    programs->count_all,
        programs->count_selected, programs->count_more,       programs->trace_switch,
        programs->trace_wake,     programs->trace_first_wake, programs->trace_migrate,
        programs->on_fork,        programs->on_exec,          programs->on_rename,
        programs->on_cgroup_move, programs->on_cgroup_remove,
    };

    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        if (!bpf_program__autoload(hooks[i]))
            continue;

        struct bpf_link *link = bpf_program__attach(hooks[i]);

        if (!link)
            return fail("cannot attach to %s: %m", bpf_program__section_name(hooks[i]));
        *vec_add(&kernel->hooks) = link;
    }
    kernel->review = bpf_program__attach_iter(programs->review_all, NULL);
    kernel->snapshot = bpf_program__attach_iter(programs->snapshot, NULL);
    return kernel->review && kernel->snapshot ? 0 : fail("cannot make a task iterator: %m");
}

void kernel_detach(struct kernel *kernel)
{
    while (kernel->hooks.count)
        bpf_link__destroy(kernel->hooks.items[--kernel->hooks.count]);
}

void kernel_close(struct kernel *kernel)
{
    if (!kernel)
        return;
    kernel_detach(kernel);
    vec_free(&kernel->hooks);
    bpf_link__destroy(kernel->review);
    bpf_link__destroy(kernel->snapshot);
    tidemark_bpf__destroy(kernel->bpf);
    free(kernel->online);
    free(kernel->ever_online);
    free(kernel);
}

int kernel_count_cpus(struct kernel *kernel)
{
    int count = host_online_cpus(kernel->online, kernel->cpu_limit);

    for (int cpu = 0; cpu < kernel->cpu_limit; cpu++)
        kernel->ever_online[cpu] |= kernel->online[cpu];
    return count;
}

/*
 * Asking for its own CPU time makes the scheduler update the run queue's clock, between two reads
 * of ours. The quickest of a few tries is the one that nothing interrupted.
 */
void kernel_anchor(struct kernel *kernel)
{
    volatile struct clocks *clocks = kernel->clocks;
    i64 quickest = LLONG_MAX;
    i64 rq_offset = 0;
    i64 ktime_offset = 0;

    for (int try = 0; try < 4; try++) {
        i64 before = now_ns();

        clock_ns(CLOCK_THREAD_CPUTIME_ID);

        i64 between = now_ns();

        run(kernel->bpf->progs.read_clocks);

        i64 after = now_ns();

        if (after - before < quickest) {
            i64 ktime = kernel->shared->ktime;

            quickest = after - before;
            /* Late rather than early, so that a switch never precedes the wake-up behind it. */
            rq_offset = between - kernel->shared->rq_clock;
            ktime_offset = ktime >= between && ktime <= after ? 0 : (between + after) / 2 - ktime;
        }
    }
    if (!clocks->rq_offset)
        clocks->ktime_offset = ktime_offset;
    if (!clocks->rq_offset ||
        llabs(rq_offset - clocks->rq_offset) > max_i64(ANCHOR_STEP_NS, quickest))
        clocks->rq_offset = rq_offset;
}

i64 kernel_cut(struct kernel *kernel)
{
    run(kernel->bpf->progs.cut);
    return kernel->clocks->cut_ts;
}

bool kernel_visit(struct kernel *kernel, enum visit job, int cpu, u32 first_slot)
{
    u64 arguments[] = {job, cpu, first_slot};
    int program = bpf_program__fd(kernel->bpf->progs.visit);
    LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = arguments, .ctx_size_in = sizeof(arguments),
                .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

    if (!bpf_prog_test_run_opts(program, &options))
        return options.retval;
    /* It is offline, so nothing runs there, and what it left can be fetched from here. */
    kernel->online[cpu] = false;
    if (job != VISIT_SLOTS && job != VISIT_BATCH)
        return true;
    options.flags = options.cpu = 0;
    return bpf_prog_test_run_opts(program, &options) || options.retval;
}

int bpf_iterate(struct bpf_link *link, size_t size, void (*each)(void *context, const void *record),
                void *context)
{
    int fd = bpf_iter_create(bpf_link__fd(link));

    if (fd < 0)
        return fail("cannot iterate over threads: %m");

    size_t capacity = size * (32 * KIB / size + 1);
    char *buffer = xcalloc(1, capacity);
    size_t held = 0;
    ssize_t got;

    /* The kernel says EAGAIN after a million tasks that wrote nothing. */
    while ((got = read(fd, buffer + held, capacity - held)) > 0 ||
           (got < 0 && (errno == EAGAIN || errno == EINTR))) {
        size_t at = 0;

        for (held += max_i64(got, 0); held - at >= size; at += size)
            each(context, buffer + at);
        held -= at;
        memmove(buffer, buffer + at, held);
    }

    int err = got < 0 ? fail("cannot iterate over threads: %m") : 0;

    free(buffer);
    close(fd);
    return err;
}

static void ignore(void *context, const void *record)
{
}

int kernel_review(struct kernel *kernel)
{
    return bpf_iterate(kernel->review, sizeof(u64), ignore, NULL);
}

int kernel_snapshot(struct kernel *kernel, void (*each)(void *context, const void *message),
                    void *context)
{
    return bpf_iterate(kernel->snapshot, sizeof(struct thread_message), each, context);
}

i64 kernel_missed_hooks(const struct kernel *kernel)
{
    struct bpf_program *program;
    i64 missed = 0;

    bpf_object__for_each_program (program, kernel->bpf->obj) {
        struct bpf_prog_info info = {0};
        u32 size = sizeof(info);

        if (bpf_program__autoload(program) &&
            bpf_program__expected_attach_type(program) == BPF_TRACE_RAW_TP &&
            !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
            missed += (i64)info.recursion_misses;
    }
    return missed;
}
