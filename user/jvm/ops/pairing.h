/* Putting the probes' messages together into operations. */
#pragma once

#include "jvm/ops/span.h"
#include "op_messages.h"
#include "records/op.h"

/* The spans that one thread can have open. Beyond it, the outermost counts as unfinished. */
#define MAX_SPAN_DEPTH 256

struct pairing_output {
    void (*op)(void *context, i64 ts, u64 thread, const struct op *op);
    void (*lost)(void *context, i64 ts, i64 count);
    void *context;
};

struct pairing;

/* `spans` must outlive it. */
struct pairing *pairing_new(const span_list *spans, struct pairing_output output);
void pairing_free(struct pairing *pairing);

/* Each thread's messages come in order. */
void pairing_add(struct pairing *pairing, const struct op_message *message);

/* Forgets a thread that has ended, unless its tid has been heard from since `ts`. */
void pairing_forget(struct pairing *pairing, i32 tid, i64 ts);

/* The spans that began and never ended. */
i64 pairing_unfinished(const struct pairing *pairing);
