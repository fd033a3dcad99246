#include "jvm/ops/span_search.h"

#include <errno.h>

#include "base/clock.h"
#include "jvm/ops/needed.h"

struct search {
    struct site_context *context;
    struct target *target;
    u64 wanted; /* the points to look for */
};

void unobserved_add(struct unobserved *stretch, struct unobserved more)
{
    if (more.to <= more.from)
        return;
    stretch->from = stretch->to ? min_i64(stretch->from, more.from) : more.from;
    stretch->to = max_i64(stretch->to, more.to);
}

static u64 all_points(const span_list *spans)
{
    u64 count = span_point_count(spans);

    return count < 64 ? (1ULL << count) - 1 : ~0ULL;
}

static bool has_path(const struct span_point *point)
{
    return point->file && strchr(point->file, '/');
}

/* "libssl.so" is also libssl.so.3. */
static bool may_be_in(const struct span_point *point, const char *name)
{
    return !point->file || !strcmp(point->file, name) ||
           !strncmp(basename(name), point->file, strlen(point->file));
}

/*
 * Takes the handle, and returns those of the wanted points that the file has. Ends come first, so
 * that whatever is seen to begin is seen to end.
 */
static u64 probe_file(const struct search *search, int handle, const char *name)
{
    struct site_context *context = search->context;
    struct target *target = search->target;
    struct binary binary;
    u64 found = 0;

    if (!binary_open(&binary, handle))
        return 0;
    for (u64 cookie = span_point_count(context->spans); cookie--;) {
        if (!(search->wanted >> cookie & 1) ||
            !may_be_in(span_point_at(context->spans, cookie), name) ||
            !span_sites_have(context->span_files, &binary, cookie))
            continue;
        found |= 1ULL << cookie;
        if (target_site(target, &binary.status, cookie))
            continue;
        span_sites_attach(context->span_files, &target->links, &binary, cookie);
        target->probed_ts = target_add_site(target, &binary.status, cookie)->ts;
    }
    binary_close(&binary);
    context->points_found |= found;
    return found;
}

/* A path is the process's own if it has such a file, so that it works for a container too. */
static void probe_paths(struct site_context *context, struct target *target)
{
    for (u64 cookie = span_point_count(context->spans); cookie--;) {
        const struct span_point *point = span_point_at(context->spans, cookie);

        if (!has_path(point) || target->mapped >> cookie & 1)
            continue;

        int handle = *point->file == '/' ? binary_handle(target->links.pid, point->file) : -1;

        target->ahead |=
            probe_file(&(struct search){context, target, 1ULL << cookie},
                       handle >= 0 ? handle : binary_handle(0, point->file), point->file);
    }
}

static bool probe_all_like(void *context, const char *path)
{
    struct search *search = context;

    search->target->ahead |= probe_file(search, binary_handle(0, path), path);
    return true;
}

static bool probe_first(void *context, const char *path)
{
    struct search *search = context;

    probe_all_like(search, path);
    search->wanted &= ~search->target->ahead;
    return search->wanted;
}

static void probe_libraries(struct site_context *context, struct target *target,
                            const char *program)
{
    char *root = xasprintf("/proc/%d/root", target->links.pid);

    for (u64 cookie = span_point_count(context->spans); cookie--;) {
        const struct span_point *point = span_point_at(context->spans, cookie);

        if (point->file && !has_path(point) && !((target->mapped | target->ahead) >> cookie & 1))
            needed_like(root, program, point->file, probe_all_like,
                        &(struct search){context, target, 1ULL << cookie});
    }
    free(root);
}

void span_search_ahead(struct site_context *context, struct target *target, const char *program)
{
    struct search search = {context, target, all_points(context->spans)};
    char *running = program ? NULL : target_program(target);

    probe_paths(context, target);
    target->expected = program;
    if (program && search.wanted && probe_first(&search, program))
        needed_each(program, probe_first, &search);
    if (program || running)
        probe_libraries(context, target, program ? program : running);
    free(running);
}

/* Counts the points that have probes in a mapped file. Returns when the last of them came. */
static i64 count_mapped(const struct site_context *context, struct target *target,
                        const struct maps *maps)
{
    u64 wanted = all_points(context->spans) & ~target->mapped;
    struct stat file;
    i64 ts = 0;

    vec_for_each (area, &maps->areas) {
        if (area->handle < 0 || fstat(area->handle, &file))
            continue;
        for (u64 cookie = 0; cookie < span_point_count(context->spans); cookie++) {
            const struct site *site =
                wanted >> cookie & 1 ? target_site(target, &file, cookie) : NULL;

            if (site) {
                target->mapped |= 1ULL << cookie;
                ts = max_i64(ts, site->ts);
            }
        }
    }
    return ts;
}

/* Returns from when the points that it found have had their probes. */
static i64 probe_mapped(struct site_context *context, struct target *target, struct maps *maps)
{
    i64 ts = count_mapped(context, target, maps);
    struct search search = {context, target, all_points(context->spans) & ~target->mapped};

    for (size_t i = 0; i < maps->areas.count && search.wanted; i++) {
        struct maps_area *area = &maps->areas.items[i];
        u64 found = area->path ? probe_file(&search, area->handle, area->path) : 0;

        area->handle = -1;
        target->mapped |= found;
        search.wanted &= ~found;
        ts = found ? target->probed_ts : ts;
    }
    return ts;
}

/* The code that a due search was for went out of reach at `ts`. */
static void give_up(struct site_context *context, struct target *target, i64 ts)
{
    bool covered = (target->mapped | target->ahead) == all_points(context->spans) &&
                   target->probed_ts <= target->changed_ts;

    if (target->changed_ts && !target->plain_copy && !covered)
        unobserved_add(&context->unobserved, (struct unobserved){target->changed_ts, ts});
    target->changed_ts = 0;
}

static void search_maps(struct site_context *context, struct target *target)
{
    probe_paths(context, target);

    i64 began = now_ns();
    struct maps *maps = target_maps(target, target->image.end_code ? &target->image : NULL);

    if (!maps) {
        if (errno == EACCES)
            target->links.error = EACCES;
        give_up(context, target, now_ns());
        return;
    }

    i64 probed_ts = probe_mapped(context, target, maps);

    if (target->changed_ts)
        unobserved_add(&context->unobserved, (struct unobserved){target->changed_ts, probed_ts});
    target->changed_ts = 0;
    target->searched_ts = began;
    maps_free(maps);
}

void span_search(struct site_context *context, struct target *target)
{
    i64 from = target->changed_ts ? target->changed_ts : now_ns();

    if (target->mapped != all_points(context->spans))
        search_maps(context, target);
    if (target->links.error && target->links.error != ESRCH && !target->refused_ts)
        target->refused_ts = from;
}

void span_search_end(struct site_context *context, struct target *target, i64 ts)
{
    give_up(context, target, ts);
    if (target->refused_ts)
        unobserved_add(&context->unobserved, (struct unobserved){target->refused_ts, ts});
}

void span_search_on_code(const struct site_context *context, struct target *target, i64 ts)
{
    if (target->mapped == all_points(context->spans) || ts < target->searched_ts)
        return;
    if (!target->changed_ts || target->plain_copy)
        target->changed_ts = ts;
    target->plain_copy = false;
}

void span_search_on_exec(struct site_context *context, struct target *target, i64 ts)
{
    give_up(context, target, ts);
    if (!target->expected)
        target->ahead = 0;
    target->expected = false;
    target->mapped = 0;
    target->searched_ts = 0;
    span_search_on_code(context, target, ts);
}

void span_search_on_fork(const struct site_context *context, struct target *target,
                         const struct target *parent, i64 ts)
{
    span_search_on_code(context, target, ts);
    target->plain_copy = parent && !parent->mapped && (!parent->changed_ts || parent->plain_copy);
}
