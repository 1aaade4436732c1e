#include "models/arithmetic.h"

#include <math.h>
#include <string.h>

static void add_real(const Kernels *kernels, Cell *x, const Cell *addend, int count)
{
    (void)kernels;
    for (int i = 0; i < count; i++)
        x[i].real += addend[i].real;
}

static void norm_real(const Kernels *kernels, Cell *out, const Cell *in, const Norm *norm,
                      int count)
{
    kernels->layer_norm(&out->real, &in->real, &norm->gain->real, &norm->bias->real, count);
}

static void gelu_real(const Kernels *kernels, Cell *x, int count)
{
    kernels->gelu(&x->real, count);
}

/* Whole turns are dropped in double precision, so an endless stream keeps its accuracy. */
static void rotate_real(const Kernels *kernels, Cell *x, int count, const Rope *rope,
                        int64_t position)
{
    float angles[MAX_HEAD_SIZE / 2], sines[MAX_HEAD_SIZE / 2], cosines[MAX_HEAD_SIZE / 2];
    const int pairs = rope->size / 2;
    for (int i = 0; i < PADDED(pairs); i++) {
        const double turns = (double)position * rope->turns_per_token[i];
        angles[i] = (float)(2 * M_PI * (turns - (double)(int64_t)turns));
    }
    kernels->sincos(sines, cosines, angles, PADDED(pairs));
    for (float *head = &x->real; head < &x[count].real; head += rope->size) {
        for (int i = 0; i < pairs; i++) {
            const float a = head[2 * i], b = head[2 * i + 1];
            head[2 * i] = a * cosines[i] - b * sines[i];
            head[2 * i + 1] = a * sines[i] + b * cosines[i];
        }
    }
}

static void attend_real(const Kernels *kernels, Cell *out, const Cell *query, HeadCache cache,
                        Cell *scores)
{
    kernels->attend(&out->real, &query->real, &cache.keys->real, &cache.values->real, &scores->real,
                    cache.slots, cache.size);
}

static void add_fixed(const Kernels *kernels, Cell *x, const Cell *addend, int count)
{
    kernels->fixed.add(&x->fixed, &addend->fixed, count);
}

static void norm_fixed(const Kernels *kernels, Cell *out, const Cell *in, const Norm *norm,
                       int count)
{
    kernels->fixed.layer_norm(&out->fixed, &in->fixed, &norm->gain->fixed, &norm->bias->fixed,
                              count);
}

static void relu_fixed(const Kernels *kernels, Cell *x, int count)
{
    kernels->fixed.relu(&x->fixed, count);
}

static void rotate_fixed(const Kernels *kernels, Cell *x, int count, const Rope *rope,
                         int64_t position)
{
    for (int head = 0; head < count; head += rope->size)
        kernels->fixed.rotate(&x[head].fixed, rope->table + position * rope->size, rope->size);
}

static void attend_fixed(const Kernels *kernels, Cell *out, const Cell *query, HeadCache cache,
                         Cell *scores)
{
    kernels->fixed.attend(&out->fixed, &query->fixed, &cache.keys->fixed, &cache.values->fixed,
                          &scores->fixed, cache.slots, cache.size);
}

const Arithmetic *arithmetic_find(Precision precision, const char *activation)
{
    static const Arithmetic real = {add_real, norm_real, gelu_real, rotate_real, attend_real};
    static const Arithmetic fixed = {add_fixed, norm_fixed, relu_fixed, rotate_fixed, attend_fixed};
    if (precision == PRECISION_FIXED)
        return strcmp(activation, "relu") == 0 ? &fixed : NULL;
    return strcmp(activation, "gelu") == 0 ? &real : NULL;
}
