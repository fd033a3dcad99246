/* Applies the filters of the command line to the threads of a recording. */
#pragma once

#include "records/selection.h"
#include "records/thread.h"

struct chooser;

/* Gives NULL when there is no filter, and the recorder's choice stands. Returns 0 or BAD_USAGE. */
int chooser_new(struct chooser **chooser, const struct selection *selection);
void chooser_free(struct chooser *chooser);

/* Makes a thread known. Threads that exist together are all added before any is judged. */
void chooser_add(struct chooser *chooser, const struct identity *who);
void chooser_remove(struct chooser *chooser, const struct identity *who);

/* Whether a thread is selected. who->selected is the recorder's choice. */
bool chooser_judge(struct chooser *chooser, const struct identity *who);

/* Whether any thread of the latest process with this pid has been selected. */
bool chooser_has_process(const struct chooser *chooser, i64 pid);

/* Says what matched nothing. Returns FAILED if no id that was asked for is in the recording. */
int chooser_conclude(const struct chooser *chooser, const char *recording);
