/* The lines of a file, a pipe or a gzip file, which may still grow or be emptied. */
#pragma once

#include <sys/stat.h>

#include "jvm/gclog/scan.h"

/* A longer line comes in pieces. */
#define LINES_BUFFER_SIZE (128 * 1024)

struct lines;

/* "-" is standard input. Returns 0 or a negative errno, and prints nothing. */
int lines_open(struct lines **result, const char *path);
void lines_close(struct lines *lines);

/* Gives the next whole line, with its end. Returns 1, 0 when there is none now, or FAILED. */
int lines_next(struct lines *lines, struct scan *line);

/* Gives what follows the last line end, if anything does. */
bool lines_rest(struct lines *lines, struct scan *line);

/* After lines_next() gave 0: whether it is a pipe that its writer still holds open. */
bool lines_may_come(const struct lines *lines);

/* Whether `path` names this file now. */
bool lines_is_at(const struct lines *lines, const char *path);

/* Goes on from the first whole line in the last `size` bytes. A gzip file stays where it is. */
void lines_seek_end(struct lines *lines, i64 size);

int lines_fd(const struct lines *lines);

/* As it was when opened. */
const struct stat *lines_status(const struct lines *lines);
