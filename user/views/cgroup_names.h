/* What a cgroup's path says about its owner. */
#pragma once

struct cgroup_owner {
    char container[65]; /* the id that Docker, containerd, CRI-O or Podman gave it; or empty */
    char unit[256];     /* the innermost systemd service or scope; or empty */
};

void cgroup_owner_of(const char *path, struct cgroup_owner *owner);
