#include "views/cgroup_names.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define CONTAINER_ID_LENGTH 64
#define CONTAINER_ID_SHOWN 12

static bool ends_with(const char *name, size_t length, const char *suffix)
{
    return length > strlen(suffix) &&
           !memcmp(name + length - strlen(suffix), suffix, strlen(suffix));
}

/* Runtimes wrap the id in many ways (docker-ID.scope, crio-ID, bare), but all use 64 digits. */
static void find_container(const char *name, size_t length, struct cgroup_owner *owner)
{
    for (size_t at = 0, digits; at < length; at += digits + 1) {
        digits = strspn(name + at, "0123456789abcdef");
        if (digits == CONTAINER_ID_LENGTH)
            memcpy(owner->container, name + at, digits);
    }
}

void cgroup_owner_of(const char *path, struct cgroup_owner *owner)
{
    owner->container[0] = owner->container[CONTAINER_ID_LENGTH] = owner->unit[0] = '\0';
    for (size_t length; path && *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        find_container(path, length, owner);
        if (length < sizeof(owner->unit) &&
            (ends_with(path, length, ".service") || ends_with(path, length, ".scope")))
            *(char *)mempcpy(owner->unit, path, length) = '\0';
    }
}

void cgroup_abbreviate(char *buffer, size_t size, const char *path)
{
    struct cgroup_owner owner;

    cgroup_owner_of(path, &owner);

    const char *id = *owner.container ? strstr(path, owner.container) : NULL;

    if (id)
        snprintf(buffer, size, "%.*s%s", (int)(id - path) + CONTAINER_ID_SHOWN, path,
                 id + CONTAINER_ID_LENGTH);
    else
        snprintf(buffer, size, "%s", path);
}
