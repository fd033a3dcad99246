/* -r, --from and --to: a recording in place of the live system. */
#include "cli/command.h"
#include "store/replay.h"

static int prepare_replay(void)
{
    static const char *const live_only[] = {"control", "run-as", "event", "frequency", "span"};
    struct source_config *source = &request.source;

    if (!source->recording && (source->from || source->to))
        return fail_usage("--%s chooses a part of a recording: add -r FILE",
                          source->from ? "from" : "to");
    if (!source->recording)
        return 0;
    if (source->program)
        return fail_usage("-r reads a recording and starts no program: leave out -- %s, or run "
                          "'tidemark record -o FILE -- %s' first",
                          source->program[0], source->program[0]);
    for (size_t i = 0; i < COUNT_OF(live_only); i++)
        if (flag_given(live_only[i]))
            return fail_usage("--%s works only on the live system: leave it out with -r",
                              live_only[i]);
    source->open = flag_given("clock") ? replay_open : replay_open_on_recorded_clock;
    return 0;
}

/* Other commands use stacks if there are any. */
static int check_stacks(struct source **source)
{
    bool needed = strcmp(request.command->name, "profile") == 0 || flag_given("stacks");

    if (request.source.recording && needed && !((*source)->run->has & WANT_STACKS))
        return fail("%s holds no stacks: make one with 'tidemark record --stacks'",
                    strcmp(request.source.recording, "-") == 0 ? "the recording"
                                                               : request.source.recording);
    return 0;
}

static const struct flag_group replay_group = {
    .title = "Reading a recording",
    .rank = 5,
    .commands = "stat top trace why profile gc",
    .flags =
        (const struct flag[]){
            {"read", 'r', "FILE",
             "Read a recording in place of the live system; - is standard input", flag_text,
             &request.source.recording},
            {"from", 0, "T",
             "Begin here: 2s after its start, -2s before its end, a timestamp, or 14:03:07.25",
             flag_text, &request.source.from},
            {"to", 0, "T", "End here; as --from", flag_text, &request.source.to},
            {0},
        },
    .prepare = prepare_replay,
    .wrap = check_stacks,
};
REGISTER_FLAG_GROUP(replay_group);
