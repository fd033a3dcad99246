#include "cli/profile_input.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "formats/profile/folded.h"
#include "store/replay.h"
#include "views/profiler.h"

#define SNIFF_SIZE 4096

bool is_text_file(const char *path)
{
    char start[SNIFF_SIZE];
    struct stat status;

    /* What is read from a pipe would be missing afterwards. */
    if (!strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    size_t size = fread(start, 1, sizeof(start), file);
    (void)fclose(file);
    return size && !memchr(start, '\0', size);
}

static int read_folded(struct profile_input *input, const char *path)
{
    FILE *file = fopen(path, "re");

    if (!file)
        return fail("cannot open %s: %s", path, strerror(errno));
    int err = folded_read(&input->profile, file, path);
    (void)fclose(file);
    input->folded = true;

    struct profile_sums sums = profile_sum(&input->profile);
    if (!err && input->profile.mode == PROFILE_WALL && sums.weight &&
        sums.weight == sums.by_state[STATE_RUN])
        return fail("%s has no time off the CPU: give the --mode that it was taken in", path);
    return err;
}

static int read_events(struct profile_input *input)
{
    struct profiler *profiler = profiler_new(&input->profile);
    const struct event *event;
    int err = 0;

    while (!err) {
        int got = input->source->read(input->source, &event, -1);

        if (got <= 0) {
            err = got;
            continue;
        }
        profiler_add(profiler, input->source, event);
        if (event->type == EVENT_END) {
            err = event->end.reason == END_ERROR ? FAILED : 0;
            break;
        }
    }
    profiler_free(profiler);
    return err;
}

int profile_input_read(struct profile_input *input, const char *path,
                       const struct source_config *like)
{
    if (is_text_file(path))
        return read_folded(input, path);

    input->config = (struct source_config){
        .want = profiler_wants(input->profile.mode),
        .selection = {.uids = like->selection.uids,
                      .comms = like->selection.comms,
                      .cgroups = like->selection.cgroups,
                      .children = like->selection.children,
                      .exclude_comms = like->selection.exclude_comms},
        .recording = path,
    };
    int err = replay_open(&input->config, &input->source);
    if (err)
        return err;
    if (!(input->source->run->has & WANT_STACKS))
        return fail("%s holds no stacks: make one with 'tidemark record --stacks'", path);
    return read_events(input);
}

int profile_input_fold(struct profile_input *input, bool lines)
{
    struct profile copy = {.mode = input->profile.mode};

    if (input->folded)
        return 0;
    int err = folded_copy(&copy, &input->profile, lines);
    copy.realtime_ns = input->profile.realtime_ns;
    copy.dur_ns = input->profile.dur_ns;
    copy.gap_ns = input->profile.gap_ns;
    profile_free(&input->profile);
    input->profile = copy;
    input->folded = true;
    return err;
}

void profile_input_close(struct profile_input *input)
{
    profile_free(&input->profile);
    if (input->source)
        input->source->close(input->source);
}
