/* Handing the selection to the kernel, where the cold hooks apply it. */
#pragma once

#include "live/kernel.h"

/* Before loading: checks that what it names exists, and sets the settings. */
int rules_configure(struct kernel *kernel, const struct source_config *config);

/* After loading: fills the maps. */
int rules_install(struct kernel *kernel, const struct source_config *config);

/* Says so if `id` is no process, or no thread. Returns 0 or FAILED. */
int rules_check_id(enum rule_kind kind, i32 id);

/* Overrides what earlier rules say of this id. It takes effect at the next review. */
int rules_add(struct kernel *kernel, enum rule_kind kind, i32 id, bool include);
