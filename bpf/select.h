/* Deciding whether a thread is selected. */
#pragma once

#include "core.h"

/* A thread as the selection sees it. A rename is judged before the task has its new name. */
struct candidate {
    u64 task;
    i32 pid;
    i32 tid;
    char comm[COMM_SIZE];
    char process[COMM_SIZE];
};

enum verdict {
    VERDICT_INCLUDED = 1,
    VERDICT_EXCLUDED = 2,
};

int candidate_read(u64 task_address, struct candidate *candidate);

/* The bits of enum verdict that the filters give it. Descent is not among them. */
int candidate_judge(const struct candidate *candidate);

/* Whether the filters include one of a task's ancestors. */
int descends_from_selected(u64 task_address);
