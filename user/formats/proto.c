#include "formats/proto.h"

#include <pb_encode.h>

#include "base/text.h"

#define VARINT_SIZE 10
#define ONE_BYTE_LIMIT 0x80

void proto_append(proto *message, const void *bytes, size_t size)
{
    vec_append(message, bytes, size);
}

static size_t encode_varint(u8 *to, u64 value)
{
    pb_ostream_t stream = pb_ostream_from_buffer(to, VARINT_SIZE);

    pb_encode_varint(&stream, value);
    return stream.bytes_written;
}

void proto_item(proto *message, i64 value)
{
    vec_reserve(message, message->count + VARINT_SIZE);
    /* Most tags and lengths are their own encoding, and the library's stream costs more. */
    if ((u64)value < ONE_BYTE_LIMIT)
        message->items[message->count++] = (u8)value;
    else
        message->count += encode_varint(message->items + message->count, (u64)value);
}

static void put_tag(proto *message, u32 field, pb_wire_type_t type)
{
    proto_item(message, (i64)field << 3 | type);
}

void proto_number(proto *message, u32 field, i64 value)
{
    put_tag(message, field, PB_WT_VARINT);
    proto_item(message, value);
}

void proto_bytes(proto *message, u32 field, const void *bytes, size_t size)
{
    put_tag(message, field, PB_WT_STRING);
    proto_item(message, (i64)size);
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
    put_tag(message, field, PB_WT_STRING);
    proto_item(message, 0);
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
    extra = encode_varint(length, size) - 1;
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
