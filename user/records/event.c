#include "records/event.h"

const char *const clock_names[] = {"monotonic", "realtime", "boottime", "relative", NULL};
const char *const end_reason_names[] = {"duration",     "signal", "target-exit",
                                        "end-of-input", "error",  NULL};
const char *const wake_context_names[] = {"thread", "softirq", "irq", NULL};
