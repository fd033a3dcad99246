#include "formats/moment.h"

#include "base/digits.h"

#define DECIMALS 6

const char *moment_text(struct moment *moment, const struct run *run, i64 ts)
{
    i64 time = run_time(run, ts);

    if (moment->length && time >= 0 && time / SECOND == moment->second) {
        digits_exactly(moment->text + moment->length - DECIMALS, time % SECOND / MICROSECOND,
                       DECIMALS);
        return moment->text;
    }

    enum time_style style = run->clock == CLOCK_NAME_REALTIME ? TIME_WITH_DATE : TIME_SECONDS;

    memcpy(moment->text, text_time(time, style, DECIMALS).text, sizeof(moment->text));
    moment->second = time < 0 ? -1 : time / SECOND;
    moment->length = (int)strlen(moment->text);
    return moment->text;
}
