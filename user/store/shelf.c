#include "store/shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

struct shelf {
    char *folder; /* empty, or ending in a slash */
    char *stem;
    char *extension;
    char *draft;
    i64 number;
    i64 limit;
    VEC(char *) names; /* of the files that it keeps, the oldest first */
};

int shelf_open(struct shelf **result, const char *path, i64 limit)
{
    struct shelf *shelf = xcalloc(1, sizeof(*shelf));
    const char *name = basename(path);
    const char *dot = strrchr(name, '.');
    const char *extension = dot && dot > name ? dot : name + strlen(name);
    int err = 0;

    shelf->folder = xasprintf("%.*s", (int)(name - path), path);
    shelf->stem = xasprintf("%.*s", (int)(extension - path), path);
    shelf->extension = xstrdup(extension);
    shelf->limit = limit;
    if (!*name)
        err = fail("%s is a folder: give -o a name in it, such as %sstall.tmk", path, path);
    else if (eaccess(*shelf->folder ? shelf->folder : ".", W_OK | X_OK))
        err = fail("cannot write %s: %m", path);
    if (err)
        shelf_free(shelf);
    else
        *result = shelf;
    return err;
}

void shelf_free(struct shelf *shelf)
{
    if (!shelf)
        return;
    vec_for_each (name, &shelf->names)
        free(*name);
    vec_free(&shelf->names);
    free(shelf->folder);
    free(shelf->stem);
    free(shelf->extension);
    free(shelf->draft);
    free(shelf);
}

int shelf_begin(struct shelf *shelf, struct out **out)
{
    free(shelf->draft);
    shelf->draft = xasprintf("%s.tidemark-%08x%08x", shelf->folder, arc4random(), arc4random());
    return out_open(out, shelf->draft, 0600);
}

/* Another recorder may want the same name at the same time. NFS can only be asked beforehand. */
static int rename_unless_taken(const char *from, const char *to)
{
    struct stat status;

    if (!renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE))
        return 0;
    if (errno != EINVAL)
        return -1;
    errno = EEXIST;
    return lstat(to, &status) ? rename(from, to) : -1;
}

/* Returns the name, allocated, or NULL. */
static char *name_draft(struct shelf *shelf)
{
    for (;;) {
        char *name = xasprintf("%s.%lld%s", shelf->stem, ++shelf->number, shelf->extension);

        if (!rename_unless_taken(shelf->draft, name))
            return name;

        bool taken = errno == EEXIST;

        if (!taken)
            log_note("cannot rename %s to %s: %m", shelf->draft, name);
        free(name);
        if (!taken)
            return NULL;
    }
}

static void remove_oldest(struct shelf *shelf)
{
    char **names = shelf->names.items;

    if (!unlink(names[0]))
        log_note("removed %s, to keep %lld files (--max-files)", names[0], shelf->limit);
    free(names[0]);
    memmove(names, names + 1, --shelf->names.count * sizeof(*names));
}

const char *shelf_finish(struct shelf *shelf, struct out *out)
{
    if (out_close(out)) {
        unlink(shelf->draft);
        return NULL;
    }

    char *name = name_draft(shelf);

    if (!name)
        return NULL;
    *vec_add(&shelf->names) = name;
    if ((i64)shelf->names.count > shelf->limit)
        remove_oldest(shelf);
    return name;
}
