/* tidemark profile: in which code was the time spent? */
#include <unistd.h>

#include "cli/command.h"
#include "cli/profile_input.h"
#include "cli/stack_flags.h"
#include "formats/fields.h"
#include "formats/profile/formats.h"
#include "views/profiler.h"

enum format {
    TEXT,
    JSON,
    FOLDED,
    PPROF,
    HTML
};

static const char *const format_names[] = {"text", "json", "folded", "pprof", "html", NULL};

static void (*const writers[])(struct out *out, const struct profile_output *output) = {
    [TEXT] = profile_write_text,   [JSON] = profile_write_json, [FOLDED] = profile_write_folded,
    [PPROF] = profile_write_pprof, [HTML] = profile_write_html,
};

#define DEFAULT_COUNT 20
/* Every stack off the CPU ends in the same few frames of the scheduler. */
#define DEFAULT_OFF_CPU_STACK_SIZE 16
#define DEFAULT_OFF_CPU_COUNT 10

static struct {
    enum profile_mode mode;
    enum frame_choice frames;
    const char *diff;
    bool normalize;
    struct profile_output output;
} options = {.output = {.stack_size = 1, .count = DEFAULT_COUNT}};

struct job {
    struct profile_input input;
    struct profile_input baseline;
    struct profiler *profiler;
};

/* Folded stacks keep less than a recording, so what is compared with them is first made alike. */
static int compare(struct job *job)
{
    int err = 0;

    if (job->input.folded || job->baseline.folded)
        err = profile_input_fold(&job->input, options.output.lines);
    if (!err && job->input.folded)
        err = profile_input_fold(&job->baseline, options.output.lines);
    options.output.baseline = &job->baseline.profile;
    return err ? err
               : profile_align(&job->input.profile, &job->baseline.profile, options.normalize);
}

static int write_profile(struct job *job, struct out *out)
{
    if (options.diff && compare(job))
        return FAILED;
    options.output.profile = &job->input.profile;
    if (!job->input.profile.entries.count)
        log_note("the profile is empty: no selected thread was sampled");
    writers[request.format](out, &options.output);
    return 0;
}

static int handle(void *context, struct out *out, struct source *source, const struct event *event)
{
    struct job *job = context;

    profiler_add(job->profiler, source, event);
    if (event->type == EVENT_END) {
        options.output.ts = run_time(source->run, event->ts);
        if (write_profile(job, out))
            return FAILED;
    }
    if (request.format == JSON)
        json_envelope(out, source->run, event);
    return 0;
}

static const struct stack *redeem(const struct stack *stack)
{
    return sampler_redeem(&request.source, stack);
}

static int profile_source(struct job *job)
{
    request.source.want |= profiler_wants(options.mode);
    stack_options.on_cpu = options.mode != PROFILE_OFF_CPU;
    stack_options.off_cpu = options.mode != PROFILE_CPU;
    stack_options.names_later = !request.source.recording;
    job->profiler = profiler_new(&job->input.profile);
    if (stack_options.names_later)
        profiler_redeem_with(job->profiler, redeem);
    return request_stream(handle, job);
}

static int profile_folded(struct job *job, const char *path)
{
    const struct selection *selection = &request.source.selection;
    struct out *out;

    if (request.format == JSON || request.source.from || request.source.to ||
        request.source.program || selection_includes_some(selection) ||
        selection_excludes_some(selection))
        return fail_usage("%s holds folded stacks, which have no times or ids: JSON and filters "
                          "need a recording",
                          path);
    int err = profile_input_read(&job->input, path, &request.source);
    if (!err)
        err = out_open(&out, request.output, 0666);
    if (err)
        return err;
    err = write_profile(job, out);
    if (!err)
        out_claim(out);
    return out_close(out) ? FAILED : err;
}

static int check_options(void)
{
    if (same_file(request.output, options.diff) ||
        same_file(request.output, request.source.recording))
        return fail_usage("%s is being read: give -o another name", request.output);
    if (request.format >= PPROF && (!request.output || !strcmp(request.output, "-")) &&
        isatty(STDOUT_FILENO))
        return fail_usage("the %s format is not for a terminal: give a file with -o",
                          format_names[request.format]);
    if (options.normalize && !options.diff)
        return fail_usage("--normalize scales the profile that --diff names: add --diff FILE");
    if (options.mode != PROFILE_CPU && stack_options.event)
        return fail_usage("--event is for --mode cpu: the other modes measure time");
    if (options.mode == PROFILE_OFF_CPU && stack_options.frequency)
        return fail_usage("--mode off-cpu takes no samples on the CPU: leave out --frequency");
    if (options.mode != PROFILE_CPU && !flag_given("stacksize"))
        options.output.stack_size = DEFAULT_OFF_CPU_STACK_SIZE;
    if (options.mode != PROFILE_CPU && !flag_given("count"))
        options.output.count = DEFAULT_OFF_CPU_COUNT;
    return 0;
}

static int run(void)
{
    const struct profile empty = {.mode = options.mode, .frames = options.frames};
    struct job job = {.input.profile = empty, .baseline.profile = empty};
    const char *path = request.source.recording;
    int result = check_options();

    if (!result && options.diff)
        result = profile_input_read(&job.baseline, options.diff, &request.source);
    if (!result)
        result = path && is_text_file(path) ? profile_folded(&job, path) : profile_source(&job);
    profiler_free(job.profiler);
    profile_input_close(&job.input);
    profile_input_close(&job.baseline);
    return result;
}

static const struct flag flags[] = {
    {"mode", 'm', "MODE", "Which time to show (default cpu)", flag_choice, &options.mode,
     profile_mode_names},
    {"frames", 0, "WHICH", "Which frames to keep (default all)", flag_choice, &options.frames,
     frame_choice_names},
    {"stacksize", 0, "N", "Frames in a row of text; 0 for all (default 1 in cpu mode, else 16)",
     flag_count, &options.output.stack_size},
    {"count", 0, "N", "Rows of text; 0 for all (default 20 in cpu mode, else 10)", flag_count,
     &options.output.count},
    {"lines", 0, NULL, "Tell frames apart by their source line", flag_true, &options.output.lines},
    {"diff", 0, "FILE", "Compare with an earlier recording or file of folded stacks", flag_text,
     &options.diff},
    {"normalize", 0, NULL, "With --diff: scale the earlier profile to the same total", flag_true,
     &options.normalize},
    {0},
};

static const struct example examples[] = {
    {"tidemark profile -p 1234 -d 10s", "The functions that process 1234 spends its CPU time in"},
    {"tidemark profile --mode wall -o build.html -- make",
     "A flame graph of a build's time, on and off the CPU"},
    {"tidemark profile --mode off-cpu -n postgres -d 10s", "What postgres is waiting for"},
    {"tidemark profile -r after.tmk --diff before.tmk", "What a change made faster or slower"},
    {0},
};

static const struct command profile_command = {
    .name = "profile",
    .rank = 60,
    .summary = "In which code was the time spent?",
    .description =
        "Shows whole stacks, with kernel, inlined and Java frames, for programs built with or "
        "without frame pointers. Mode cpu samples running threads. Mode off-cpu weighs each stack "
        "by the exact time that its thread waited, was throttled, slept or was blocked there. Mode "
        "wall shows both, and each thread's total is that of stat.",
    .examples = examples,
    .flags = flags,
    .formats = format_names,
    .run = run,
};
REGISTER_COMMAND(profile_command);
