#include "jvm/ops/target.h"

#include <errno.h>

#include "jvm/ops/needed.h"
#include "op_messages.h"
#include "tidemark.skel.h"

/* The purposes of a site, beside the cookies of spans. A file is searched once after each exec. */
#define PURPOSE_JVM (2 * MAX_SPANS)
#define PURPOSE_SEARCH (PURPOSE_JVM + 1)

struct search {
    struct site_context *context;
    struct target *target;
    bool from_birth;
};

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

/* Whether this is the first time that the process is probed for this purpose in this file. */
static bool claim(struct target *target, const struct binary *binary, u64 purpose)
{
    for (size_t i = 0; i < target->sites.count; i++) {
        const struct site *site = &target->sites.items[i];
        if (site->device == binary->status.st_dev && site->inode == binary->status.st_ino &&
            site->purpose == purpose)
            return false;
    }
    *vec_add(&target->sites) = (struct site){binary->status.st_dev, binary->status.st_ino, purpose};
    return true;
}

static void probe_jvm(struct search *search, const char *path)
{
    struct site_context *context = search->context;
    struct target *target = search->target;
    struct binary libjvm;

    if (!binary_open(&libjvm, path))
        return;
    if (claim(target, &libjvm, PURPOSE_JVM)) {
        if (jvm_sites_attach(context->jvm_files, &target->links, &libjvm, search->from_birth))
            context->jvms++;
        else if (!context->bare_jvms++)
            log_note("the JVM of process %d has neither HotSpot's probes nor its symbols, so its "
                     "pauses cannot be seen from outside: add --gc-log",
                     target->links.pid);
    }
    binary_close(&libjvm);
}

static bool try_jvm(void *context, const char *name, const char *path)
{
    if (strncmp(base_name(name), "libjvm.so", strlen("libjvm.so")) != 0)
        return true;
    probe_jvm(context, path);
    return false;
}

bool target_find_jvm(struct site_context *context, struct target *target, bool from_birth)
{
    return binary_each_mapped(target->links.pid, try_jvm,
                              &(struct search){context, target, from_birth});
}

void target_expect_jvm(struct site_context *context, struct target *target, const char *launcher)
{
    int folder = (int)(base_name(launcher) - launcher);
    char *path = xasprintf("%.*s../lib/server/libjvm.so", folder, launcher);

    probe_jvm(&(struct search){context, target, true}, path);
    free(path);
}

static bool probe_point(struct search *search, const struct binary *binary,
                        const struct span_point *point, u64 cookie)
{
    const struct tidemark_bpf *bpf = search->context->bpf;
    struct target *target = search->target;
    const char *provider = NULL;
    struct symbol symbol = {0};

    if (!point->provider)
        binary_symbols(binary, &point->name, &symbol, 1);
    if (!symbol.function &&
        (point->on_return || !(provider = binary_probe(binary, point->provider, point->name))))
        return false;
    if (!claim(target, binary, cookie))
        return true;
    if (provider)
        links_add_probe(&target->links, bpf->progs.on_span_probe, binary, provider, point->name,
                        cookie);
    else
        links_add_function(&target->links, bpf->progs.on_span_function, binary, symbol.address,
                           point->on_return, cookie);
    return true;
}

/* "libssl.so" is also libssl.so.3. */
static bool may_be_in(const struct span_point *point, const char *name)
{
    return !point->file || !strcmp(point->file, name) ||
           !strncmp(base_name(name), point->file, strlen(point->file));
}

static const struct span_point *point_at(const struct site_context *context, u64 cookie)
{
    return &context->spans->items[cookie / 2].points[cookie % 2];
}

/* Ends come first, so that whatever is seen to begin is seen to end. */
static void probe_points(struct search *search, const struct binary *binary, const char *name)
{
    struct site_context *context = search->context;

    for (u64 cookie = 2 * context->spans->count; cookie--;) {
        const struct span_point *point = point_at(context, cookie);

        if (!(search->target->points >> cookie & 1) && may_be_in(point, name) &&
            probe_point(search, binary, point, cookie))
            search->target->points |= 1ULL << cookie;
    }
    context->points_found |= search->target->points;
}

static bool try_spans(void *context, const char *name, const char *path)
{
    struct search *search = context;
    struct binary binary;

    if (!binary_open(&binary, path))
        return true;
    if (claim(search->target, &binary, PURPOSE_SEARCH + search->target->execs))
        probe_points(search, &binary, name);
    binary_close(&binary);
    return target_lacks_spans(search->context, search->target);
}

/* A path is the process's own if it has such a file, so that it works for a container too. */
static void try_named_file(struct search *search, const char *file)
{
    char *inside = xasprintf("/proc/%d/root%s", search->target->links.pid, file);
    struct binary binary;

    if ((*file == '/' && binary_open(&binary, inside)) || binary_open(&binary, file)) {
        probe_points(search, &binary, file);
        binary_close(&binary);
    }
    free(inside);
}

void target_find_spans(struct site_context *context, struct target *target, const char *program)
{
    struct search search = {context, target};

    for (u64 cookie = 0; cookie < 2 * context->spans->count; cookie++) {
        const char *file = point_at(context, cookie)->file;

        if (!(target->points >> cookie & 1) && file && strchr(file, '/'))
            try_named_file(&search, file);
    }
    if (!target_lacks_spans(context, target))
        return;
    if (program && try_spans(&search, program, program))
        needed_each(program, try_spans, &search);
    else if (!program && !binary_each_mapped(target->links.pid, try_spans, &search))
        target->links.error = EACCES;
}

bool target_lacks_spans(const struct site_context *context, const struct target *target)
{
    return (size_t)__builtin_popcountll(target->points) < 2 * context->spans->count;
}

void target_exec(struct target *target)
{
    target->points = 0;
    target->execs++;
}

void target_clear(struct target *target)
{
    links_remove(&target->links);
    vec_free(&target->sites);
}
