#include "store/trigger.h"

#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/parse.h"
#include "base/text.h"
#include "records/op.h"

#define BLANKS " \t"

enum measure {
    MEASURE_WAIT,
    MEASURE_THROTTLED,
    MEASURE_BLOCKED,
    MEASURE_SLEEP,
    MEASURE_RUN,
    MEASURE_PAUSE,
    MEASURE_SPAN,
};

static const char *const names[] = {"wait", "throttled", "blocked", "sleep",
                                    "run",  "pause",     "span"};

int trigger_parse(struct trigger *trigger, const char *text)
{
    const char *name = text + strspn(text, BLANKS);
    size_t length = strcspn(name, BLANKS ">");
    const char *rest = name + length + strspn(name + length, BLANKS);

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strlen(names[i]) != length || strncasecmp(name, names[i], length) != 0)
            continue;
        if (!*rest)
            return fail_usage("--trigger %s has no limit: quote it, as in '%s>20ms', or the shell "
                              "takes > for a redirection",
                              text, names[i]);

        bool or_equal = rest[1] == '=';

        if (*rest != '>' || !parse_duration(rest + 1 + or_equal, &trigger->least_ns) ||
            trigger->least_ns < 0)
            break;
        trigger->measure = i;
        trigger->least_ns += !or_equal;
        return 0;
    }
    return fail_usage(
        "--trigger cannot be '%s': give wait, throttled, blocked, sleep, run, pause or "
        "span, then > and a time, as in 'wait>20ms'",
        text);
}

struct thread *trigger_thread(const struct trigger *trigger, const struct event *event)
{
    return trigger->measure <= MEASURE_THROTTLED ? event->sw.next : event->thread;
}

static i64 time_in(const struct event *event, enum state state)
{
    return event->thread && event->thread->state == state ? event->ts - event->thread->since : -1;
}

static i64 measure(enum measure measure, const struct event *event)
{
    const struct switch_event *sw = &event->sw;
    bool is_switch = event->type == EVENT_SWITCH;

    switch (measure) {
    case MEASURE_WAIT:
        return is_switch ? sw->next_queued_ns - sw->next_throttled_ns : -1;
    case MEASURE_THROTTLED:
        return is_switch ? sw->next_throttled_ns : -1;
    case MEASURE_BLOCKED:
        return event->type == EVENT_WAKE ? time_in(event, STATE_BLOCKED) : -1;
    case MEASURE_SLEEP:
        return event->type == EVENT_WAKE ? time_in(event, STATE_SLEEP) : -1;
    case MEASURE_RUN:
        return is_switch ? time_in(event, STATE_RUN) : -1;
    default:
        if (event->type != EVENT_OP || (event->op->kind == OP_SPAN) != (measure == MEASURE_SPAN))
            return -1;
        return measure == MEASURE_PAUSE && event->op->concurrent ? -1 : event->op->dur_ns;
    }
}

i64 trigger_test(const struct trigger *trigger, const struct event *event)
{
    i64 ns = measure(trigger->measure, event);

    if (LIKELY(ns < trigger->least_ns))
        return -1;

    const struct thread *thread = trigger_thread(trigger, event);

    return event->type == EVENT_OP || (thread && thread->who.selected) ? ns : -1;
}

char *trigger_describe(const struct trigger *trigger, i64 ns)
{
    return xasprintf("%s of %s", names[trigger->measure], text_duration(ns).text);
}
