/* A stack in JSON. */
#pragma once

#include "base/out.h"
#include "records/stack.h"

/* The member "frames", leaf first. It is empty for NULL. */
void json_frames(struct out *out, const struct stack *stack);
