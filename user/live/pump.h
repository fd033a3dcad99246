/*
 * A thread that empties the kernel's ring into memory, so that a reader who is slow, or blocked on
 * its output, loses nothing. It also runs the reviews that cannot wait for that reader.
 */
#pragma once

#include "live/kernel.h"

struct pump;

int pump_start(struct pump **started, struct kernel *kernel);
void pump_stop(struct pump *pump);

/* Hands `each` every message that has been sent, in order. */
typedef void message_handler(void *context, const struct message *message, size_t size);
void pump_deliver(struct pump *pump, message_handler *each, void *context);

/* Frees the buffers that are not in use. */
void pump_shed(struct pump *pump);

/* Becomes readable when the last target has gone. */
int pump_alarm_fd(const struct pump *pump);
