/*
 * WIDE_LOOPS builds a function, and those of its file that it calls, a second time for AVX2. The
 * dynamic loader picks one. It suits plain loops that are too particular to be kernels. Neither
 * version fuses multiplies and adds, so both give the same bits.
 */
#ifndef DSP_KERNELS_WIDE_LOOPS_H
#define DSP_KERNELS_WIDE_LOOPS_H

#include <limits.h> /* defines __GLIBC__ */

/* Clang cannot flatten clones, and ThreadSanitizer is not ready when the loader picks. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
#define WIDE_LOOPS __attribute__((flatten, target_clones("avx2", "default")))
#else
#define WIDE_LOOPS
#endif

#endif
