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

const char *op_verdict(const struct op *op)
{
    if (op->run_ns < 0 || op->wait_ns < 0)
        return NULL;
    const struct {
        const char *name;
        double ns;
    } denials[] = {
        {"no-cpu", (double)op->wait_ns},
        {"throttled", (double)max_i64(op->throttled_ns, 0)},
        {"stolen", (double)max_i64(op->stolen_ns, 0)},
        {"blocked", (double)max_i64(op->blocked_ns, 0)},
    };
    size_t worst = 0;
    double denied = 0;

    for (size_t i = 0; i < COUNT_OF(denials); i++) {
        denied += denials[i].ns;
        if (denials[i].ns > denials[worst].ns)
            worst = i;
    }
    /* One worker that is held up holds up all, so a third of the time is enough to be the cause. */
    if (denied * 2 > (double)op->run_ns && denied * 3 > (double)op->dur_ns)
        return denials[worst].name;
    if (op->reach_ns > op->dur_ns / 2)
        return "reach";
    return (denied + (double)op->run_ns) * 2 < (double)op->dur_ns ? "sleep" : "work";
}
