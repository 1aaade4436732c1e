#include "models/nn/layer_ops.h"

#include <math.h>
#include <string.h>

#include "dsp/kernels/wide_loops.h"

/* Reduces the angles modulo 2 pi in double precision, so an endless stream keeps its accuracy. */
static void compute_turns(const Rope *rope, const Kernels *kernels, Cell *out, int64_t position)
{
    float angles[MAX_HEAD_SIZE / 2], sines[MAX_HEAD_SIZE / 2], cosines[MAX_HEAD_SIZE / 2];
    const int pairs = rope->size / 2;
    for (int i = 0; i < PADDED(pairs); i++) {
        const double turns = (double)position * rope->turns_per_token[i];
        angles[i] = (float)(2 * M_PI * (turns - (double)(int64_t)turns));
    }
    kernels->sincos(sines, cosines, angles, PADDED(pairs));
    memcpy(out, cosines, pairs * sizeof *out);
    memcpy(out + pairs, sines, pairs * sizeof *out);
}

const Cell *rope_turns(const Rope *rope, const Kernels *kernels, Cell *out, int64_t first,
                       int count)
{
    if (rope->table)
        return rope->table + first * rope->size;
    for (int i = 0; rope->style != ROPE_NONE && i < count; i++)
        compute_turns(rope, kernels, out + i * rope->size, first + i);
    return out;
}

WIDE_LOOPS static void add_real(const Kernels *kernels, Cell *x, const Cell *addend, int count)
{
    (void)kernels;
    add_floats(&x->real, &addend->real, count);
}

static void norm_real(const Kernels *kernels, Cell *out, const Cell *in, const Norm *norm,
                      int count)
{
    if (norm->bias)
        kernels->layer_norm(&out->real, &in->real, &norm->gain->real, &norm->bias->real,
                            norm->epsilon, count);
    else
        kernels->rms_norm(&out->real, &in->real, &norm->gain->real, norm->epsilon, count);
}

static inline void turn_pairs(float *restrict first, float *restrict second, int stride,
                              const float *restrict turns, int pairs)
{
    for (int i = 0; i < pairs; i++) {
        const float a = first[stride * i], b = second[stride * i];
        first[stride * i] = a * turns[i] - b * turns[pairs + i];
        second[stride * i] = a * turns[pairs + i] + b * turns[i];
    }
}

WIDE_LOOPS static void rotate_real(const Kernels *kernels, Cell *x, int count, const Rope *rope,
                                   const Cell *turns)
{
    (void)kernels;
    const int pairs = rope->size / 2;
    for (float *head = &x->real; head < &x[count].real; head += rope->size) {
        if (rope->style == ROPE_NEIGHBOURS)
            turn_pairs(head, head + 1, 2, &turns->real, pairs);
        else if (rope->style == ROPE_HALVES)
            turn_pairs(head, head + pairs, 1, &turns->real, pairs);
    }
}

WIDE_LOOPS static void remember_real(const Kernels *kernels, const HeadCache *cache, int slot,
                                     const Cell *key, const Cell *value)
{
    (void)kernels;
    float *lane = (float *)cache->keys + packed_f32_index(slot, 0, cache->size);
    for (int i = 0; i < cache->size; i++)
        lane[i * LANES] = key[i].real;
    for (int i = 0; i < cache->size; i += LANES)
        memcpy((float *)cache->values + packed_f32_index(i, slot, PADDED(cache->ring)), value + i,
               LANES * sizeof *value);
}

static void attend_real(const Kernels *kernels, Cell *out, const Cell *queries,
                        const SlotRun *visible, int count, const HeadCache *cache, Cell *scores)
{
    kernels->attend(&out->real, &queries->real, visible, count, cache, &scores->real);
}

static void remember_narrow(const Kernels *kernels, const HeadCache *cache, int slot,
                            const Cell *key, const Cell *value)
{
    int16_t keys[MAX_HEAD_SIZE], values[MAX_HEAD_SIZE];
    const int size = cache->size, slots = PADDED(cache->ring);
    key_steps_of(cache)[slot] = kernels->quantize(keys, &key->real, NARROW_KEY_LIMIT, size);
    value_steps_of(cache)[slot] = kernels->quantize(values, &value->real, INT8_MAX, size);
    int16_t *key_lane = (int16_t *)cache->keys + packed_i8_index(slot, 0, size);
    int8_t *value_lane = (int8_t *)cache->values + packed_i8_index(0, slot, slots);
    for (int i = 0; i < size; i++) {
        key_lane[packed_i8_index(0, i, size)] = keys[i];
        value_lane[packed_i8_index(i, 0, slots)] = (int8_t)values[i];
    }
}

static void attend_narrow(const Kernels *kernels, Cell *out, const Cell *queries,
                          const SlotRun *visible, int count, const HeadCache *cache, Cell *scores)
{
    kernels->attend_narrow(&out->real, &queries->real, visible, count, cache, &scores->real);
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

static void rotate_fixed(const Kernels *kernels, Cell *x, int count, const Rope *rope,
                         const Cell *turns)
{
    for (int head = 0; head < count; head += rope->size)
        kernels->fixed.rotate(&x[head].fixed, &turns->fixed, rope->size);
}

/* The fixed-point kernel reads the cache slot by slot, so it is not packed in panels. */
static void remember_fixed(const Kernels *kernels, const HeadCache *cache, int slot,
                           const Cell *key, const Cell *value)
{
    (void)kernels;
    memcpy((Cell *)cache->keys + slot * cache->size, key, cache->size * sizeof *key);
    memcpy((Cell *)cache->values + slot * cache->size, value, cache->size * sizeof *value);
}

static void attend_fixed(const Kernels *kernels, Cell *out, const Cell *queries,
                         const SlotRun *visible, int count, const HeadCache *cache, Cell *scores)
{
    for (int i = 0; i < count; i++)
        kernels->fixed.attend(&out[i * cache->size].fixed, &queries[i * cache->size].fixed,
                              cache->keys, cache->values, &scores->fixed, visible[i].count,
                              cache->size);
}

const Arithmetic *arithmetic_of(Precision precision, bool narrow)
{
    static const Arithmetic real = {false,       add_real,      norm_real,
                                    rotate_real, remember_real, attend_real};
    static const Arithmetic small = {true,        add_real,        norm_real,
                                     rotate_real, remember_narrow, attend_narrow};
    static const Arithmetic fixed = {false,        add_fixed,      norm_fixed,
                                     rotate_fixed, remember_fixed, attend_fixed};
    return precision == PRECISION_FIXED            ? &fixed
           : precision == PRECISION_INT8 && narrow ? &small
                                                   : &real;
}
