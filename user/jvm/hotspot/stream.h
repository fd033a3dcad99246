/* HotSpot's compressed streams of numbers, in the UNSIGNED5 coding of Pack200. */
#pragma once

#include "jvm/hotspot/jvm.h"

struct stream {
    struct jvm *jvm;
    u64 address;
    bool broken;
};

INLINE u8 stream_byte(struct stream *stream)
{
    u8 byte = 0;

    stream->broken |= !target_read(&stream->jvm->target, stream->address++, &byte, 1);
    return byte;
}

INLINE u32 stream_unsigned(struct stream *stream)
{
    /* Since JDK 20 no byte is zero: each is stored plus one. */
    u32 bias = stream->jvm->layout.version >= 20;
    u32 sum = 0;

    for (int shift = 0; shift <= 24; shift += 6) {
        u32 byte = stream_byte(stream);

        sum += (byte - bias) << shift;
        if (byte < 192)
            break;
    }
    return sum;
}

/* In two's complement, for sums that may wrap. */
INLINE u32 stream_signed(struct stream *stream)
{
    u32 value = stream_unsigned(stream);

    return (value >> 1) ^ -(value & 1);
}
