/* From what the flags asked for to an open source, and the loop over its events. */
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "live/live.h"

struct request request = {.source.open = live_open};

static bool to_standard_output(void)
{
    return !request.output || !strcmp(request.output, "-");
}

int request_open(struct source **source)
{
    const struct flag_group **groups = command_groups(request.command);
    const char *const *formats = request.command->formats;
    int err = 0;

    *source = NULL;
    if (formats && to_standard_output() && strcmp(formats[request.format], "text") != 0)
        request.source.program_to_stderr = true;
    for (size_t i = 0; groups[i] && !err; i++)
        err = groups[i]->prepare ? groups[i]->prepare() : 0;
    if (!err)
        err = request.source.open(&request.source, source);
    for (size_t i = 0; groups[i] && !err; i++)
        err = groups[i]->wrap ? groups[i]->wrap(source) : 0;
    if (err && *source) {
        (*source)->close(*source);
        *source = NULL;
    }
    free(groups);
    return err;
}

static int stream(struct source *source, struct out *out, event_handler *handle, void *context)
{
    for (;;) {
        const struct event *event;
        int err = source->read(source, &event, -1);

        if (!err)
            continue;
        if (err < 0 || (err = handle(context, out, source, event)) < 0)
            return err;
        if (event->type > EVENT_REPORT && !out->error)
            continue;
        if (event->type == EVENT_END && event->end.reason != END_ERROR)
            out_claim(out);
        err = out_flush(out);
        if (err < 0)
            return err;
        if (event->type == EVENT_END)
            return event->end.reason == END_ERROR ? FAILED : event->end.status;
        if (err == OUT_CLOSED)
            return 0;
    }
}

bool same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;

    return a && b && !stat(a, &first) && !stat(b, &second) && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

int request_stream(event_handler *handle, void *context)
{
    struct source *source;
    struct out *out;

    if (same_file(request.output, request.source.recording))
        return fail_usage("%s is the recording being read: give -o another name", request.output);

    int result = out_open(&out, request.output, 0666);

    if (result)
        return result;
    result = request_open(&source);
    if (!result) {
        result = stream(source, out, handle, context);
        source->close(source);
    }
    return out_close(out) ? FAILED : result;
}
