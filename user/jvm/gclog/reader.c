#include "jvm/gclog/reader.h"

#include <errno.h>

#include "jvm/gclog/openj9.h"
#include "jvm/gclog/rotation.h"
#include "jvm/gclog/unified.h"

/* A JVM may log to standard output, after whatever its launcher printed. */
#define MAX_PREAMBLE (16 << 20)

struct log_reader {
    const struct log_options *options;
    const char *path;
    text_list rotated; /* to read before `path` */
    size_t rotated_read;
    struct lines *lines; /* NULL while the file is awaited */
    bool in_rotated;
    bool ended;

    i64 preamble;
    bool like_jdk8;
    bool is_unified;
    struct unified unified;
    struct openj9 *openj9;
    i64 damaged_before; /* in what was skipped */

    entry_list entries;
    size_t given;
};

bool log_reader_unrecognised(const struct log_reader *reader)
{
    return !reader->is_unified && !reader->openj9;
}

static int refuse(const struct log_reader *reader)
{
    if (reader->like_jdk8)
        return fail("%s is a GC log of JDK 8 or older, which tidemark does not read: it takes the "
                    "-Xlog:gc of JDK 9 and later",
                    reader->path);
    return fail("%s is %s: give the output of HotSpot's -Xlog:gc or of OpenJ9's -verbose:gc",
                reader->path, reader->preamble ? "not a GC log" : "empty, so not a GC log");
}

static void recognise(struct log_reader *reader, struct scan line)
{
    reader->preamble += (i64)scan_size(line);
    if (openj9_recognises(line))
        reader->openj9 = openj9_new(&reader->options->zone, &reader->entries);
    else if (unified_recognises(line))
        reader->is_unified = true;
    else if (scan_has(line, " secs]") && scan_has(line, "GC "))
        reader->like_jdk8 = true;
}

static int take_line(struct log_reader *reader, struct scan line)
{
    /* A file that was emptied under its writer begins with a hole. */
    while (scan_size(line) && !*line.at) {
        line.at++;
        reader->preamble += !S_ISREG(lines_status(reader->lines)->st_mode);
    }
    (void)scan_word(&line, "\xef\xbb\xbf");
    if (log_reader_unrecognised(reader))
        recognise(reader, line);
    if (reader->is_unified)
        unified_line(&reader->unified, line, &reader->entries);
    else if (reader->openj9)
        openj9_line(reader->openj9, line);
    else if (reader->preamble > MAX_PREAMBLE)
        return refuse(reader);
    return 1;
}

static void forget_rotated(struct log_reader *reader)
{
    vec_for_each (path, &reader->rotated)
        free(*path);
    reader->rotated.count = reader->rotated_read = 0;
}

static bool is_named(const struct log_options *options, const char *path)
{
    vec_for_each (named, &options->paths) {
        if (!strcmp(*named, path))
            return true;
    }
    return false;
}

/* Lists the rotated files that come after the open one, or all if that is not among them. */
static void find_rotated(struct log_reader *reader)
{
    text_list found = {0};

    rotation_before(reader->path, &found);
    forget_rotated(reader);
    vec_for_each (path, &found) {
        if (reader->lines && lines_is_at(reader->lines, *path))
            forget_rotated(reader);
        else if (!is_named(reader->options, *path))
            *vec_add(&reader->rotated) = xstrdup(*path);
        free(*path);
    }
    vec_free(&found);
}

static int cannot_open(const char *path, int err)
{
    return fail("cannot open the GC log %s: %s", path, strerror(-err));
}

static void switch_to(struct log_reader *reader, struct lines *lines, bool rotated)
{
    lines_close(reader->lines);
    reader->lines = lines;
    reader->in_rotated = rotated;
}

/* Returns 1, 0 when there is none yet, or FAILED. */
static int open_next_file(struct log_reader *reader)
{
    bool follow = reader->options->follow;
    struct lines *lines = NULL;
    int err;

    if (reader->rotated_read == reader->rotated.count) {
        err = lines_open(&lines, reader->path);
        if (err == -ENOENT && follow && (reader->options->awaited || reader->lines))
            return 0;
        if (err)
            return cannot_open(reader->path, err);
        if (follow || !reader->lines)
            find_rotated(reader);
        /* Had it been rotated meanwhile, the list could be short of some. */
        if (reader->rotated_read == reader->rotated.count && lines_is_at(lines, reader->path)) {
            switch_to(reader, lines, false);
            return 1;
        }
        lines_close(lines);
        if (reader->rotated_read == reader->rotated.count)
            return 1;
    }

    const char *path = reader->rotated.items[reader->rotated_read++];

    err = lines_open(&lines, path);
    if (err)
        return err == -ENOENT && follow ? 1 : cannot_open(path, err);
    switch_to(reader, lines, true);
    return 1;
}

/* At the end of what the open file holds now. Returns 1 if there may be more at once. */
static int at_end(struct log_reader *reader)
{
    bool following = reader->options->follow && S_ISREG(lines_status(reader->lines)->st_mode);
    struct scan line;

    if (lines_may_come(reader->lines) || (following && lines_is_at(reader->lines, reader->path)))
        return 0;

    /* The last lines may have come between the read and the rotation. */
    int got = lines_next(reader->lines, &line);

    if (got > 0 || (!got && lines_rest(reader->lines, &line)))
        return take_line(reader, line);
    if (got)
        return got;
    if (following || reader->in_rotated)
        return open_next_file(reader);
    reader->ended = true;
    return log_reader_unrecognised(reader) ? refuse(reader) : 0;
}

static int advance(struct log_reader *reader)
{
    struct scan line;

    if (reader->ended)
        return 0;
    if (!reader->lines)
        return open_next_file(reader);

    int got = lines_next(reader->lines, &line);

    if (got > 0)
        return take_line(reader, line);
    return got ? got : at_end(reader);
}

int log_reader_next(struct log_reader *reader, struct log_entry **entry)
{
    if (reader->given == reader->entries.count)
        reader->given = reader->entries.count = 0;
    while (!reader->entries.count) {
        int got = advance(reader);

        if (got <= 0)
            return got;
    }
    *entry = &reader->entries.items[reader->given++];
    return 1;
}

int log_reader_open(struct log_reader **result, const struct log_options *options, size_t index)
{
    struct log_reader *reader = xcalloc(1, sizeof(*reader));
    int got = 1;

    reader->options = options;
    reader->path = options->paths.items[index];
    unified_init(&reader->unified);
    while (got > 0 && log_reader_unrecognised(reader))
        got = advance(reader);
    if (!got && reader->preamble && reader->lines && !lines_may_come(reader->lines))
        got = refuse(reader);
    if (got < 0) {
        log_reader_close(reader);
        return got;
    }
    *result = reader;
    return 0;
}

void log_reader_close(struct log_reader *reader)
{
    if (!reader)
        return;
    forget_rotated(reader);
    vec_free(&reader->rotated);
    vec_free(&reader->entries);
    lines_close(reader->lines);
    openj9_free(reader->openj9);
    free(reader);
}

int log_reader_skip_all(struct log_reader *reader)
{
    struct log_entry *entry;
    struct lines *lines;
    int got;

    forget_rotated(reader);
    if (reader->in_rotated && !lines_open(&lines, reader->path))
        switch_to(reader, lines, false);
    if (reader->lines)
        lines_seek_end(reader->lines, LINES_BUFFER_SIZE);
    while ((got = log_reader_next(reader, &entry)) > 0)
        ;
    if (reader->openj9)
        reader->damaged_before = openj9_damaged(reader->openj9);
    return got;
}

bool log_reader_ended(const struct log_reader *reader)
{
    return reader->ended;
}

int log_reader_fd(const struct log_reader *reader)
{
    return reader->lines && lines_may_come(reader->lines) ? lines_fd(reader->lines) : -1;
}

bool log_reader_needs_zone(const struct log_reader *reader)
{
    return reader->openj9;
}

i64 log_reader_damaged(const struct log_reader *reader)
{
    return reader->openj9 ? openj9_damaged(reader->openj9) - reader->damaged_before : 0;
}
