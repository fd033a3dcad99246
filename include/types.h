/* Integer types and small macros that the BPF programs and the loader share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

#define INLINE static inline __attribute__((always_inline, unused))
#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Keeps the compiler from moving a bounds check to where the BPF verifier cannot connect it. */
#ifdef __bpf__
#define PIN(variable) __asm__ volatile("" : "+r"(variable))
#else
#define PIN(variable) (void)0
#endif

#define MICROSECOND 1000LL
#define MILLISECOND 1000000LL
#define SECOND 1000000000LL

/* A value that was not measured. Every format shows it as such, never as 0. */
#define UNMEASURED (-0x7fffffffffffffffLL - 1)

/* No pid_max can be set above this. */
#define MAX_TID 4194304

/* A thread's name, with its terminator. */
#define COMM_SIZE 16

INLINE i64 min_i64(i64 a, i64 b)
{
    return a < b ? a : b;
}

INLINE i64 max_i64(i64 a, i64 b)
{
    return a > b ? a : b;
}

/* `low` wins when the range is empty. */
INLINE i64 clamp_i64(i64 value, i64 low, i64 high)
{
    return max_i64(min_i64(value, high), low);
}
