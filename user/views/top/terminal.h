/* Taking over the terminal, and giving it back however the process ends. */
#pragma once

#include "types.h"

/* Whether there is a terminal that can show top. Changes nothing on it. Returns 0 or less. */
int terminal_check(void);

/* Starts ncurses, and holds messages back from the screen. Returns 0 or FAILED. */
int terminal_open(void);

/* Restores the terminal, and then prints the messages. Does nothing if it is not open. */
void terminal_close(void);

/* Waits for a key, a signal or a stop. Returns false once the terminal has gone. */
bool terminal_wait(int timeout_ms);

/* Copies the latest message, if one has come since the last call. */
bool terminal_take_message(char *buffer, size_t size);
