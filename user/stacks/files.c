#include "stacks/files.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int handle_in_root(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};

    return root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

int handle_open(int handle)
{
    struct stat status;
    char path[32];
    int fd = -1;

    if (handle < 0)
        return -1;
    if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode)) {
        snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
        /* O_NONBLOCK: do not wait for the holder of a lease. */
        fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    close(handle);
    return fd;
}

void handle_close(int handle)
{
    if (handle >= 0)
        close(handle);
}
