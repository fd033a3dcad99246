#include "jvm/gclog/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#include <zlib.h>

#include "base/alloc.h"

struct lines {
    int fd;
    gzFile gzip;
    char *path;
    struct stat status;
    bool at_end;
    char last[64]; /* the last bytes that were read */
    size_t last_size;
    struct scan unread;
    char buffer[LINES_BUFFER_SIZE];
};

int lines_open(struct lines **result, const char *path)
{
    int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                               : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    u8 magic[2];

    if (fd < 0)
        return -errno;

    struct lines *lines = xcalloc(1, sizeof(*lines));

    lines->fd = fd;
    lines->path = xstrdup(path);
    lines->unread = (struct scan){lines->buffer, lines->buffer};
    if (fstat(fd, &lines->status) || S_ISDIR(lines->status.st_mode)) {
        lines_close(lines);
        return -EISDIR;
    }
    if (pread(fd, magic, 2, 0) == 2 && magic[0] == 0x1f && magic[1] == 0x8b)
        lines->gzip = gzdopen(fd, "r");
    *result = lines;
    return 0;
}

void lines_close(struct lines *lines)
{
    if (!lines)
        return;
    if (lines->gzip)
        gzclose(lines->gzip);
    else
        close(lines->fd);
    free(lines->path);
    free(lines);
}

static ssize_t read_some(struct lines *lines, char *room, size_t size)
{
    struct pollfd ready = {lines->fd, POLLIN};
    ssize_t got;

    if (lines->gzip) {
        got = gzread(lines->gzip, room, size);
        return got < 0 ? fail("%s is a damaged gzip file: copy it again", lines->path) : got;
    }
    if (!S_ISREG(lines->status.st_mode) && poll(&ready, 1, 0) <= 0)
        return 0;
    got = read(lines->fd, room, size);
    lines->at_end = !got;
    if (got > 0) {
        lines->last_size = min_i64(got, sizeof(lines->last));
        memcpy(lines->last, room + got - lines->last_size, lines->last_size);
    }
    if (got < 0 && errno != EAGAIN && errno != EINTR)
        return fail("cannot read %s: %m", lines->path);
    return got < 0 ? 0 : got;
}

/* A file that was emptied may have grown past the same size again, so its bytes must tell. */
static void rewind_if_rewritten(struct lines *lines)
{
    off_t offset = lseek(lines->fd, 0, SEEK_CUR) - (off_t)lines->last_size;
    char now[sizeof(lines->last)];

    if (offset < 0 ||
        (pread(lines->fd, now, lines->last_size, offset) == (ssize_t)lines->last_size &&
         !memcmp(now, lines->last, lines->last_size)))
        return;
    lseek(lines->fd, 0, SEEK_SET);
    lines->unread.at = lines->unread.end;
    lines->last_size = 0;
}

/* Undoes what mail and wikis do to a pasted log. Returns the new end. */
static char *normalise(char *at, char *end)
{
    for (char *found = at; (found = memchr(found, '\r', end - found));)
        *found = '\n';

    char *to = memchr(at, 0xc2, end - at);

    if (!to)
        return end;
    for (at = to; at < end; at++) {
        bool no_break_space = (u8)at[0] == 0xc2 && at + 1 < end && (u8)at[1] == 0xa0;

        *to++ = no_break_space ? ' ' : *at;
        at += no_break_space;
    }
    return to;
}

int lines_next(struct lines *lines, struct scan *line)
{
    struct scan *unread = &lines->unread;
    const char *end = memchr(unread->at, '\n', scan_size(*unread));

    if (!end && lines->at_end)
        rewind_if_rewritten(lines);
    while (!end) {
        size_t kept = scan_size(*unread);

        if (kept == sizeof(lines->buffer))
            return lines_rest(lines, line);
        memmove(lines->buffer, unread->at, kept);

        ssize_t got = read_some(lines, lines->buffer + kept, sizeof(lines->buffer) - kept);

        *unread = (struct scan){lines->buffer, lines->buffer + kept + max_i64(got, 0)};
        if (got <= 0)
            return (int)got;
        char *fresh = lines->buffer + kept - (kept > 0);

        unread->end = normalise(fresh, lines->buffer + kept + got);
        end = memchr(fresh, '\n', unread->end - fresh);
    }
    *line = (struct scan){unread->at, end + 1};
    unread->at = end + 1;
    return 1;
}

bool lines_rest(struct lines *lines, struct scan *line)
{
    *line = lines->unread;
    lines->unread.at = lines->unread.end;
    return scan_size(*line);
}

bool lines_may_come(const struct lines *lines)
{
    return !S_ISREG(lines->status.st_mode) && !lines->at_end;
}

bool lines_is_at(const struct lines *lines, const char *path)
{
    struct stat now;

    return !strcmp(path, "-") || (!stat(path, &now) && now.st_dev == lines->status.st_dev &&
                                  now.st_ino == lines->status.st_ino);
}

void lines_seek_end(struct lines *lines, i64 size)
{
    i64 offset = lines->status.st_size - size;
    struct scan cut;

    if (lines->gzip || offset <= lseek(lines->fd, 0, SEEK_CUR) ||
        lseek(lines->fd, offset, SEEK_SET) < 0)
        return;
    lines->unread.at = lines->unread.end;
    lines->at_end = false;
    (void)lines_next(lines, &cut);
}

int lines_fd(const struct lines *lines)
{
    return lines->fd;
}

const struct stat *lines_status(const struct lines *lines)
{
    return &lines->status;
}
