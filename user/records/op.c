#include "records/op.h"

#include <string.h>

#include "base/alloc.h"

static size_t text_size(const char *text)
{
    return text ? strnlen(text, OP_TEXT_SIZE - 1) + 1 : 0;
}

static const char *place_text(char **room, const char *text)
{
    size_t size = text_size(text);
    char *copy = *room;

    if (!size)
        return NULL;
    memcpy(copy, text, size - 1);
    copy[size - 1] = '\0';
    *room += size;
    return copy;
}

struct op *op_copy(const struct op *op)
{
    size_t texts = text_size(op->name) + text_size(op->cause) + text_size(op->reason);
    struct op *copy = xrealloc(NULL, 1, sizeof(*op) + texts);
    char *room = (char *)(copy + 1);

    *copy = *op;
    copy->name = place_text(&room, op->name);
    copy->cause = place_text(&room, op->cause);
    copy->reason = place_text(&room, op->reason);
    return copy;
}

enum verdict {
    VERDICT_NO_CPU,
    VERDICT_THROTTLED,
    VERDICT_STOLEN,
    VERDICT_BLOCKED,
    VERDICT_REACH,
    VERDICT_SLEEP,
    VERDICT_WORK,
    VERDICT_NONE,
};

static enum verdict judge(const struct op *op)
{
    const i64 denials[] = {op->wait_ns, op->throttled_ns, op->stolen_ns, op->blocked_ns};
    enum verdict worst = VERDICT_NO_CPU;
    double denied = 0;

    if (op->run_ns < 0 || op->wait_ns < 0)
        return VERDICT_NONE;
    for (enum verdict i = 0; i < COUNT_OF(denials); i++) {
        denied += (double)max_i64(denials[i], 0);
        if (denials[i] > denials[worst])
            worst = i;
    }
    /* One worker that is held up holds up all, so a third of the time is enough to be the cause. */
    if (denied * 2 > (double)op->run_ns && denied * 3 > (double)op->dur_ns)
        return worst;
    if (op->reach_ns > op->dur_ns / 2)
        return VERDICT_REACH;
    return (denied + (double)op->run_ns) * 2 < (double)op->dur_ns ? VERDICT_SLEEP : VERDICT_WORK;
}

const char *op_verdict(const struct op *op)
{
    static const char *const names[] = {"no-cpu", "throttled", "stolen", "blocked",
                                        "reach",  "sleep",     "work",   NULL};

    return names[judge(op)];
}

bool op_starved(const struct op *op)
{
    return judge(op) <= VERDICT_STOLEN;
}
