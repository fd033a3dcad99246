/* The flags that bring operations into a timeline. */
#pragma once

#include <stdbool.h>

/* Whether the source is GC logs and nothing else. */
bool op_flags_log_alone(void);
