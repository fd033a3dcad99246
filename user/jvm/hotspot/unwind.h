/* Steps from a frame of generated code to its caller, on x86-64. */
#pragma once

#include "jvm/hotspot/jvm.h"

/* As `step` of struct runtime, for a pc in the code cache. */
enum step unwind_step(struct jvm *jvm, struct cursor *cursor, const struct stack_bytes *stack,
                      frame_taker *take, void *context);
