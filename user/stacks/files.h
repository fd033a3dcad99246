/* Opening files whose names or contents a traced process controls. */
#pragma once

/*
 * A handle is an O_PATH descriptor: it pins a file without opening it, so a device or a FIFO behind
 * the name does nothing. Each of these returns -1 on failure, silently.
 */

/* The handle of `path`, resolved as if the directory `root` were /. */
int handle_in_root(int root, const char *path);

/* Opens a handle for reading if it is a regular file, and closes the handle. Accepts -1. */
int handle_open(int handle);

/* Accepts -1. */
void handle_close(int handle);
