#include "live/hierarchy.h"

#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"

#define MAX_MOUNTS 64

struct mount {
    char *folder;
    dev_t device;
    int hierarchy;
    bool main; /* v2, or v1's with the cpu controller */
};

/* The id of the v1 hierarchy whose controllers a mount's options name, or -1. */
static int hierarchy_of(const struct mntent *mount)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    char line[4096];
    int found = -1;

    while (file && found < 0 && fgets(line, sizeof(line), file)) {
        char *rest = line;
        const char *id = strsep(&rest, ":");
        const char *controller = strsep(&rest, ",:");

        if (controller && *controller && hasmntopt(mount, controller))
            found = (int)strtol(id, NULL, 10);
    }
    if (file)
        fclose(file);
    return found;
}

static size_t read_mounts(struct mount mounts[MAX_MOUNTS])
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    size_t count = 0;

    for (struct mntent *entry; table && count < MAX_MOUNTS && (entry = getmntent(table));) {
        bool v2 = !strcmp(entry->mnt_type, "cgroup2");
        int hierarchy = v2 ? 0 : strcmp(entry->mnt_type, "cgroup") ? -1 : hierarchy_of(entry);
        struct stat status;

        if (hierarchy >= 0 && !stat(entry->mnt_dir, &status))
            mounts[count++] = (struct mount){xstrdup(entry->mnt_dir), status.st_dev, hierarchy,
                                             v2 || hasmntopt(entry, "cpu")};
    }
    if (table)
        endmntent(table);
    return count;
}

/* Returns whether `folder` is a cgroup of this mount. Filters past the limit are only counted. */
static bool add_folder(struct settings *settings, const struct mount *mount, const char *folder)
{
    struct stat status;

    if (stat(folder, &status) || !S_ISDIR(status.st_mode) || status.st_dev != mount->device)
        return false;
    if (settings->cgroup_filters++ < MAX_CGROUP_FILTERS)
        settings->cgroup_filter_keys[settings->cgroup_filters - 1] =
            cgroup_key(mount->hierarchy, status.st_ino);
    return true;
}

static bool add_below(struct settings *settings, const struct mount *mount, const char *path)
{
    char *folder = xasprintf("%s/%s", mount->folder, path);
    bool added = add_folder(settings, mount, folder);

    free(folder);
    return added;
}

int hierarchy_add_filter(struct settings *settings, const char *path)
{
    struct mount mounts[MAX_MOUNTS];
    size_t count = read_mounts(mounts);
    bool as_folder = false;

    for (size_t i = 0; i < count && !as_folder; i++)
        as_folder = add_folder(settings, &mounts[i], path);

    bool found = as_folder;

    /* Container runtimes make one path in every hierarchy, and it means them all. */
    for (size_t i = 0; i < count && !as_folder; i++)
        found |= mounts[i].main && add_below(settings, &mounts[i], path);
    for (size_t i = 0; i < count && !found; i++)
        found = add_below(settings, &mounts[i], path);
    for (size_t i = 0; i < count; i++)
        free(mounts[i].folder);
    if (!found)
        return fail("there is no cgroup %s: give a folder under /sys/fs/cgroup, or a path from "
                    "/proc/PID/cgroup",
                    path);
    if (settings->cgroup_filters > MAX_CGROUP_FILTERS)
        return fail_usage("more than %d cgroups are too many: give their parent",
                          MAX_CGROUP_FILTERS);
    return 0;
}

void hierarchy_choose_naming(struct settings *settings)
{
    if (settings->cgroup_filters) {
        settings->cgroup_hierarchy = settings->cgroup_filter_keys[0] >> 48;
    } else {
        settings->cgroup_hierarchy = max_i64(hierarchy_of(&(struct mntent){.mnt_opts = "cpu"}), 0);
    }
    settings->cgroup_fallback = settings->cgroup_hierarchy != 0;
}
