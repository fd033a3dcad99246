#include "store/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/stop.h"
#include "store/lookahead.h"

#define READ_SIZE 65536

/*
 * Ctrl-C also reaches a recorder at the other end of a pipe, which then has a little more to say.
 */
#define PIPE_GRACE_NS SECOND

struct input {
    int fd;
    bool is_file;
    bool at_end;
    char *name;
    u32 salt;
    byte_list buffer;
    size_t taken;     /* from the buffer */
    i64 offset;       /* in the file, of the first byte not taken */
    i64 size;         /* of a file when it was opened */
    i64 chunk_offset; /* of the chunk last given */
    i64 unsound_end;  /* of the last chunk whose payload failed its checksum */
    i64 cut_offset;   /* of a chunk that the end of the input cut short; or -1 */
    i64 stop_deadline;
    struct damage damage;
    struct lookahead *lookahead; /* NULL for a pipe */
};

const char *input_name(const struct input *input)
{
    return input->name;
}

bool input_is_stopped(struct input *input)
{
    if (!stop_signal())
        return false;
    if (!input->stop_deadline)
        input->stop_deadline = now_ns() + (!input->is_file && stop_from_terminal()) * PIPE_GRACE_NS;
    return now_ns() >= input->stop_deadline;
}

static size_t available(const struct input *input)
{
    return input->buffer.count - input->taken;
}

static void advance(struct input *input, size_t size)
{
    input->taken += size;
    input->offset += size;
}

static enum input_result await_bytes(struct input *input, int timeout_ms)
{
    struct pollfd fds[] = {{input->fd, POLLIN}, {stop_fd(), POLLIN}};

    while (!input_is_stopped(input)) {
        int ready = stop_signal() ? poll(fds, 1, 20) : poll(fds, 2, timeout_ms);

        if (ready > 0 && fds[0].revents)
            return INPUT_CHUNK;
        if (!ready && timeout_ms >= 0)
            return INPUT_NOT_YET;
    }
    return INPUT_STOPPED;
}

/* Returns INPUT_CHUNK once `size` bytes are available. */
static enum input_result fill(struct input *input, size_t size, int timeout_ms)
{
    byte_list *buffer = &input->buffer;

    while (available(input) < size) {
        enum input_result result = input->at_end ? INPUT_END : await_bytes(input, timeout_ms);

        if (result != INPUT_CHUNK)
            return result;
        if (input->taken)
            memmove(buffer->items, buffer->items + input->taken, available(input));
        buffer->count -= input->taken;
        input->taken = 0;
        vec_reserve(buffer, size + READ_SIZE);

        ssize_t got =
            read(input->fd, buffer->items + buffer->count, size + READ_SIZE - buffer->count);

        if (got < 0 && errno != EINTR && errno != EAGAIN)
            return (enum input_result)fail("cannot read %s: %m", input->name);
        buffer->count += max_i64(got, 0);
        input->at_end = !got;
    }
    return INPUT_CHUNK;
}

static int read_file_header(struct input *input)
{
    enum input_result result = fill(input, FILE_HEADER_SIZE, -1);
    u32 version;

    if (result == INPUT_FAILED)
        return FAILED;
    if (result == INPUT_STOPPED)
        return fail("stopped before %s gave a recording", input->name);
    if (!available(input))
        return fail("%s is empty: make a recording with 'tidemark record'", input->name);
    if (result != INPUT_CHUNK || !file_header_read(input->buffer.items, &version, &input->salt)) {
        if (result == INPUT_CHUNK && memmem(input->buffer.items, FILE_HEADER_SIZE, "TMK", 3))
            return fail("%s was changed on its way, as if it were text: copy it as it is, and "
                        "use ssh without -t",
                        input->name);
        return fail("%s is not a tidemark recording: make one with 'tidemark record'", input->name);
    }
    if (version != FORMAT_VERSION)
        return fail("%s is a recording of format version %u, and tidemark " TIDEMARK_VERSION
                    " reads version %d: use a newer tidemark",
                    input->name, version, FORMAT_VERSION);
    advance(input, FILE_HEADER_SIZE);
    return 0;
}

int input_open(struct input **result, const char *path)
{
    bool standard = strcmp(path, "-") == 0;
    int fd = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (fd < 0 && errno == EACCES)
        return fail("cannot read %s: %m; a recording is private to whoever made it, so chown it",
                    path);
    if (fd < 0)
        return fail("cannot read %s: %m", path);
    if (standard && isatty(fd))
        return fail_usage("standard input is a terminal: pipe a recording in, or give -r FILE");

    struct input *input = xcalloc(1, sizeof(*input));

    input->fd = fd;
    input->name = xstrdup(standard ? "standard input" : path);
    input->cut_offset = -1;
    input->is_file = !fstat(fd, &status) && S_ISREG(status.st_mode);
    if (input->is_file) {
        input->size = status.st_size;
        input->offset = lseek(fd, 0, SEEK_CUR);
    }
    if (read_file_header(input)) {
        input_close(input);
        return FAILED;
    }
    if (input->is_file)
        input->lookahead = lookahead_new(fd, input->salt);
    *result = input;
    return 0;
}

void input_finish(struct input *input)
{
    lookahead_free(input->lookahead);
    input->lookahead = NULL;
    vec_free(&input->buffer);
}

void input_close(struct input *input)
{
    if (!input)
        return;
    input_finish(input);
    if (input->fd != STDIN_FILENO)
        close(input->fd);
    free(input->name);
    free(input);
}

static void add_damage(struct input *input, i64 offset, i64 size)
{
    if (!input->damage.size)
        input->damage.offset = offset;
    input->damage.size += size;
}

/* Skips at least `size` bytes, up to what may be a marker. */
static void skip(struct input *input, size_t size)
{
    const u8 *at = input->buffer.items + input->taken;
    const u8 *marker = memchr(at + size, (u8)CHUNK_MARKER[0], available(input) - size);

    size = marker ? (size_t)(marker - at) : available(input);
    add_damage(input, input->offset, size);
    advance(input, size);
}

static enum input_result reach_end(struct input *input)
{
    struct damage *damage = &input->damage;

    if (input->cut_offset >= 0 && damage->size)
        damage->size = max_i64(input->cut_offset - damage->offset, 0);
    return INPUT_END;
}

enum input_result input_next(struct input *input, struct chunk *chunk, int timeout_ms)
{
    for (;;) {
        enum input_result result = fill(input, CHUNK_HEADER_SIZE, timeout_ms);

        if (result != INPUT_CHUNK)
            return result == INPUT_END ? reach_end(input) : result;
        if (!chunk_header_read(&chunk->header, input->buffer.items + input->taken, input->salt)) {
            skip(input, 1);
            continue;
        }
        chunk->size = CHUNK_HEADER_SIZE + chunk->header.size;
        result = fill(input, chunk->size, timeout_ms);
        chunk->bytes = input->buffer.items + input->taken;
        if (result == INPUT_END) {
            if (input->cut_offset < 0)
                input->cut_offset = input->offset;
            skip(input, 1);
            continue;
        }
        if (result != INPUT_CHUNK)
            return result;
        if (chunk_is_sound(chunk))
            break;

        /*
         * If bytes have dropped out, the next chunk begins inside this one. Looking there is not
         * repeated for chunks that overlap, which would take quadratic time.
         */
        bool overlaps = input->offset < input->unsound_end;

        input->unsound_end = input->offset + chunk->size;
        skip(input, overlaps ? chunk->size : 1);
    }
    input->chunk_offset = input->offset;
    input->cut_offset = -1;
    advance(input, chunk->size);
    return INPUT_CHUNK;
}

bool input_unpack(struct input *input, const struct chunk *chunk, unsigned wanted,
                  byte_list columns[COLUMN_COUNT])
{
    if (input->lookahead)
        return lookahead_unpack(input->lookahead, chunk, input->offset, wanted, columns);
    return chunk_unpack(chunk, wanted, columns);
}

struct damage input_take_damage(struct input *input)
{
    struct damage damage = input->damage;

    input->damage.size = 0;
    return damage;
}

void input_reject(struct input *input)
{
    add_damage(input, input->chunk_offset, input->offset - input->chunk_offset);
}

i64 input_remaining(const struct input *input)
{
    return max_i64(input->size - input->offset, 0);
}

/* The offset of the first sound header that begins in [from, to), or -1. */
static i64 find_header(const struct input *input, i64 from, i64 to, struct chunk_header *header)
{
    u8 block[READ_SIZE / 4];

    while (from < to) {
        ssize_t places = pread(input->fd, block, sizeof(block), from) - (CHUNK_HEADER_SIZE - 1);

        if (places <= 0)
            break;
        places = min_i64(places, to - from);
        for (const u8 *at = block; (at = memchr(at, (u8)CHUNK_MARKER[0], block + places - at));
             at++)
            if (chunk_header_read(header, at, input->salt))
                return from + (at - block);
        from += places;
    }
    return -1;
}

/*
 * The offset of the last chunk that begins before a moment, or -1. Headers can be told from
 * anything else, so bisection needs no index, and works as well on a file that was cut short.
 */
static i64 bisect(const struct input *input, const struct moment *moment, struct chunk_header *best)
{
    i64 found = -1;

    for (i64 low = input->offset, high = input->size; low < high;) {
        struct chunk_header header;
        i64 middle = low + (high - low) / 2;
        i64 at = find_header(input, middle, high, &header);

        if (at >= 0 && header.first_ts < moment_ts(moment, header.realtime_offset_ns,
                                                   header.boottime_offset_ns)) {
            *best = header;
            found = at;
            low = at + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

i64 input_end_ts(struct input *input)
{
    const struct moment never = {CLOCK_NAME_MONOTONIC, TIME_LIMIT + 1};
    struct chunk_header last = {.last_ts = -TIME_LIMIT};

    if (!input->is_file)
        return UNMEASURED;
    bisect(input, &never, &last);
    return last.last_ts;
}

bool input_seek(struct input *input, const struct moment *moment)
{
    struct chunk_header header;
    i64 at = input->is_file ? bisect(input, moment, &header) : -1;

    if (at < 0 || header.keyframe <= input->offset - at)
        return false;
    at += header.keyframe;
    if (find_header(input, at, at + 1, &header) < 0 || !(header.flags & KEYFRAME_FIRST) ||
        lseek(input->fd, at, SEEK_SET) < 0)
        return false;
    input->offset = at;
    input->buffer.count = input->taken = 0;
    input->at_end = false;
    return true;
}
