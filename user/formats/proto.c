#include "formats/proto.h"

#include "base/text.h"

#define VARINT_SIZE 10
#define ONE_BYTE_LIMIT 0x80

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2,
};

void proto_append(proto *message, const void *bytes, size_t size)
{
    vec_append(message, bytes, size);
}

static u8 *encode_varint(u8 *to, u64 value)
{
    for (; value >= ONE_BYTE_LIMIT; value >>= 7)
        *to++ = (u8)value | ONE_BYTE_LIMIT;
    *to++ = (u8)value;
    return to;
}

void proto_item(proto *message, i64 value)
{
    vec_reserve(message, message->count + VARINT_SIZE);
    message->count = encode_varint(message->items + message->count, value) - message->items;
}

/* A field's tag, and its value or length. */
static void put_head(proto *message, u32 field, enum wire_type type, u64 value)
{
    vec_reserve(message, message->count + VARINT_SIZE + VARINT_SIZE);

    u8 *at = encode_varint(message->items + message->count, (u64)field << 3 | type);

    message->count = encode_varint(at, value) - message->items;
}

void proto_number(proto *message, u32 field, i64 value)
{
    put_head(message, field, WIRE_VARINT, value);
}

void proto_bytes(proto *message, u32 field, const void *bytes, size_t size)
{
    put_head(message, field, WIRE_BYTES, size);
    proto_append(message, bytes, size);
}

void proto_text(proto *message, u32 field, const char *text)
{
    size_t begun = proto_begin(message, field);
    const char *clean = text;

    while (*text) {
        u32 code;
        int length = (u8)*text < ONE_BYTE_LIMIT ? 1 : utf8_decode(text, &code);

        text += length;
        if (!length) {
            proto_append(message, clean, (size_t)(text - clean));
            proto_append(message, "\xef\xbf\xbd", 3);
            clean = ++text;
        }
    }
    proto_append(message, clean, (size_t)(text - clean));
    proto_end(message, begun);
}

/* One byte is kept for the length. A body that needs more is moved up when it ends. */
size_t proto_begin(proto *message, u32 field)
{
    put_head(message, field, WIRE_BYTES, 0);
    return message->count;
}

void proto_end(proto *message, size_t begun)
{
    size_t size = message->count - begun;
    u8 length[VARINT_SIZE];
    size_t extra;

    if (size < ONE_BYTE_LIMIT) {
        message->items[begun - 1] = (u8)size;
        return;
    }
    extra = encode_varint(length, size) - length - 1;
    vec_reserve(message, message->count + extra);
    memmove(message->items + begun + extra, message->items + begun, size);
    memcpy(message->items + begun - 1, length, extra + 1);
    message->count += extra;
}

void proto_flush(proto *message, struct out *out)
{
    if (message->count)
        out_bytes(out, message->items, message->count);
    message->count = 0;
}
