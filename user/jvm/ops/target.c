#include "jvm/ops/target.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "base/clock.h"

const struct site *target_site(const struct target *target, const struct stat *file, u64 purpose)
{
    vec_for_each (site, &target->sites) {
        if (site->device == file->st_dev && site->inode == file->st_ino && site->purpose == purpose)
            return site;
    }
    return NULL;
}

const struct site *target_add_site(struct target *target, const struct stat *file, u64 purpose)
{
    struct site *site = vec_add(&target->sites);

    *site = (struct site){file->st_dev, file->st_ino, purpose, now_ns()};
    return site;
}

char *target_program(const struct target *target)
{
    char *link = xasprintf("/proc/%d/exe", target->links.pid);
    char path[PATH_MAX] = "";
    bool found = readlink(link, path, sizeof(path) - 1) > 0;

    free(link);
    return found ? xstrdup(path) : NULL;
}

struct maps *target_maps(const struct target *target, const struct image *image)
{
    struct maps *maps = maps_of(target->links.pid, image);

    if (!maps || maps->root >= 0)
        return maps;
    maps_free(maps);
    errno = EACCES;
    return NULL;
}

static void probe_jvm(struct site_context *context, struct target *target, int handle,
                      bool from_birth)
{
    struct binary libjvm;

    if (!binary_open(&libjvm, handle))
        return;
    if (!target_site(target, &libjvm.status, PURPOSE_JVM)) {
        if (jvm_sites_attach(context->jvm_files, &target->links, &libjvm, from_birth))
            context->jvms++;
        else if (!context->bare_jvms++)
            log_note("the JVM of process %d has neither HotSpot's probes nor its symbols, so its "
                     "pauses cannot be seen from outside: add --gc-log",
                     target->links.pid);
        target_add_site(target, &libjvm.status, PURPOSE_JVM);
    }
    binary_close(&libjvm);
}

bool target_find_jvm(struct site_context *context, struct target *target, bool from_birth)
{
    struct maps *maps = target_maps(target, NULL);

    if (!maps)
        return errno != EACCES;
    vec_for_each (area, &maps->areas) {
        if (area->path && !strncmp(basename(area->path), "libjvm.so", strlen("libjvm.so"))) {
            probe_jvm(context, target, area->handle, from_birth);
            area->handle = -1;
            break;
        }
    }
    maps_free(maps);
    return true;
}

void target_expect_jvm(struct site_context *context, struct target *target, const char *launcher)
{
    int folder = (int)(basename(launcher) - launcher);
    char *path = xasprintf("%.*s../lib/server/libjvm.so", folder, launcher);

    probe_jvm(context, target, binary_handle(target->links.pid, path), true);
    free(path);
}

void target_clear(struct target *target)
{
    links_remove(&target->links);
    vec_free(&target->sites);
}
