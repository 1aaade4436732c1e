/* The attention kernels of vector_kernels.h, on whose helpers they build. */
#ifndef DSP_KERNELS_VECTOR_ATTENTION_H
#define DSP_KERNELS_VECTOR_ATTENTION_H

/*
 * e^(scale x) for x <= 0, in fewer steps than exp_lanes(). Adding 1.5 * 2^23 leaves the
 * whole powers of two in the low bits, from where they are added to the exponent.
 */
INLINE Floats softmax_weight(Floats x, float scale)
{
    static const float power_of_two[] = {1.326472731e-3f, 9.671512991e-3f, 5.550733581e-2f,
                                         2.402224243e-1f, 6.931470037e-1f, 1};
    x = larger(x * (scale * (float)M_LOG2E), splat(-80));
    const Floats shifted = x + 0x1.8p23f;
    return (Floats)((Bits)polynomial(x - (shifted - 0x1.8p23f), power_of_two, 6) +
                    ((Bits)shifted << 23));
}

/* Writes whole vectors, since loading one stalls after a store to a part of it. */
INLINE void mask_scores(float *scores, int first, int end)
{
    for (int i = first / WIDTH * WIDTH; first < end && i < end; i += WIDTH) {
        const Ints slots = (Ints){EACH_LANE(FLIPPED, 0)} + i;
        store(scores + i,
              choose((slots >= first) & (slots < end), splat(-INFINITY), load(scores + i)));
    }
}

/* Masks the scores that the query may not see, and returns the largest of the rest. */
INLINE float best_visible(float *scores, SlotRun visible, const HeadCache *cache)
{
    const int end = visible.first + visible.count, slots = PADDED(cache->filled);
    mask_scores(scores, end > cache->ring ? end - cache->ring : 0, visible.first);
    mask_scores(scores, end > cache->ring ? cache->ring : end, slots);
    return largest_of(scores, slots, false, -INFINITY);
}

static void attend_vector(float *out, const float *queries, const SlotRun *visible, int count,
                          const HeadCache *cache, float *scores)
{
    const int size = cache->size, slots = PADDED(cache->filled);
    const float scale = 1 / sqrtf((float)size);
    float shares[MAX_QUERIES];
    multiply_floats(scores, queries, cache->keys, (ProductShape){count, slots, size, slots}, size);
    for (int query = 0; query < count; query++) {
        float *row = scores + query * slots;
        const float top = best_visible(row, visible[query], cache);
        Floats totals = {0};
        for (int i = 0; i < slots; i += WIDTH) {
            const Floats weights = softmax_weight(load(row + i) - top, scale);
            store(row + i, weights);
            totals += weights;
        }
        shares[query] = 1 / sum_lanes(totals);
    }
    multiply_floats(out, scores, cache->values, (ProductShape){count, size, slots, size},
                    PADDED(cache->ring));
    for (int query = 0; query < count; query++, out += size)
        for (int i = 0; i < size; i += WIDTH)
            store(out + i, load(out + i) * shares[query]);
}

/* Works in place: the 16-bit weights overwrite scores that were already read. */
static void attend_narrow_vector(float *out, const float *queries, const SlotRun *visible,
                                 int count, const HeadCache *cache, float *scores)
{
    const int size = cache->size, slots = PADDED(cache->filled);
    const float *key_steps = key_steps_of(cache), *value_steps = value_steps_of(cache);
    const float step = largest_of(value_steps, slots, false, 0) / (float)matmul_i8_limit(slots),
                steps = 1 / step;
    int16_t narrow[MAX_QUERIES * MAX_HEAD_SIZE], *weights = (int16_t *)scores;
    float scales[MAX_QUERIES], shares[MAX_QUERIES];
    if (count < 1)
        return;
    for (int query = 0; query < count; query++)
        scales[query] =
            quantize_vector(narrow + query * size, queries + query * size, NARROW_KEY_LIMIT, size) /
            sqrtf((float)size);
    multiply_shorts(scores, narrow, cache->keys, (ProductShape){count, slots, size, slots});
    for (int query = 0; query < count; query++) {
        float *row = scores + query * slots;
        for (int i = 0; i < slots; i += WIDTH)
            store(row + i, to_floats((Ints)load(row + i)) * load(key_steps + i));
        const float top = best_visible(row, visible[query], cache);
        Floats totals = {0};
        for (int i = 0; i < slots; i += WIDTH) {
            const Floats weight = softmax_weight(load(row + i) - top, scales[query]);
            store_shorts(weights + query * slots + i,
                         nearest(weight * steps * load(value_steps + i)));
            totals += weight;
        }
        shares[query] = step / sum_lanes(totals);
    }
    multiply_bytes(out, weights, cache->values, (ProductShape){count, size, slots, size},
                   PADDED(cache->ring));
    for (int query = 0; query < count; query++, out += size)
        for (int i = 0; i < size; i += WIDTH)
            store(out + i, to_floats((Ints)load(out + i)) * shares[query]);
}

#endif
