/* What the actors and their steps share. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

enum {
    MAX_ACTORS = 64,
    MAX_STEPS = 64,
    MAX_NOTES = 1024,
    SEMAPHORES = 8,
    SMALL_STACK = 32 << 10
};

struct actor;

struct step {
    const char *name;
    void (*take)(struct actor *actor, const char *value);
    bool before_ready; /* when it leads the list */
};

struct note {
    const char *label;
    long long ts;
};

struct actor {
    const char *name;
    bool late;
    int count, at, loop_start, laps, gates, note_count;
    const struct step *steps[MAX_STEPS];
    const char *values[MAX_STEPS];
    struct note notes[MAX_NOTES];
};

/* Shared with forked children. */
struct stage {
    int signals;
    int udp_socket;
    sem_t started;
    sem_t semaphores[SEMAPHORES];
};

extern struct stage *stage;

const struct step *find_step(const char *name);
void step_rename(struct actor *actor, const char *text);
void step_mark(struct actor *actor, const char *label);

void must(bool ok, const char *what);
void *park(void *unused);

/* A `stack_size` of 0 is the default. */
pthread_t start_thread(void *(*body)(void *), void *argument, size_t stack_size);
