/* cmocka with what it needs first, and seeded random numbers. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "dsp/random.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline uint64_t *seed(void)
{
    static uint64_t state = 1;
    return &state;
}

static inline int below(int limit)
{
    return (int)(random_next(seed()) % (uint64_t)limit);
}

static inline float between(double low, double high)
{
    return (float)(low + (high - low) * random_fraction(seed()));
}

#endif
