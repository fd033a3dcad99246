#include "formats/moment.h"

#include <stdio.h>
#include <time.h>

#define DECIMALS 6

static int write_second(struct moment *moment, const struct run *run)
{
    time_t second = moment->second;
    struct tm local;

    if (run->clock == CLOCK_NAME_REALTIME && !moment->negative && localtime_r(&second, &local))
        return (int)strftime(moment->text, sizeof(moment->text), "%F %T.", &local);
    return snprintf(moment->text, sizeof(moment->text), "%s%lld.", moment->negative ? "-" : "",
                    moment->second);
}

const char *moment_text(struct moment *moment, const struct run *run, i64 ts)
{
    i64 time = run_time(run, ts);
    u64 size = time < 0 ? -(u64)time : (u64)time;
    u32 fraction = (u32)(size % SECOND) / MICROSECOND;
    i64 second = (i64)(size / SECOND);

    if (!moment->whole || second != moment->second || (time < 0) != moment->negative) {
        moment->second = second;
        moment->negative = time < 0;
        moment->whole = write_second(moment, run);
        moment->length = moment->whole + DECIMALS;
        moment->text[moment->length] = '\0';
    }
    for (int i = DECIMALS - 1; i >= 0; i--, fraction /= 10)
        moment->text[moment->whole + i] = (char)('0' + fraction % 10);
    return moment->text;
}
