/* --control: lines from a FIFO that change the selection. */
#pragma once

#include "live/kernel.h"

struct control;

/* Makes the FIFO if it is not there, and then removes it again on closing. */
int control_open(struct control **opened, const char *path);
void control_close(struct control *control);
int control_fd(const struct control *control);

/* Carries out the lines that have come. A bad one is reported and skipped. */
void control_read(struct control *control, struct kernel *kernel);
