#include "live/counters.h"

#include <bpf/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "live/perf_names.h"

struct counters {
    const text_list *names;
    struct perf_event_attr attributes[MAX_COUNTERS];
    VEC(int) fds; /* by CPU, then by event; -1 where it is not open */
    unsigned missing;
};

int counters_new(struct counters **made, const text_list *names)
{
    struct counters *counters = *made = xcalloc(1, sizeof(*counters));
    int err = 0;

    counters->names = names;
    if (names->count > MAX_COUNTERS)
        return fail_usage("%zu events are too many: give at most %d", names->count, MAX_COUNTERS);
    for (size_t i = 0; i < names->count && !err; i++)
        err = perf_name_parse(names->items[i], &counters->attributes[i]);
    return err;
}

void counters_free(struct counters *counters)
{
    if (!counters)
        return;
    vec_for_each (fd, &counters->fds) {
        if (*fd >= 0)
            close(*fd);
    }
    vec_free(&counters->fds);
    free(counters);
}

static int open_event(const struct perf_event_attr *attributes, int pid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int follow_cpu(struct counters *counters, struct kernel *kernel, size_t event, int cpu)
{
    u32 index = cpu * counters->names->count + event;
    int *fd = &counters->fds.items[index];

    /* An event does not come back with its CPU. */
    if (!kernel->online[cpu] && *fd >= 0) {
        close(*fd);
        *fd = -1;
    }
    if (!kernel->online[cpu] || *fd >= 0)
        return 0;
    counters->attributes[event].pinned = kernel->settings->bare_counters;
    *fd = open_event(&counters->attributes[event], -1, cpu);
    if (*fd >= 0 && !bpf_map_update_elem(bpf_map__fd(kernel->bpf->maps.perf_events), &index, fd, 0))
        return 1;
    if (errno == ENOENT || errno == EOPNOTSUPP || errno == ENODEV || errno == EINVAL)
        return 0;
    return fail("cannot count %s on CPU %d: %m%s", counters->names->items[event], cpu,
                errno == EACCES ? "; run as root, or set kernel.perf_event_paranoid to 2" : "");
}

int counters_follow_cpus(struct counters *counters, struct kernel *kernel)
{
    size_t total = kernel->cpu_limit * counters->names->count;
    bool first = !counters->fds.count;

    while (counters->fds.count < total)
        *vec_add(&counters->fds) = -1;
    for (size_t event = 0; event < counters->names->count; event++) {
        int opened = 0;

        for (int cpu = 0; cpu < kernel->cpu_limit && !(counters->missing >> event & 1); cpu++) {
            int result = follow_cpu(counters, kernel, event, cpu);

            if (result < 0)
                return result;
            opened += result;
        }
        if (first && !opened) {
            counters->missing |= 1U << event;
            log_note("%s is not supported on this host, so it is null; virtual machines often "
                     "have no hardware events",
                     counters->names->items[event]);
        }
    }
    return 0;
}

unsigned counters_missing(const struct counters *counters)
{
    return counters->missing;
}

/* libbpf's own probe does not know the words in which those kernels refuse it. */
bool counters_have_times(void)
{
    const struct bpf_insn call[] = {
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_perf_event_read_value},
        {.code = BPF_JMP | BPF_EXIT},
    };
    char log[1024] = "";
    LIBBPF_OPTS(bpf_prog_load_opts, options, .log_buf = log, .log_size = sizeof(log),
                .log_level = 1);

    /* It cannot load, for want of arguments. What matters is whether that is the complaint. */
    bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual BSD/GPL", call, COUNT_OF(call),
                  &options);
    return !strstr(log, "cannot use helper") && !strstr(log, "unknown func");
}

bool counters_have_hardware(void)
{
    struct perf_event_attr cycles;
    int fd = perf_name_parse("cycles", &cycles) ? -1 : open_event(&cycles, 0, -1);

    return fd >= 0 && !close(fd);
}
