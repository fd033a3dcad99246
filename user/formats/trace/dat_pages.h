/*
 * The pages of ftrace's ring buffer, for each CPU. trace.dat wants one CPU's after another's, and
 * their sizes first, so they wait in a temporary file.
 */
#pragma once

#include "base/out.h"

#define DAT_PAGE_SIZE 4096
#define DAT_PAGE_HEADER 16
#define DAT_MAX_RECORD 512

struct dat_pages;

/* Returns 0 or FAILED, as do the two functions that add. */
int dat_pages_new(struct dat_pages **pages, int cpus);
void dat_pages_free(struct dat_pages *pages);

/* `size` is a multiple of 4. A CPU's times must not go back. */
int dat_pages_add(struct dat_pages *pages, int cpu, u64 time, const void *record, size_t size);

/* Says that `count` records, or an unknown number if below 0, are missing before the next one. */
int dat_pages_add_loss(struct dat_pages *pages, int cpu, i64 count);

/* The bytes that dat_pages_write() will give. */
u64 dat_pages_size(const struct dat_pages *pages, int cpu);
int dat_pages_write(struct dat_pages *pages, int cpu, struct out *out);
