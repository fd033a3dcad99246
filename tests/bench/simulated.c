/* simulated FILE EVENTS THREADS [all]: a recording of a made-up machine, of any size. */
#include "tests/unit/simulation.h"

int main(int argc, char **argv)
{
    struct simulated_recorder recorder;

    if (argc < 4 || out_open(&recorder.out, argv[1], 0644))
        return 2;

    struct simulation simulation = {
        .seed = 1,
        .steps = strtoll(argv[2], NULL, 10),
        .population = (int)strtol(argv[3], NULL, 10),
        .step_ns = argc > 4 ? 5 * MILLISECOND : 4 * MICROSECOND,
        .plain = argc == 4,
        .gaps = argc > 4,
        .take = record_event,
        .context = &recorder,
    };

    simulate(&simulation);
    simulation_free(&simulation);
    return out_close(recorder.out) ? 1 : 0;
}
