/* Reads folded stacks back, ours or another tool's, to draw or compare them. */
#include <errno.h>
#include <limits.h>

#include "base/parse.h"
#include "formats/profile/folded.h"
#include "formats/profile/formats.h"
#include "records/thread.h"

#define MAX_LINE (4 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
    struct profile *profile;
    const char *name;
    i64 line_number;
    i64 total;
    struct map threads; /* by the address of their interned name */
    VEC(const struct frame *) frames;
};

static bool chop(char *text, const char *ending)
{
    size_t size = strlen(text), cut = strlen(ending);

    if (!cut || size < cut || strcmp(text + size - cut, ending) != 0)
        return false;
    text[size - cut] = '\0';
    return true;
}

static enum state chop_state(char *line)
{
    for (int state = STATE_STOLEN; state < STATE_COUNT; state++) {
        char ending[16];

        (void)snprintf(ending, sizeof(ending), ";[%s]", state_name(state));
        if (chop(line, ending))
            return state;
    }
    return STATE_RUN;
}

static const struct frame *read_frame(struct reader *reader, char *text)
{
    struct frame frame = {.name = text, .kind = FRAME_NATIVE};

    for (int kind = 0; kind <= FRAME_UNKNOWN && frame.kind == FRAME_NATIVE; kind++)
        if (chop(text, folded_suffix(kind)))
            frame.kind = (u16)kind;
    return pool_frame(&reader->profile->pool, &frame);
}

/* `text` is what follows the thread's name, and NULL when nothing does. */
static const struct stack *read_stack(struct reader *reader, char *text)
{
    bool cut = false;

    reader->frames.count = 0;
    while (text) {
        char *divider = strrchr(text, ';');
        char *name = divider ? divider + 1 : text;

        if (!divider && !strcmp(name, CUT_FRAME))
            cut = true;
        else if (strcmp(name, NO_STACK_FRAME) != 0)
            *vec_add(&reader->frames) = read_frame(reader, name);
        if (!divider)
            break;
        *divider = '\0';
    }
    if (!reader->frames.count && !cut)
        return NULL;
    return profile_choose_frames(
        reader->profile,
        pool_stack(&reader->profile->pool, reader->frames.items, (u32)reader->frames.count, cut));
}

static const struct profile_thread *read_thread(struct reader *reader, const char *text)
{
    const char *comm = profile_text(reader->profile, text);
    struct profile_thread *thread = map_get(&reader->threads, (u64)comm);

    if (!thread) {
        thread = profile_add_thread(reader->profile);
        *thread = (struct profile_thread){NO_ID, NO_ID, comm, comm};
        map_put(&reader->threads, (u64)comm, thread);
    }
    return thread;
}

static bool read_loss(struct reader *reader, char *line)
{
    char *count = line + strlen(FOLDED_LOSS), *what;
    i64 lost;

    if (strncmp(line, FOLDED_LOSS, strlen(FOLDED_LOSS)) != 0 || !(what = strchr(count, ' ')) ||
        strchr(line, ';') || reader->profile->losses.count > UCHAR_MAX || !chop(what, "]"))
        return false;
    *what++ = '\0';
    profile_add_loss(reader->profile, what,
                     parse_integer(count, 0, 1LL << 40, &lost) ? lost : UNMEASURED);
    return true;
}

static int read_entry(struct reader *reader, char *line, i64 value)
{
    struct profile *profile = reader->profile;
    struct profile_entry entry = {.state = chop_state(line), .weight = value};

    if (profile->mode == PROFILE_CPU && entry.state != STATE_RUN)
        return fail("%s has time off the CPU: add the --mode that it was taken in", reader->name);
    if (profile->mode == PROFILE_OFF_CPU && entry.state < STATE_WAIT)
        return fail("%s has time on the CPU: give the --mode that it was taken in", reader->name);
    if (profile->mode == PROFILE_CPU)
        entry.samples = value;
    else
        entry.weight *= MICROSECOND;
    entry.thread = read_thread(reader, strsep(&line, ";"));
    entry.stack = read_stack(reader, line);
    if (value)
        *vec_add(&profile->entries) = entry;
    return 0;
}

static int read_line(struct reader *reader, char *line)
{
    size_t size = strlen(line);
    i64 value;

    while (size && strchr(" \t\r\n", line[size - 1]))
        line[--size] = '\0';
    if (!size)
        return 0;
    if (strchr(line, '\r'))
        return fail("%s, line %lld: a carriage return alone: end lines with LF or CRLF",
                    reader->name, reader->line_number);
    while (size && line[size - 1] != ' ' && line[size - 1] != '\t')
        size--;
    if (!size || !parse_integer(line + size, 0, LLONG_MAX / MICROSECOND - reader->total, &value))
        return *line == '#' ? 0
                            : fail("%s, line %lld: not a folded stack (frame;frame COUNT): give a "
                                   "recording, or the output of profile -f folded",
                                   reader->name, reader->line_number);
    line[size - 1] = '\0';
    reader->total += value;
    return read_loss(reader, line) ? 0 : read_entry(reader, line, value);
}

static int read_lines(struct reader *reader, FILE *file, char *line)
{
    while (fgets(line, MAX_LINE, file)) {
        size_t mark = strlen(BYTE_ORDER_MARK);
        bool marked = !reader->line_number++ && !strncmp(line, BYTE_ORDER_MARK, mark);

        if (!strchr(line, '\n') && !feof(file))
            return fail("%s, line %lld: not text, or over %d MiB long: give folded stacks in UTF-8",
                        reader->name, reader->line_number, MAX_LINE >> 20);
        if (read_line(reader, marked ? line + mark : line))
            return FAILED;
    }
    return ferror(file) ? fail("cannot read %s: %s", reader->name, strerror(errno)) : 0;
}

int folded_read(struct profile *profile, FILE *file, const char *name)
{
    static char line[MAX_LINE];
    struct reader reader = {.profile = profile, .name = name};

    profile->unit = profile->mode == PROFILE_CPU ? "samples" : NULL;
    profile->realtime_ns = profile->dur_ns = UNMEASURED;
    int err = read_lines(&reader, file, line);
    vec_free(&reader.frames);
    map_free(&reader.threads, NULL);
    return err;
}

static int write_to_file(void *file, const void *bytes, size_t size)
{
    return fwrite(bytes, 1, size, file) == size ? 0 : ENOMEM;
}

int folded_copy(struct profile *copy, const struct profile *profile, bool lines)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);

    if (!file)
        return fail("out of memory");
    struct out *out = out_to_sink(write_to_file, file);
    profile_write_folded(out, &(struct profile_output){.profile = profile, .lines = lines});
    out_char(out, '\n');
    int err = out_close(out);
    if (fclose(file) || !(file = fmemopen(text, size, "r"))) {
        free(text);
        return fail("out of memory");
    }
    err = err ? err : folded_read(copy, file, "the profile");
    (void)fclose(file);
    free(text);
    return err;
}
