#include "jvm/gclog/aligned.h"

#include <unistd.h>

#include "base/clock.h"
#include "jvm/gclog/rotation.h"

#define MAX_WINDOW 1024
#define STORAGE (2 * MAX_WINDOW)
#define MAX_SEARCHES 3

/* A file's time is that of the kernel's last tick. */
#define TICK_NS (4 * MILLISECOND)

int aligned_open(struct aligned_log *log, const struct log_options *options, size_t index)
{
    *log = (struct aligned_log){
        .options = options,
        .index = index,
        .path = options->paths.items[index],
        .read_until = UNMEASURED,
        .origin_ts = UNMEASURED,
        .pid = UNMEASURED,
        .nearest_ns = UNMEASURED,
    };
    log->window.items = log->storage = xrealloc(NULL, STORAGE, sizeof(*log->storage));

    int err = log_reader_open(&log->reader, options, index);

    return err || !options->follow ? err : log_reader_skip_all(log->reader);
}

void aligned_close(struct aligned_log *log)
{
    log_reader_close(log->reader);
    free(log->storage);
}

/* HotSpot leaves an empty file behind each rotation. */
static bool last_written(const char *path, struct extent *extent)
{
    text_list rotated = {0};

    if (extent_of(path, extent) && !extent->status.st_size)
        rotation_before(path, &rotated);
    if (rotated.count)
        extent_of(rotated.items[rotated.count - 1], extent);
    vec_for_each (name, &rotated)
        free(*name);
    vec_free(&rotated);
    return extent->last.uptime_ns != UNMEASURED;
}

/* The file was last changed when its last line was written. */
static int estimate_origin(struct aligned_log *log, const struct run *run)
{
    struct extent extent;

    for (int tries = 0; tries < 100; tries++) {
        if (!last_written(log->path, &extent)) {
            if (!log->options->follow)
                break;
            usleep(100); /* it is being rotated */
        } else if (!extent.grew) {
            log->origin_ts = extent_modified_ns(&extent) - run->realtime_offset_ns -
                             extent.last.uptime_ns + TICK_NS / 2;
            return 0;
        }
    }
    return fail("%s has only uptime, and nothing says when its JVM started: give the file itself, "
                "or log with the time decorator (-Xlog:gc*,safepoint:FILE:time,level,tags)",
                log->path);
}

static int place(struct aligned_log *log, const struct run *run, struct placed *placed)
{
    struct stamp stamp = placed->entry.end;

    if (stamp.wall_ns != UNMEASURED) {
        placed->doubt_ns = MILLISECOND;
        placed->ts = stamp.wall_ns - run->realtime_offset_ns + placed->doubt_ns;
        return 0;
    }
    if (stamp.uptime_ns == UNMEASURED)
        return fail("%s has no times, so it cannot be lined up with a trace: log with the time "
                    "decorator (-Xlog:gc*,safepoint:FILE:time,level,tags)",
                    log->path);
    if (stamp.uptime_ns < log->last_uptime_ns - RESTART_NS) {
        log->origin_ts = log->pid = UNMEASURED;
        log->origin_exact = false;
    }
    log->by_uptime = true;
    log->last_uptime_ns = stamp.uptime_ns;
    if (log->origin_ts == UNMEASURED && estimate_origin(log, run))
        return FAILED;
    placed->doubt_ns = stamp.uptime_ns % MILLISECOND ? 0 : MILLISECOND;
    placed->ts = log->origin_ts + stamp.uptime_ns;
    return 0;
}

static bool has_read_past(const struct aligned_log *log, i64 ts)
{
    return log->window.count && log->window.items[log->window.count - 1].ts > ts;
}

/* Drops the oldest that has been given, if the window is full. */
static bool make_room(struct aligned_log *log)
{
    if (log->window.count < MAX_WINDOW)
        return true;
    if (!log->given)
        return false;
    vec_for_each (placed, &log->window) {
        if (placed->given) {
            aligned_remove(log, placed);
            return true;
        }
    }
    return false;
}

static void append(struct aligned_log *log, const struct placed *placed)
{
    if (log->window.items + log->window.count == log->storage + STORAGE)
        log->window.items =
            memmove(log->storage, log->window.items, log->window.count * sizeof(*placed));
    if (!log->window.count)
        log->latest_ts = log->disorder_ns = 0;
    log->latest_ts = max_i64(log->latest_ts, placed->ts);
    log->disorder_ns = max_i64(log->disorder_ns, log->latest_ts - placed->ts);
    log->window.items[log->window.count++] = *placed;
}

int aligned_read(struct aligned_log *log, const struct run *run, i64 from, i64 ts)
{
    i64 began = now_ns();

    while (!has_read_past(log, ts) && make_room(log)) {
        struct log_entry *entry;
        int got = log_reader_next(log->reader, &entry);

        if (got <= 0) {
            log->read_until = log_reader_ended(log->reader) ? SCAN_MAX_TIME : began;
            if (got || log->options->follow || log_reader_ended(log->reader))
                return got;
            usleep(1000); /* a pipe beside a recording, which has no hurry */
            continue;
        }

        struct placed placed = {*entry};

        if (place(log, run, &placed))
            return FAILED;
        if (placed.ts >= from)
            append(log, &placed);
        else
            log->nearest_ns = run->start_ts - placed.ts;
    }
    log->read_until = log->window.items[log->window.count - 1].ts;
    return 0;
}

static void move_origin(struct aligned_log *log, i64 origin_ts)
{
    vec_for_each (placed, &log->window) {
        if (!placed->settled)
            placed->ts += origin_ts - log->origin_ts;
    }
    log->latest_ts += origin_ts - log->origin_ts;
    log->origin_ts = origin_ts;
    log->origin_exact = true;
}

/* A line is written after its operation ends, so each gives a least origin. */
void aligned_confirm(struct aligned_log *log, const struct placed *placed, i64 ts)
{
    if (placed->entry.end.wall_ns != UNMEASURED)
        return;

    i64 origin_ts = ts - placed->entry.end.uptime_ns;

    if (!log->origin_exact || origin_ts > log->origin_ts)
        move_origin(log, origin_ts);
}

static i64 find_uptime(const struct aligned_log *log, const struct op *safepoint)
{
    struct log_reader *reader;
    struct log_entry *entry;
    i64 uptime_ns = UNMEASURED;

    if (log_reader_open(&reader, log->options, log->index))
        return UNMEASURED;
    while (uptime_ns == UNMEASURED && log_reader_next(reader, &entry) > 0) {
        if (entry->op.dur_ns == safepoint->dur_ns && entry->op.reach_ns == safepoint->reach_ns &&
            !strcmp(entry->name, safepoint->name))
            uptime_ns = entry->end.uptime_ns;
    }
    log_reader_close(reader);
    return uptime_ns;
}

bool aligned_search(struct aligned_log *log, const struct op *safepoint, i64 ts)
{
    struct log_reader *reader;

    if (log->origin_ts == UNMEASURED || log->origin_exact || log->options->follow ||
        log->searches++ >= MAX_SEARCHES)
        return false;

    i64 uptime_ns = find_uptime(log, safepoint);

    if (uptime_ns == UNMEASURED || log_reader_open(&reader, log->options, log->index))
        return false;
    log_reader_close(log->reader);
    log->reader = reader;
    log->window.count = log->given = 0;
    log->last_uptime_ns = 0;
    log->read_until = UNMEASURED;
    move_origin(log, ts - uptime_ns);
    return true;
}

void aligned_remove(struct aligned_log *log, struct placed *placed)
{
    struct placed *first = log->window.items++;

    /* What goes is nearly always near the front. */
    log->given -= placed->given;
    log->window.count--;
    memmove(first + 1, first, (placed - first) * sizeof(*placed));
}
