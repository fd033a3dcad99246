/* Allocation that cannot fail: with no memory left, the process says so and exits. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/log.h"

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *xrealloc(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

/* A growing array. All zeros is empty. */
#define VEC(type)        \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t size)
    __attribute__((returns_nonnull));

#define vec_reserve(vec, wanted)                                                       \
    ((void)((!(vec)->items || (size_t)(wanted) > (vec)->capacity) &&                   \
            ((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (size_t)(wanted), \
                                     sizeof(__typeof__(*(vec)->items))))))

/* Gives back the room of one that is under a quarter full. */
#define vec_shrink(vec)                                                                \
    ((void)((vec)->capacity / 4 > (vec)->count + 8 &&                                  \
            ((vec)->capacity = 0,                                                      \
             (vec)->items = vec_grow((vec)->items, &(vec)->capacity, 2 * (vec)->count, \
                                     sizeof(__typeof__(*(vec)->items))))))

/* Appends an item, not initialised, and gives its address. */
#define vec_add(vec) (vec_reserve(vec, (vec)->count + 1), &(vec)->items[(vec)->count++])

/* Appends copies of `more` items. */
#define vec_append(vec, from, more)                                                             \
    (vec_reserve(vec, (vec)->count + (more)),                                                   \
     (more) ? memcpy((vec)->items + (vec)->count, from, (more) * sizeof(*(vec)->items)) : NULL, \
     (void)((vec)->count += (more)))

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared
#define vec_for_each(item, vec)                          \
    for (__typeof__(&*(vec)->items) item = (vec)->items; \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)
// NOLINTEND(bugprone-macro-parentheses)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)
