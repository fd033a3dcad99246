/* Reading DWARF's numbers from bytes of unknown origin. */
#pragma once

#include "types.h"

/* A read past the end gives 0, and leaves it empty and `overrun`. */
struct dwarf_bytes {
    const u8 *at;
    const u8 *end;
    bool overrun;
};

INLINE struct dwarf_bytes bytes_take(struct dwarf_bytes *bytes, u64 size)
{
    const u8 *start = bytes->at;

    if (size > (u64)(bytes->end - start)) {
        *bytes = (struct dwarf_bytes){bytes->end, bytes->end, true};
        return *bytes;
    }
    bytes->at += size;
    return (struct dwarf_bytes){start, bytes->at};
}

/* `size` is from 1 to 8. */
INLINE u64 bytes_unsigned(struct dwarf_bytes *bytes, int size)
{
    struct dwarf_bytes part = bytes_take(bytes, size);
    u64 value = 0;

    while (part.end > part.at)
        value = value << 8 | *--part.end;
    return value;
}

INLINE u64 extend_sign(u64 value, int bits)
{
    return bits >= 64 ? value : (value ^ 1ULL << (bits - 1)) - (1ULL << (bits - 1));
}

INLINE u64 bytes_signed(struct dwarf_bytes *bytes, int size)
{
    return extend_sign(bytes_unsigned(bytes, size), 8 * size);
}

INLINE u64 bytes_leb128(struct dwarf_bytes *bytes, bool is_signed)
{
    u64 value = 0;
    int bits = 0;
    u64 byte;

    do {
        byte = bytes_unsigned(bytes, 1);
        value |= (byte & 0x7f) << bits;
        bits += 7;
    } while ((byte & 0x80) && bits < 64);
    return is_signed ? extend_sign(value, bits) : value;
}

INLINE u64 bytes_uleb(struct dwarf_bytes *bytes)
{
    return bytes_leb128(bytes, false);
}

INLINE u64 bytes_sleb(struct dwarf_bytes *bytes)
{
    return bytes_leb128(bytes, true);
}
