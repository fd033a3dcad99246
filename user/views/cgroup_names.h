/* What a cgroup's path says about its owner. */
#pragma once

#include <stddef.h>

struct cgroup_owner {
    char container[65]; /* the id that Docker, containerd, CRI-O or Podman gave it; or empty */
    char unit[256];     /* the innermost systemd service or scope; or empty */
};

void cgroup_owner_of(const char *path, struct cgroup_owner *owner);

/* Copies a path for a person to read, with a container's id cut as `docker ps` cuts it. */
void cgroup_abbreviate(char *buffer, size_t size, const char *path);
