#include "formats/stamp.h"

#include "base/digits.h"

#define DECIMALS 6

const char *stamp_text(struct stamp *stamp, const struct run *run, i64 ts)
{
    i64 time = run_time(run, ts);

    if (stamp->length && time >= 0 && time / SECOND == stamp->second) {
        digits_exactly(stamp->text + stamp->length - DECIMALS, time % SECOND / MICROSECOND,
                       DECIMALS);
        return stamp->text;
    }

    enum time_style style = run->clock == CLOCK_NAME_REALTIME ? TIME_WITH_DATE : TIME_SECONDS;

    memcpy(stamp->text, text_time(time, style, DECIMALS).text, sizeof(stamp->text));
    stamp->second = time < 0 ? -1 : time / SECOND;
    stamp->length = (int)strlen(stamp->text);
    return stamp->text;
}
