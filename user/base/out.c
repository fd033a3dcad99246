#include "base/out.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/digits.h"
#include "base/stop.h"

/* In place of an errno, once the user has been told. */
#define REPORTED (-1)

static struct out *out_new(int fd, const char *name)
{
    struct out *out = xcalloc(1, sizeof(*out));

    out->fd = fd;
    out->name = xstrdup(name);
    return out;
}

int out_open(struct out **out, const char *path, unsigned mode)
{
    struct stat status;

    if (!path || !strcmp(path, "-")) {
        *out = out_new(STDOUT_FILENO, "standard output");
        return 0;
    }

    int fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, mode);
    bool created = fd >= 0;

    if (fd < 0 && errno == EEXIST)
        fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT, mode);
    if (fd < 0)
        return fail("cannot write %s: %m", path);
    *out = out_new(fd, path);
    (*out)->created = created;
    (*out)->truncate = !created && !fstat(fd, &status) && S_ISREG(status.st_mode);
    return 0;
}

struct out *out_to_sink(int (*sink)(void *context, const void *bytes, size_t size), void *context)
{
    struct out *out = out_new(-1, "the output");

    out->sink = sink;
    out->context = context;
    return out;
}

void out_claim(struct out *out)
{
    if (out->truncate && ftruncate(out->fd, 0) && !out->error)
        out->error = errno;
    out->truncate = out->created = false;
}

static void emit(struct out *out, const char *bytes, size_t size)
{
    if (!size || out->error)
        return;
    if (out->sink) {
        out->error = out->sink(out->context, bytes, size);
        return;
    }
    out_claim(out);
    while (size && !out->error) {
        ssize_t written = write(out->fd, bytes, size);

        if (written >= 0) {
            bytes += written;
            size -= written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = out->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            out->error = errno;
        }
    }
}

void out_drain(struct out *out)
{
    emit(out, out->buffer, out->used);
    out->used = 0;
}

void out_large(struct out *out, const void *bytes, size_t size)
{
    out_drain(out);
    if (size > OUT_BUFFER_SIZE) {
        emit(out, bytes, size);
        return;
    }
    memcpy(out->buffer, bytes, size);
    out->used = size;
}

int out_flush(struct out *out)
{
    struct pollfd reader = {.fd = out->fd};

    /* With nothing to write, a closed pipe would go unnoticed for the rest of the run. */
    if (!out->used && !out->error && poll(&reader, 1, 0) > 0 && reader.revents & POLLERR)
        out->error = EPIPE;
    out_drain(out);
    if (!out->error)
        return 0;
    if (out->error == EPIPE || (out->error == EIO && reader.fd == STDOUT_FILENO && stop_signal()))
        return OUT_CLOSED;
    if (out->error != REPORTED)
        log_note("cannot write %s: %s", out->name, strerror(out->error));
    out->error = REPORTED;
    return FAILED;
}

int out_close(struct out *out)
{
    if (!out)
        return 0;

    int err = out_flush(out);

    if (out->created)
        unlink(out->name);
    if (out->fd > STDERR_FILENO && close(out->fd) && !err)
        err = fail("cannot write %s: %m", out->name);
    free((char *)out->name);
    free(out);
    return err < 0 ? err : 0;
}

int out_columns(const struct out *out)
{
    struct winsize size;

    return ioctl(out->fd, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

bool out_has_colour(const struct out *out)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");

    return isatty(out->fd) && !(no_colour && *no_colour) && terminal &&
           strcmp(terminal, "dumb") != 0;
}

void out_integer(struct out *out, i64 value)
{
    char *start = out_room(out, INTEGER_LENGTH);

    out->used += digits_of_integer(start, value) - start;
}

void out_repeat(struct out *out, char c, int count)
{
    /* A piece of fixed size is one store, and most runs are short. */
    enum {
        PIECE = 16
    };

    for (; count > 0; count -= PIECE) {
        memset(out_room(out, PIECE), c, PIECE);
        out->used += min_i64(count, PIECE);
    }
}

void out_printf(struct out *out, const char *format, ...)
{
    size_t room = OUT_BUFFER_SIZE - out->used;
    va_list args;

    va_start(args, format);

    size_t length = max_i64(vsnprintf(out->buffer + out->used, room, format, args), 0);

    va_end(args);
    if (length < room) {
        out->used += length;
        return;
    }

    char *text = xcalloc(length + 1, 1);

    va_start(args, format);
    vsnprintf(text, length + 1, format, args);
    va_end(args);
    out_bytes(out, text, length);
    free(text);
}
