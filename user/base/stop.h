/* Ending a run on SIGINT, SIGTERM or SIGHUP. Sources watch this and finish with EVENT_END. */
#pragma once

#include <stdbool.h>

/* Installs the handlers, without SA_RESTART, and turns SIGPIPE and SIGXFSZ into write errors. */
void stop_install(void);

/* Gives a child, before exec, the dispositions that tidemark was started with. */
void stop_restore(void);

/* The signal that asked for a stop, or 0. */
int stop_signal(void);

/* Whether it came from the terminal, which signals the whole foreground process group. */
bool stop_from_terminal(void);

/* Becomes readable, for good, once a stop is asked for. */
int stop_fd(void);
