#include "formats/op_fields.h"

const struct field op_fields[OP_FIELD_COUNT] = {
    {"kind", NULL, FIELD_TEXT},
    {"name", NULL, FIELD_TEXT},
    {"pid", NULL, FIELD_ID},
    {"tid", NULL, FIELD_ID},
    {"dur_ns", NULL, FIELD_DURATION},
    {"concurrent", NULL, FIELD_FLAG},
    {"context", NULL, FIELD_ID},
    {"cause", NULL, FIELD_TEXT},
    {"reason", NULL, FIELD_TEXT},
    {"reach_ns", NULL, FIELD_DURATION},
    {"heap_before", NULL, FIELD_COUNT},
    {"heap_after", NULL, FIELD_COUNT},
    {"workers", NULL, FIELD_COUNT},
    {"run_ns", NULL, FIELD_DURATION},
    {"stolen_ns", NULL, FIELD_DURATION},
    {"wait_ns", NULL, FIELD_DURATION},
    {"throttled_ns", NULL, FIELD_DURATION},
    {"blocked_ns", NULL, FIELD_DURATION},
    {"imbalance", NULL, FIELD_SHARE},
    {"verdict", NULL, FIELD_TEXT},
};

void op_values(const struct op *op, union value values[OP_FIELD_COUNT])
{
    const union value row[OP_FIELD_COUNT] = {
        {.text = op_kind_name(op->kind)},
        {.text = op->name},
        {op->pid},
        {op->tid},
        {op->dur_ns},
        {op->concurrent},
        {op->context},
        {.text = op->cause},
        {.text = op->reason},
        {op->reach_ns},
        {op->heap_before},
        {op->heap_after},
        {op->workers},
        {op->run_ns},
        {op->stolen_ns},
        {op->wait_ns},
        {op->throttled_ns},
        {op->blocked_ns},
        {op->imbalance},
        {.text = op_verdict(op)},
    };

    memcpy(values, row, sizeof(row));
}

void op_write_json(struct out *out, i64 ts, const struct op *op)
{
    union value values[OP_FIELD_COUNT];

    op_values(op, values);
    json_open(out, "op", ts);
    json_fields(out, op_fields, values, OP_FIELD_COUNT);
    json_close(out);
}
