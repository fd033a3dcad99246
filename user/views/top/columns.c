#include "views/top/columns.h"

#define THREADS (1U << KEY_THREAD)
#define PROCESSES (1U << KEY_PROCESS)
#define CPUS (1U << KEY_CPU)
#define ALL (~0U)

const struct column columns_of_top[COLUMN_COUNT] = {
    [COLUMN_ID] = {NULL, SHOW_ID, 7, 0, THREADS | PROCESSES | CPUS, STATE_UNKNOWN},
    [COLUMN_NAME] = {NULL, SHOW_TEXT, 15, 0, ALL & ~CPUS, STATE_UNKNOWN},
    [COLUMN_BAR] = {"AWAKE", SHOW_BAR, 12, 2, ALL, STATE_UNKNOWN},
    [COLUMN_RUN] = {"RUN%", SHOW_PERCENT, 5, 1, ALL, STATE_RUN},
    [COLUMN_STOLEN] = {"STOL%", SHOW_PERCENT, 5, 10, ALL, STATE_STOLEN},
    [COLUMN_WAIT] = {"WAIT%", SHOW_PERCENT, 5, 3, ALL, STATE_WAIT},
    [COLUMN_THROTTLED] = {"THRT%", SHOW_PERCENT, 5, 4, ALL, STATE_THROTTLED},
    [COLUMN_BLOCKED] = {"BLCK%", SHOW_PERCENT, 5, 5, ALL, STATE_BLOCKED},
    [COLUMN_SLEEP] = {"SLEEP%", SHOW_PERCENT, 6, 14, ALL, STATE_SLEEP},
    [COLUMN_IDLE] = {"IDLE%", SHOW_PERCENT, 5, 4, CPUS, STATE_UNKNOWN},
    [COLUMN_P99] = {"P99", SHOW_DURATION, 6, 6, ALL, STATE_UNKNOWN},
    [COLUMN_MAX] = {"MAX", SHOW_DURATION, 6, 9, ALL, STATE_UNKNOWN},
    [COLUMN_SWITCHES] = {"SW/s", SHOW_RATE, 5, 7, ALL, STATE_UNKNOWN},
    [COLUMN_PREEMPTIONS] = {"PRE/s", SHOW_RATE, 5, 12, ALL, STATE_UNKNOWN},
    [COLUMN_MIGRATIONS] = {"MIG/s", SHOW_RATE, 5, 13, ALL, STATE_UNKNOWN},
    [COLUMN_THREADS] = {"THRDS", SHOW_COUNT, 5, 8, ALL & ~THREADS, STATE_UNKNOWN},
    [COLUMN_PROCESS] = {"PROCESS", SHOW_TEXT, 15, 11, THREADS, STATE_UNKNOWN},
    [COLUMN_CGROUP] = {"CGROUP", SHOW_TEXT, 20, 15, THREADS | PROCESSES, STATE_UNKNOWN},
};

bool column_in_view(enum column_id column, enum key view)
{
    return columns_of_top[column].views >> view & 1;
}

const char *column_title(enum column_id column, enum key view)
{
    if (column == COLUMN_ID)
        return view == KEY_THREAD ? "TID" : view == KEY_PROCESS ? "PID" : "CPU";
    if (column == COLUMN_NAME)
        return view == KEY_CGROUP ? "CGROUP" : "NAME";
    return columns_of_top[column].title;
}

i64 column_number(enum column_id column, enum key view, const struct row *row)
{
    const struct totals *totals = row->totals;

    switch (column) {
    case COLUMN_ID:
        return id_or_unmeasured(view == KEY_THREAD    ? row->who->tid
                                : view == KEY_PROCESS ? row->who->pid
                                                      : row->cpu);
    case COLUMN_BAR:
        return awake_ns(totals->ns);
    case COLUMN_IDLE:
        return row->idle_ns;
    case COLUMN_P99:
        return totals_wait_quantile(totals, 990);
    case COLUMN_MAX:
        return totals->histograms[HISTOGRAM_WAIT] ? totals->wait_max_ns : UNMEASURED;
    case COLUMN_SWITCHES:
        return totals->voluntary + totals->involuntary;
    case COLUMN_PREEMPTIONS:
        return totals->involuntary;
    case COLUMN_MIGRATIONS:
        return totals->migrations;
    case COLUMN_THREADS:
        return row->threads;
    default:
        return totals->ns[columns_of_top[column].state];
    }
}

const char *column_text(enum column_id column, enum key view, const struct row *row)
{
    if (column == COLUMN_CGROUP || (column == COLUMN_NAME && view == KEY_CGROUP))
        return row->who->cgroup ? row->who->cgroup : "-";
    return column == COLUMN_PROCESS || view == KEY_PROCESS ? row->who->process : row->who->comm;
}
