/*
 * Stands in for fft.c in a build without KissFFT. A real FFT by way of a complex one of half the
 * size, in Stockham's self-sorting form, on separate arrays of real and imaginary parts.
 */
#include "dsp/signal/fft.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    float *real, *imaginary;
} Split;

struct Fft {
    int half;
    Split work[2];
    Bin turns[]; /* exp(-2 pi i k / size), and then the memory of `work` */
};

Fft *fft_create(int size)
{
    const int half = size / 2;
    Fft *fft = malloc(sizeof *fft + size * (sizeof(Bin) + 2 * sizeof(float)));
    if (!fft)
        return NULL;
    float *memory = (float *)(fft->turns + size);
    fft->half = half;
    fft->work[0] = (Split){memory, memory + half};
    fft->work[1] = (Split){memory + size, memory + size + half};
    for (int k = 0; k < size; k++)
        fft->turns[k] = (Bin){(float)cos(M_PI * k / half), (float)-sin(M_PI * k / half)};
    return fft;
}

static inline Bin get(Split from, int at)
{
    return (Bin){from.real[at], from.imaginary[at]};
}

static inline void put(Split to, int at, Bin value)
{
    to.real[at] = value.real;
    to.imaginary[at] = value.imaginary;
}

static inline Bin plus(Bin a, Bin b)
{
    return (Bin){a.real + b.real, a.imaginary + b.imaginary};
}

static inline Bin minus(Bin a, Bin b)
{
    return (Bin){a.real - b.real, a.imaginary - b.imaginary};
}

static inline Bin times(Bin a, Bin b)
{
    return (Bin){a.real * b.real - a.imaginary * b.imaginary,
                 a.real * b.imaginary + a.imaginary * b.real};
}

static inline Bin times_i(Bin a)
{
    return (Bin){-a.imaginary, a.real};
}

static inline Bin conjugate(Bin a)
{
    return (Bin){a.real, -a.imaginary};
}

#ifdef __clang__
#define INDEPENDENT_ITERATIONS /* its pragma warns wherever sanitizers prevent vectorising */
#else
#define INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

/* Here and below, `stride` transforms are interleaved, and a pass splits each of them. */
static inline void pass_of_4(const Fft *fft, Split to, Split from, int stride)
{
    const int quarter = fft->half / 4;
    for (int start = 0; start < quarter; start += stride) {
        const Bin w1 = fft->turns[2 * start], w2 = fft->turns[4 * start],
                  w3 = fft->turns[6 * start];
        INDEPENDENT_ITERATIONS
        for (int i = 0; i < stride; i++) {
            const int in = start + i, out = 4 * start + i;
            const Bin a = get(from, in), b = get(from, in + quarter),
                      c = get(from, in + 2 * quarter), d = get(from, in + 3 * quarter);
            const Bin turned = times_i(minus(b, d));
            put(to, out, plus(plus(a, c), plus(b, d)));
            put(to, out + stride, times(w1, minus(minus(a, c), turned)));
            put(to, out + 2 * stride, times(w2, minus(plus(a, c), plus(b, d))));
            put(to, out + 3 * stride, times(w3, plus(minus(a, c), turned)));
        }
    }
}

static void pass_of_any(const Fft *fft, Split to, Split from, int stride, int radix)
{
    const int part = fft->half / radix;
    for (int i = 0; i < fft->half; i++)
        put(to, i, (Bin){0});
    for (int start = 0; start < part; start += stride) {
        for (int k = 0; k < radix; k++) {
            const int out = radix * start + k * stride;
            for (int in = start; in < fft->half; in += part) {
                const Bin w = fft->turns[2 * (in * k % fft->half)];
                INDEPENDENT_ITERATIONS
                for (int i = 0; i < stride; i++)
                    put(to, out + i, plus(get(to, out + i), times(w, get(from, in + i))));
            }
        }
    }
}

/* Transforms work[0], and returns the array that holds the result. */
static Split transform(const Fft *fft)
{
    int held = 0;
    for (int stride = 1, radix; stride < fft->half; stride *= radix, held = !held) {
        const int left = fft->half / stride;
        for (radix = left % 4 ? 2 : 4; left % radix;)
            radix++;
        if (radix != 4)
            pass_of_any(fft, fft->work[!held], fft->work[held], stride, radix);
        else if (stride == 1) /* a constant lets the outer loop vectorise instead */
            pass_of_4(fft, fft->work[!held], fft->work[held], 1);
        else
            pass_of_4(fft, fft->work[!held], fft->work[held], stride);
    }
    return fft->work[held];
}

void fft_to_bins(Fft *fft, Bin *bins, const float *samples)
{
    const int half = fft->half;
    for (int i = 0; i < half; i++)
        put(fft->work[0], i, (Bin){samples[2 * i], samples[2 * i + 1]});
    const Split pairs = transform(fft);
    bins[0] = (Bin){pairs.real[0] + pairs.imaginary[0], 0};
    bins[half] = (Bin){pairs.real[0] - pairs.imaginary[0], 0};
    INDEPENDENT_ITERATIONS
    for (int k = 1; k < half; k++) {
        const Bin a = get(pairs, k), b = conjugate(get(pairs, half - k));
        const Bin twice = minus(plus(a, b), times_i(times(fft->turns[k], minus(a, b))));
        bins[k] = (Bin){0.5f * twice.real, 0.5f * twice.imaginary};
    }
}

/* The inverse is the forward transform between two conjugations. */
void fft_from_bins(Fft *fft, float *samples, const Bin *bins)
{
    const int half = fft->half;
    const Split first = fft->work[0];
    put(first, 0, (Bin){bins[0].real + bins[half].real, bins[half].real - bins[0].real});
    INDEPENDENT_ITERATIONS
    for (int k = 1; k < half; k++) {
        const Bin a = conjugate(bins[k]), b = bins[half - k];
        put(first, k, minus(plus(a, b), times_i(times(fft->turns[k], minus(a, b)))));
    }
    const Split pairs = transform(fft);
    for (int i = 0; i < half; i++) {
        samples[2 * i] = pairs.real[i];
        samples[2 * i + 1] = -pairs.imaginary[i];
    }
}
