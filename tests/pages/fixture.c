/*
 * Writes a recording of a made-up machine to standard output.
 *
 *   fixture story [SAMPLES]           the 100 ms that story() tells
 *   fixture random SEED STEPS THREADS every kind of event, with gaps
 *   fixture plain SEED STEPS THREADS  only switches and wake-ups
 */
#include "../unit/simulation.h"

enum {
    API,
    HOG,
    ODD,
    NEIGHBOUR,
    CAST
};

#define MS MILLISECOND
#define SCRIPT "</script><script>alert(1)</script><!--"
#define IMAGE "<img src=x onerror=alert(2)>"
#define CONTROLS "a;b\n\"\\\x1b[31m\xe2\x80\xae\xc3"

static struct thread *cast[CAST];
static int spins = 30;

static void at(struct simulation *simulation, i64 ms)
{
    simulation->ts = SIMULATION_START + ms * MS;
}

static void name(struct simulation *simulation, struct thread *thread, const char *comm)
{
    struct identity next = thread->who;

    memset(next.comm, 0, sizeof(next.comm));
    snprintf(next.comm, sizeof(next.comm), "%s", comm);
    next.selected = thread != cast[NEIGHBOUR];
    emit(simulation, (struct event){EVENT_CHANGE, 0, .thread = thread, .next = &next});
}

/* `frames` begins at the root and ends with one that has no name. */
static void sample(struct simulation *simulation, struct thread *thread, int count, bool cut,
                   const struct frame *frames)
{
    const struct frame *leaf_first[8];
    u32 depth = 0;

    while (frames[depth].name)
        depth++;
    for (u32 i = 0; i < depth; i++)
        leaf_first[depth - 1 - i] = pool_frame(&simulation->pool, &frames[i]);

    struct sample taken = {.stack = pool_stack(&simulation->pool, leaf_first, depth, cut),
                           .state = thread->state,
                           .weight = thread->state == STATE_RUN ? MS : 1};
    while (count--)
        emit(simulation, (struct event){EVENT_STACK, 0, .thread = thread, .sample = &taken});
}

#define STACK(...) ((const struct frame[]){__VA_ARGS__, {0}})
#define NATIVE(text)                                          \
    {                                                         \
        text, "/bin/server", "src/server.c", 10, FRAME_NATIVE \
    }
#define KERNEL(text)                          \
    {                                         \
        text, "kernel", NULL, 0, FRAME_KERNEL \
    }
#define JAVA(text, kind)                      \
    {                                         \
        text, NULL, "Index.java", 42, kind, 1 \
    }

static void wake(struct simulation *simulation, struct thread *thread, struct thread *waker)
{
    emit(simulation, (struct event){EVENT_WAKE, 0, .thread = thread,
                                    .wake = {waker, waker ? WAKE_BY_THREAD : WAKE_BY_IRQ}});
}

static void run_hog(struct simulation *simulation)
{
    struct op op = op_unmeasured(OP_GC);

    at(simulation, 10);
    wake(simulation, cast[HOG], NULL);
    emit_switch(simulation, 0, cast[HOG], STATE_SLEEP);
    sample(simulation, cast[HOG], spins, false, STACK(NATIVE("main"), NATIVE("spin")));
    sample(simulation, cast[HOG], 10, true, STACK(NATIVE("deep"), NATIVE("deep")));
    at(simulation, 20);
    wake(simulation, cast[API], cast[HOG]);
    at(simulation, 40);
    op.name = IMAGE;
    op.cause = SCRIPT;
    op.pid = cast[API]->who.pid;
    op.dur_ns = 10 * MS;
    emit(simulation, (struct event){EVENT_OP, -1, .op = &op});
}

/*
 * On CPU 0, hog runs from 10 to 50 ms. It wakes api at 20, which runs from 50 to 60 and is blocked
 * from then on. On CPU 1, a thread with odd names runs from 60 to 70, and a neighbour to 75. A
 * collection lasts from 30 to 40, the trigger is at 50, and events are missing from 80 to 90.
 */
static void story(struct simulation *simulation)
{
    static const char *const names[] = {"api", "hog", "</script><b>\x1b\xc3", "neighbour"};

    for (int i = 0; i < CAST; i++)
        name(simulation, cast[i] = threads_at(simulation->threads, i), names[i]);
    sample(simulation, cast[API], 1, false, STACK(NATIVE("main"), KERNEL("epoll_wait")));
    run_hog(simulation);
    at(simulation, 50);
    emit(simulation, (struct event){EVENT_TRIGGER, -1, .text = SCRIPT});
    emit_switch(simulation, 0, cast[API], STATE_SLEEP);
    sample(simulation, cast[API], 10, false,
           STACK(NATIVE("main"), JAVA("org.demo.Index.open", FRAME_INTERPRETED),
                 JAVA("org.demo.Index.search", FRAME_JIT),
                 JAVA("org.demo.Index.score", FRAME_INLINED)));
    at(simulation, 60);
    emit_switch(simulation, 0, NULL, STATE_BLOCKED);
    sample(simulation, cast[API], 1, false, STACK(NATIVE("main"), KERNEL("io_schedule")));
    wake(simulation, cast[ODD], NULL);
    emit_switch(simulation, 1, cast[ODD], STATE_SLEEP);
    sample(simulation, cast[ODD], 10, false,
           STACK(NATIVE(SCRIPT), {IMAGE, SCRIPT, SCRIPT, 1, FRAME_UNKNOWN}, NATIVE(CONTROLS),
                 NATIVE("")));
    at(simulation, 70);
    emit_switch(simulation, 1, cast[NEIGHBOUR], STATE_SLEEP);
    at(simulation, 75);
    emit_switch(simulation, 1, NULL, STATE_SLEEP);
    at(simulation, 80);
    emit(simulation, (struct event){EVENT_GAP, 1});
    at(simulation, 90);
    emit(simulation, (struct event){EVENT_LOST, 1, .lost = {"events", 7, 10 * MS, true}});
    for (int ms = 90; ms <= 100; ms += 10) {
        at(simulation, ms);
        for (int i = 0; i < CAST; i++)
            emit_present(simulation, cast[i], i == API ? STATE_BLOCKED : STATE_SLEEP);
    }
}

/* The simulation sets the stage, and the story takes the place of its end. */
static void record_story(struct simulation *simulation, const struct event *event)
{
    simulation->run.origin_ts = SIMULATION_START + 50 * MS;
    if (event->type != EVENT_END) {
        record_event(simulation, event);
        return;
    }
    simulation->take = record_event;
    story(simulation);
    emit(simulation, *event);
}

int main(int argc, char **argv)
{
    struct simulated_recorder recorder;
    struct simulation simulation = {
        .population = CAST, .plain = true, .take = record_story, .context = &recorder};

    if (argc == 3)
        spins = (int)strtol(argv[2], NULL, 10);
    if (argc == 5) {
        simulation.seed = strtoull(argv[2], NULL, 10);
        simulation.steps = strtoll(argv[3], NULL, 10);
        simulation.population = (int)strtol(argv[4], NULL, 10);
        simulation.step_ns = 20 * MICROSECOND;
        simulation.plain = !strcmp(argv[1], "plain");
        simulation.gaps = !simulation.plain;
        simulation.take = record_event;
    }
    if (out_open(&recorder.out, NULL, 0))
        return 1;
    simulate(&simulation);
    simulation_free(&simulation);
    return out_close(recorder.out) ? 1 : 0;
}
