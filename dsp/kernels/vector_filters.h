/* The filters of vector_kernels.h. Each keeps several sums going, to hide the FMA latency. */
#ifndef DSP_KERNELS_VECTOR_FILTERS_H
#define DSP_KERNELS_VECTOR_FILTERS_H

static float dot_vector(const float *a, const float *b, int count)
{
    enum { SUMS = 4 };
    Floats sums[SUMS] = {0};
    int i = 0;
    for (; i + SUMS * WIDTH <= count; i += SUMS * WIDTH) {
        UNROLL
        for (int v = 0; v < SUMS; v++)
            sums[v] = multiply_add(load(a + i + v * WIDTH), load(b + i + v * WIDTH), sums[v]);
    }
    for (; i < count; i += WIDTH)
        sums[0] = multiply_add(load(a + i), load(b + i), sums[0]);
    return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

enum { FILTER_SUMS = 8 };

/* The odd sums' load of `b` at one tap is reused by the even sums at the next. */
INLINE void correlate_vectors(float *even, float *odd, const float *window, int taps,
                              const float *a, const float *b, int vectors)
{
    Floats evens[FILTER_SUMS / 2] = {0}, odds[FILTER_SUMS / 2] = {0}, late[FILTER_SUMS / 2];
    UNROLL
    for (int v = 0; v < vectors; v++)
        late[v] = load(b + v * WIDTH);
    for (int n = 0; n < taps; n++) {
        UNROLL
        for (int v = 0; v < vectors; v++) {
            const Floats early = load(a - n + v * WIDTH) * window[n];
            evens[v] = multiply_add(early, late[v], evens[v]);
            late[v] = load(b + n + 1 + v * WIDTH);
            odds[v] = multiply_add(early, late[v], odds[v]);
        }
    }
    UNROLL
    for (int v = 0; v < vectors; v++) {
        store(even + v * WIDTH, evens[v]);
        store(odd + v * WIDTH, odds[v]);
    }
}

static void correlate_vector(float *even, float *odd, const float *window, int taps, const float *a,
                             const float *b, int count)
{
    int j = 0;
    for (; j + FILTER_SUMS / 2 * WIDTH <= count; j += FILTER_SUMS / 2 * WIDTH)
        correlate_vectors(even + j, odd + j, window, taps, a + j, b + j, FILTER_SUMS / 2);
    for (; j < count; j += LANES)
        correlate_vectors(even + j, odd + j, window, taps, a + j, b + j, PANEL_VECTORS);
}

#endif
