/* A timeline as lanes: what each selected thread did, and whom each CPU ran, without a break. */
#pragma once

#include "base/alloc.h"
#include "records/source.h"
#include "records/thread_clock.h"

/* Time that was stolen from a stretch on a CPU gets a span of its own from this much up. */
#define LEAST_STOLEN_SPAN_NS (100 * MICROSECOND)

/* The value of a span on a CPU's lane. From CPU_THREAD up, it has a thread's number added. */
enum {
    CPU_UNKNOWN,
    CPU_IDLE,
    CPU_THREAD,
};

/* On a thread's lane: the state, plus this times its CPU if it runs. STATE_DEAD is "not there". */
#define SPAN_STATES (STATE_UNKNOWN + 1)

/*
 * Numbers of 0 or more, as the characters from 0x3f up: five bits in each, lowest first, plus 32
 * where more follow. The backslash is written as '#', so the text can stand in JSON and in HTML.
 */
typedef VEC(char) packed_numbers;

/* A length and a value for each span, from the start of the run. */
struct spans {
    packed_numbers packed;
    i64 end_ts;
};

struct lane_name {
    i64 ts;
    char comm[COMM_SIZE];
};

/* A neighbour has a lane too, for its names, but no spans. */
struct thread_lane {
    u32 number;
    struct identity who; /* the latest, but for the cgroup */
    VEC(struct lane_name) names;
    struct spans spans;
    i64 ns[STATE_COUNT];
    struct thread_clock clock;
    enum state absence; /* what it shows until its clock starts again */
};

struct cpu_lane {
    bool seen;
    i64 running; /* the value of the open span */
    struct spans spans;
};

/* All zeros but for `run` and `threads` is empty. */
struct lanes {
    const struct run *run;
    const struct threads *threads;
    VEC(struct thread_lane *) thread_lanes;
    struct map by_id;
    VEC(struct cpu_lane) cpu_lanes;
    /*
     * For each wake-up of a selected thread: the time since the last, the thread's number, and an
     * enum wake_context or else WAKER_THREAD plus the waker's number.
     */
    packed_numbers wakes;
    i64 last_wake_ns;
};

#define WAKER_THREAD (WAKE_BY_IRQ + 1)

/* The lanes are complete after EVENT_END. */
void lanes_add(struct lanes *lanes, const struct event *event);
void lanes_free(struct lanes *lanes);
