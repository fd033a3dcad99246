/* The filters of the command line, applied to identities. */
#pragma once

#include "records/selection.h"
#include "records/thread.h"

struct chooser;

/* Returns 0 or BAD_USAGE. */
int chooser_new(struct chooser **result, const struct selection *selection);
void chooser_free(struct chooser *chooser);

/* Makes a thread known. Threads that exist together are all added before any is judged. */
void chooser_add(struct chooser *chooser, const struct identity *who);
void chooser_remove(struct chooser *chooser, const struct identity *who);

/* Whether a thread is selected. who->selected is the recorder's choice. */
bool chooser_judge(struct chooser *chooser, const struct identity *who);

/* Whether a new name of a process changes what the filters say of its other threads. */
bool chooser_rename_spreads(const struct chooser *chooser, const struct identity *old,
                            const struct identity *next);

/* Whether any thread of the latest process with this pid has been selected. */
bool chooser_has_process(const struct chooser *chooser, i64 pid);

/* Says what matched nothing. Returns FAILED if no id that was asked for is in the recording. */
int chooser_conclude(const struct chooser *chooser, const char *recording);
