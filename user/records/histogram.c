#include "records/histogram.h"

#include "base/alloc.h"

#define OCTAVES_AT_A_TIME 4

u32 histogram_grow(struct histogram **histogram, u32 octave)
{
    struct histogram *grown = *histogram;
    u32 used = grown ? grown->used : 0;

    if (used % OCTAVES_AT_A_TIME == 0)
        grown = xrealloc(grown, 1, offsetof(struct histogram, octaves[used + OCTAVES_AT_A_TIME]));
    if (!used)
        memset(grown->place, 0, sizeof(grown->place));
    memset(grown->octaves[used], 0, sizeof(grown->octaves[used]));
    *histogram = grown;
    return grown->place[octave] = grown->used = used + 1;
}

void histogram_merge(struct histogram **sum, const struct histogram *part)
{
    for (u32 octave = 0; part && octave < OCTAVE_COUNT; octave++) {
        for (u32 i = 0; part->place[octave] && i < 4; i++)
            histogram_add(sum, octave * 4 + i, histogram_count(part, octave * 4 + i));
    }
}

u64 histogram_total(const struct histogram *histogram)
{
    u64 total = 0;

    for (u32 i = 0; histogram && i < histogram->used * 4; i++)
        total += histogram->octaves[i / 4][i % 4];
    return total;
}

u32 histogram_bucket_at(const struct histogram *histogram, u64 rank)
{
    u64 seen = 0;

    for (u32 octave = 0; octave < OCTAVE_COUNT; octave++) {
        for (u32 i = 0; histogram->place[octave] && i < 4; i++) {
            seen += histogram_count(histogram, octave * 4 + i);
            if (seen >= rank)
                return octave * 4 + i;
        }
    }
    return BUCKET_COUNT - 1;
}
