#include "stacks/cpu_events.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "live/host.h"
#include "live/perf_names.h"

int cpu_events_choose(struct cpu_events *events, const struct sampler_options *options)
{
    int err;

    events->name = options->event ? options->event : "cpu-clock";
    err = perf_name_parse(events->name, &events->attr);
    events->attr.freq = 1;
    events->attr.sample_freq = options->frequency ? options->frequency : SAMPLER_DEFAULT_FREQUENCY;
    events->attr.disabled = 1;
    return err;
}

bool cpu_events_are_clocks(const struct cpu_events *events)
{
    return events->attr.type == PERF_TYPE_SOFTWARE &&
           (events->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
            events->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

/* Returns 0 or an errno. */
static int open_on(struct cpu_events *events, int cpu)
{
    int fd = (int)syscall(SYS_perf_event_open, &events->attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    int error;

    if (fd < 0)
        return errno;
    events->links[cpu] = bpf_program__attach_perf_event(events->program, fd);
    if (events->links[cpu])
        return 0;
    error = errno;
    close(fd);
    return error;
}

/* Returns 0 or the first errno. The event of a CPU that went offline does not come back with it. */
static int follow_cpus(struct cpu_events *events)
{
    host_online_cpus(events->online, events->cpu_limit);
    for (int cpu = 0; cpu < events->cpu_limit; cpu++) {
        int error = events->online[cpu] && !events->links[cpu] ? open_on(events, cpu) : 0;

        if (error && error != ENODEV)
            return error;
        if (!events->online[cpu]) {
            bpf_link__destroy(events->links[cpu]);
            events->links[cpu] = NULL;
        }
    }
    return 0;
}

int cpu_events_open(struct cpu_events *events, const struct bpf_program *program)
{
    int error;

    events->program = program;
    events->cpu_limit = libbpf_num_possible_cpus();
    events->links = xcalloc(events->cpu_limit, sizeof(void *));
    events->online = xcalloc(events->cpu_limit, sizeof(bool));
    error = follow_cpus(events);
    if (error == ENOENT || error == EOPNOTSUPP)
        return fail("this machine cannot sample on %s: leave out -e, or choose a software event",
                    events->name);
    if (error == EINVAL)
        return fail("cannot sample on %s at %llu Hz: lower -F, or raise the sysctl "
                    "kernel.perf_event_max_sample_rate",
                    events->name, events->attr.sample_freq);
    if (error)
        return fail("cannot sample on %s: %s; run 'tidemark check'", events->name, strerror(error));
    return 0;
}

void cpu_events_refresh(struct cpu_events *events)
{
    if (events->links)
        follow_cpus(events);
}

void cpu_events_close(struct cpu_events *events)
{
    for (int cpu = 0; events->links && cpu < events->cpu_limit; cpu++)
        bpf_link__destroy(events->links[cpu]);
    free(events->links);
    free(events->online);
    events->links = NULL;
    events->online = NULL;
}
