#include "live/host.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "live/counters.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

/* The kernel's fixed inode numbers for its first namespaces. */
#define FIRST_PID_NAMESPACE 0xeffffffc
#define FIRST_USER_NAMESPACE 0xeffffffd

static bool in_later_namespace(const char *path, ino_t first)
{
    struct stat status;

    return !stat(path, &status) && status.st_ino != first;
}

bool host_in_pid_namespace(void)
{
    return in_later_namespace("/proc/self/ns/pid", FIRST_PID_NAMESPACE);
}

static bool has_capability(int capability)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    syscall(SYS_capget, &header, sets);
    return sets[capability / 32].effective >> capability % 32 & 1;
}

static struct finding find_privilege(void)
{
    bool admin = has_capability(CAP_SYS_ADMIN);
    bool bpf = admin || has_capability(CAP_BPF);
    bool perfmon = admin || has_capability(CAP_PERFMON);
    struct finding finding = {"privilege", true, false};

    if (!bpf && !perfmon)
        finding.detail = "tracing needs root, or CAP_BPF and CAP_PERFMON: run it with sudo";
    else if (!bpf)
        finding.detail = "tracing needs CAP_BPF as well: grant it, or run it as root with sudo";
    else if (!perfmon)
        finding.detail = "tracing needs CAP_PERFMON as well: grant it, or run it as root with sudo";
    else if (in_later_namespace("/proc/self/ns/user", FIRST_USER_NAMESPACE))
        finding.detail = "root in a user namespace cannot trace: run it as the host's root";
    else
        finding = (struct finding){"privilege", true, true, "CAP_BPF and CAP_PERFMON"};
    return finding;
}

static struct finding find_btf(void)
{
    struct stat status;
    bool present = !stat(KERNEL_BTF, &status) && S_ISREG(status.st_mode) && status.st_size;

    return (struct finding){"btf", true, present,
                            present ? "the kernel describes its own types"
                                    : "the kernel has no BTF at " KERNEL_BTF ": mount /sys, or use "
                                      "a kernel built with CONFIG_DEBUG_INFO_BTF=y"};
}

/* The offset in bytes of a struct's member, 0 for an enum's value, or -1 if there is none. */
static i64 find_member(const struct btf *btf, const struct btf_type *type, const char *name)
{
    for (int i = 0; i < btf_vlen(type); i++) {
        u32 name_at =
            btf_is_enum(type) ? btf_enum(type)[i].name_off : btf_members(type)[i].name_off;

        if (!strcmp(btf__name_by_offset(btf, name_at), name))
            return btf_is_enum(type) ? 0 : btf_member_bit_offset(type, i) / 8;
        if (name_at || btf_is_enum(type))
            continue;

        const struct btf_type *inner = btf__type_by_id(btf, btf_members(type)[i].type);
        i64 offset = btf_is_composite(inner) ? find_member(btf, inner, name) : -1;

        if (offset >= 0)
            return btf_member_bit_offset(type, i) / 8 + offset;
    }
    return -1;
}

static i64 member_offset(const struct btf *btf, u32 kind, const char *type, const char *member)
{
    int id = btf__find_by_name_kind(btf, type, kind);

    return id > 0 ? find_member(btf, btf__type_by_id(btf, id), member) : -1;
}

static const struct {
    const char *name;
    bool required;
    u32 kind;
    const char *type;
    const char *member;
    const char *gives;
    const char *remedy;
} kernel_features[] = {
    {"bpf", true, BTF_KIND_ENUM, "bpf_func_id", "BPF_FUNC_map_lookup_percpu_elem",
     "task storage, iterators and per-CPU maps",
     "the kernel lacks the BPF helper map_lookup_percpu_elem: use Linux 5.19 or later"},
    {"task-storage", true, BTF_KIND_STRUCT, "task_struct", "bpf_storage", "state for each thread",
     "the kernel lacks BPF task storage: use Linux 5.19 or later, with CONFIG_BPF_SYSCALL=y"},
    {"sched-info", true, BTF_KIND_STRUCT, "sched_info", "run_delay", "the kernel's own wait times",
     "the kernel does not count waits: use one built with CONFIG_SCHED_INFO=y"},
    {"group-scheduling", true, BTF_KIND_STRUCT, "sched_entity", "cfs_rq", "the run queue's clock",
     "the kernel lacks group scheduling: use one built with CONFIG_FAIR_GROUP_SCHED=y"},
    {"quotas", false, BTF_KIND_STRUCT, "cfs_rq", "throttle_count", "throttled time",
     "no CPU quotas (CONFIG_CFS_BANDWIDTH), so no thread is ever throttled"},
    {"steal-time", false, BTF_KIND_STRUCT, "rq", "prev_steal_time_rq",
     "the hypervisor's time counts as stolen",
     "the hypervisor's time counts as running (no CONFIG_PARAVIRT_TIME_ACCOUNTING)"},
    {"interrupt-time", false, BTF_KIND_STRUCT, "rq", "prev_irq_time", "interrupts count as stolen",
     "interrupts count as running (no CONFIG_IRQ_TIME_ACCOUNTING)"},
    {"uprobes", false, BTF_KIND_STRUCT, "task_struct", "utask", "safepoints and --span",
     "no live safepoints or --span (no CONFIG_UPROBES)"},
};

void host_examine(findings *found)
{
    struct finding privilege = find_privilege();
    struct btf *btf = btf__parse_raw(KERNEL_BTF);

    *vec_add(found) = privilege;
    *vec_add(found) = find_btf();
    for (size_t i = 0; btf && i < COUNT_OF(kernel_features); i++) {
        __auto_type feature = &kernel_features[i];
        bool present = member_offset(btf, feature->kind, feature->type, feature->member) >= 0;

        *vec_add(found) = (struct finding){feature->name, feature->required, present,
                                           present ? feature->gives : feature->remedy};
    }
    btf__free(btf);
    if (privilege.present) {
        bool pmu = counters_have_hardware();

        *vec_add(found) = (struct finding){
            "pmu", false, pmu,
            pmu ? "hardware events" : "no hardware events: -e cycles and the like are null"};
    }
}

int host_require_basics(void)
{
    struct finding basics[] = {find_privilege(), find_btf()};

    for (size_t i = 0; i < COUNT_OF(basics); i++) {
        if (!basics[i].present)
            return fail("%s", basics[i].detail);
    }
    return 0;
}

int host_explain_failure(int error)
{
    const char *cause = NULL;
    findings found = {0};

    host_examine(&found);
    vec_for_each (finding, &found) {
        if (!cause && finding->required && !finding->present)
            cause = finding->detail;
    }
    vec_free(&found);
    if (cause)
        return fail("%s", cause);
    if (error == EPERM)
        return fail("the kernel forbids BPF tracing here: look for lockdown, seccomp or a security "
                    "module; --verbose has details");
    return fail("the kernel refused the BPF programs (%s): --verbose has its reasons",
                strerror(error));
}

int host_online_cpus(bool *online, int limit)
{
    FILE *file = fopen("/sys/devices/system/cpu/online", "re");
    char *list = NULL;
    size_t size = 0;
    int count = 0;

    memset(online, 0, limit * sizeof(*online));
    if (file && getline(&list, &size, file) > 0) {
        for (char *at = list; *at >= '0' && *at <= '9'; at += *at == ',') {
            long first = strtol(at, &at, 10);
            long last = *at == '-' ? strtol(at + 1, &at, 10) : first;

            for (long cpu = first; cpu <= last && cpu < limit; cpu++, count++)
                online[cpu] = true;
        }
    }
    if (file)
        fclose(file);
    free(list);
    return count;
}

static i64 per_cpu_offset(const struct btf *btf, const char *name)
{
    int id = btf__find_by_name_kind(btf, ".data..percpu", BTF_KIND_DATASEC);
    const struct btf_type *section = id > 0 ? btf__type_by_id(btf, id) : NULL;

    for (int i = 0; section && i < btf_vlen(section); i++) {
        const struct btf_var_secinfo *variable = &btf_var_secinfos(section)[i];

        if (!strcmp(btf__name_by_offset(btf, btf__type_by_id(btf, variable->type)->name_off), name))
            return variable->offset;
    }
    return -1;
}

/* BPF could name x86's per-CPU variable, but only on kernels whose kallsyms lists data. */
int host_find_preempt_count(struct settings *settings)
{
    struct btf *btf = btf__parse_raw(KERNEL_BTF);

    if (!btf)
        return fail("cannot read " KERNEL_BTF ": %m");

    bool in_task = member_offset(btf, BTF_KIND_STRUCT, "thread_info", "preempt_count") >= 0;
    i64 queue = per_cpu_offset(btf, "runqueues");
    i64 count = per_cpu_offset(btf, "__preempt_count");
    i64 hot = per_cpu_offset(btf, "pcpu_hot"); /* its home from 6.2 to 6.14 */
    /* Kernels with this function count the disabling of interrupts in bits 16 to 23. */
    bool counts_disabling =
        btf__find_by_name_kind(btf, "_local_interrupt_enable", BTF_KIND_FUNC) > 0;

    if (count < 0 && hot >= 0)
        count = hot + member_offset(btf, BTF_KIND_STRUCT, "pcpu_hot", "preempt_count");
    btf__free(btf);
    if (!in_task && (queue < 0 || count < 0))
        return fail("the kernel's BTF lacks per-CPU variables, which tell a waker from an "
                    "interrupt: use a kernel built with pahole 1.18 or later");
    settings->preempt_count_offset = count - queue;
    settings->hardirq_mask = counts_disabling ? 0x7f000000 : 0x7fff0000;
    return 0;
}
