/* The numbers of a recording: appending them to a buffer, and taking them from untrusted bytes. */
#pragma once

#include <string.h>

#include "base/alloc.h"
#include "types.h"

typedef VEC(u8) byte_list;

#define VARINT_MAX_SIZE 10

/* Reading past the end gives zeros and sets `bad`, so that a caller checks once, afterwards. */
struct cursor {
    const u8 *at;
    const u8 *end;
    bool bad;
};

/* Differences wrap, and adding them back wraps again, so that any two values are exact. */
INLINE i64 wrapping_sub(i64 a, i64 b)
{
    return (i64)((u64)a - (u64)b);
}

INLINE i64 wrapping_add(i64 a, i64 b)
{
    return (i64)((u64)a + (u64)b);
}

INLINE u64 zigzag(i64 value)
{
    return (u64)value << 1 ^ (u64)(value >> 63);
}

INLINE i64 unzigzag(u64 value)
{
    return (i64)(value >> 1 ^ -(value & 1));
}

INLINE void put_byte(byte_list *bytes, u8 value)
{
    *vec_add(bytes) = value;
}

INLINE void put_bytes(byte_list *bytes, const void *from, size_t size)
{
    vec_append(bytes, from, size);
}

INLINE void put_varint(byte_list *bytes, u64 value)
{
    vec_reserve(bytes, bytes->count + VARINT_MAX_SIZE);
    u8 *at = bytes->items + bytes->count;

    for (; value >= 0x80; value >>= 7)
        *at++ = value | 0x80;
    *at++ = value;
    bytes->count = at - bytes->items;
}

INLINE void put_signed(byte_list *bytes, i64 value)
{
    put_varint(bytes, zigzag(value));
}

/* A time's low byte is noise that no compressor can shorten, so it goes to a column of its own. */
INLINE void put_split(byte_list *high, byte_list *low, u64 value)
{
    put_varint(high, value ? (value >> 8) + 1 : 0);
    if (value)
        put_byte(low, value);
}

INLINE struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){bytes, size ? (const u8 *)bytes + size : bytes};
}

INLINE bool cursor_has_more(const struct cursor *cursor)
{
    return cursor->at < cursor->end && !cursor->bad;
}

INLINE u8 take_byte(struct cursor *cursor)
{
    if (LIKELY(cursor->at < cursor->end))
        return *cursor->at++;
    cursor->bad = true;
    return 0;
}

INLINE u64 take_varint(struct cursor *cursor)
{
    u64 value = take_byte(cursor);

    if (LIKELY(value < 0x80))
        return value;
    value &= 0x7f;
    for (int shift = 7; shift < 64; shift += 7) {
        u64 byte = take_byte(cursor);

        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->bad = true;
    return 0;
}

INLINE i64 take_signed(struct cursor *cursor)
{
    return unzigzag(take_varint(cursor));
}

INLINE u64 take_split(struct cursor *high, struct cursor *low)
{
    u64 upper = take_varint(high);

    return upper ? (upper - 1) << 8 | take_byte(low) : 0;
}

/* The next `size` bytes, as a cursor of their own. */
INLINE struct cursor take_span(struct cursor *cursor, u64 size)
{
    if (size > (u64)(cursor->end - cursor->at)) {
        cursor->bad = true;
        return (struct cursor){.bad = true};
    }
    struct cursor span = cursor_over(cursor->at, size);

    cursor->at = span.end;
    return span;
}
