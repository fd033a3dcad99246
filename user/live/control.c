#include "live/control.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "live/control_line.h"
#include "live/rules.h"

#define LONGEST_LINE 65536

struct control {
    const char *path;
    int fd;
    bool created;
    bool overlong; /* skipping to the end of a line */
    size_t used;
    char text[LONGEST_LINE + 1]; /* with its newline */
};

static int open_fifo(const char *path)
{
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
}

int control_open(struct control **opened, const char *path)
{
    struct control *control = *opened = xcalloc(1, sizeof(*control));
    struct stat status;

    control->path = path;
    control->fd = -1;
    control->created = !mkfifo(path, 0600);
    if ((!control->created && errno != EEXIST) || (control->fd = open_fifo(path)) < 0)
        return fail("cannot open the FIFO %s: %m", path);
    if (fstat(control->fd, &status) || !S_ISFIFO(status.st_mode))
        return fail("%s is not a FIFO: give --control a new name, or one made by mkfifo", path);
    return 0;
}

void control_close(struct control *control)
{
    if (!control)
        return;
    if (control->fd >= 0)
        close(control->fd);
    if (control->created)
        unlink(control->path);
    free(control);
}

int control_fd(const struct control *control)
{
    return control->fd;
}

static void obey(const char *text, struct kernel *kernel)
{
    struct control_line line;

    if (!control_line_parse(&line, text))
        log_note("--control ignores '%.80s': write add or remove, then pid or tid, then ids", text);
    vec_for_each (id, &line.ids) {
        if (!rules_check_id(line.kind, *id) && rules_add(kernel, line.kind, *id, line.include))
            break;
    }
    vec_free(&line.ids);
}

/* Obeys the whole lines, and with `at_end` also a last one that has no newline. */
static void obey_lines(struct control *control, struct kernel *kernel, bool at_end)
{
    char *line = control->text;
    char *end = control->text + control->used;

    if (at_end)
        *end++ = '\n';
    for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
        *newline = '\0';
        if (!control->overlong)
            obey(line, kernel);
        control->overlong = false;
    }
    control->used = end - line;
    memmove(control->text, line, control->used);
    if (control->used > LONGEST_LINE) {
        if (!control->overlong)
            log_note("--control ignores a line of over %d bytes: split it", LONGEST_LINE);
        control->overlong = true;
        control->used = 0;
    }
}

void control_read(struct control *control, struct kernel *kernel)
{
    ssize_t got =
        read(control->fd, control->text + control->used, sizeof(control->text) - control->used);
    u32 rules_before = kernel->rules_made;

    if (got < 0)
        return;
    control->used += got;
    obey_lines(control, kernel, !got);
    if (kernel->rules_made != rules_before)
        kernel_review(kernel);
    if (!got) {
        /* Once its writers have gone, a FIFO polls as hung up until it is opened anew. */
        char *same = xasprintf("/proc/self/fd/%d", control->fd);
        int fresh = open_fifo(same);

        free(same);
        close(control->fd);
        control->fd = fresh;
    }
}
