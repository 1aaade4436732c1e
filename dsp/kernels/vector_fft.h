/*
 * The FFT of vector_kernels.h. The samples, taken in pairs, are a complex matrix of 16 by 16. Its
 * columns are transformed, one to a lane, before and after a transposition (Bailey's four steps). A
 * last pass separates the spectra of the even and the odd samples.
 */
#ifndef DSP_KERNELS_VECTOR_FFT_H
#define DSP_KERNELS_VECTOR_FFT_H

enum { POINTS = VECTOR_FFT_SIZE / 2 };

typedef struct {
    Floats real, imaginary;
} Complex;

/* The entry after the last repeats the first, for the pass that reads backwards. */
typedef struct {
    _Alignas(Floats) float real[POINTS + LANES], imaginary[POINTS + LANES];
} Points;

INLINE Complex load_complex(const float *real, const float *imaginary, int at)
{
    return (Complex){load(real + at), load(imaginary + at)};
}

INLINE void store_complex(float *real, float *imaginary, int at, Complex z)
{
    store(real + at, z.real);
    store(imaginary + at, z.imaginary);
}

INLINE Complex plus(Complex a, Complex b)
{
    return (Complex){a.real + b.real, a.imaginary + b.imaginary};
}

INLINE Complex minus(Complex a, Complex b)
{
    return (Complex){a.real - b.real, a.imaginary - b.imaginary};
}

INLINE Complex times(Complex a, Complex b)
{
    return (Complex){multiply_add(a.real, b.real, -(a.imaginary * b.imaginary)),
                     multiply_add(a.real, b.imaginary, a.imaginary * b.real)};
}

INLINE Complex times_minus_i(Complex z)
{
    return (Complex){z.imaginary, -z.real};
}

/* The conjugates, in reverse order. */
INLINE Complex mirrored(Complex z)
{
    return (Complex){reversed(z.real), -reversed(z.imaginary)};
}

/* Multiplies by e^(-2 pi i k / 16), for a constant k up to 9. */
INLINE Complex turned(Complex z, int k)
{
    /* Entry k + 4 is minus the sine of entry k's angle. */
    static const float cosines[] = {
        1,  0.92387953f,  0.70710678f,  0.38268343f,  0, -0.38268343f, -0.70710678f, -0.92387953f,
        -1, -0.92387953f, -0.70710678f, -0.38268343f, 0, 0.38268343f};
    return k == 0   ? z
           : k == 4 ? times_minus_i(z)
                    : times(z, (Complex){splat(cosines[k]), splat(cosines[k + 4])});
}

INLINE void transform_4(Complex out[4], Complex a, Complex b, Complex c, Complex d)
{
    const Complex even = plus(a, c), odd = plus(b, d);
    const Complex across = minus(a, c), quarter = times_minus_i(minus(b, d));
    out[0] = plus(even, odd);
    out[1] = plus(across, quarter);
    out[2] = minus(even, odd);
    out[3] = minus(across, quarter);
}

/* Transforms each column in place. */
__attribute__((noinline)) static void transform_columns(Points *points)
{
    for (int column = 0; column < LANES; column += WIDTH) {
        float *real = points->real + column, *imaginary = points->imaginary + column;
        Complex x[4][4], y[4];
        UNROLL
        for (int n = 0; n < 4; n++)
            transform_4(x[n], load_complex(real, imaginary, n * LANES),
                        load_complex(real, imaginary, (n + 4) * LANES),
                        load_complex(real, imaginary, (n + 8) * LANES),
                        load_complex(real, imaginary, (n + 12) * LANES));
        UNROLL
        for (int k = 0; k < 4; k++) {
            transform_4(y, x[0][k], turned(x[1][k], k), turned(x[2][k], 2 * k),
                        turned(x[3][k], 3 * k));
            UNROLL
            for (int i = 0; i < 4; i++)
                store_complex(real, imaginary, (k + 4 * i) * LANES, y[i]);
        }
    }
}

/* Destroys `in`. */
static void transform_points(Points *out, Points *in, const FftTwiddles *twiddles)
{
    transform_columns(in);
    for (int row = 0; row < LANES; row += WIDTH) {
        for (int column = 0; column < LANES; column += WIDTH) {
            Floats real[WIDTH], imaginary[WIDTH];
            UNROLL
            for (int i = 0; i < WIDTH; i++) {
                const int at = (row + i) * LANES + column;
                const Complex z = times(load_complex(in->real, in->imaginary, at),
                                        load_complex(twiddles->matrix[0], twiddles->matrix[1], at));
                real[i] = z.real;
                imaginary[i] = z.imaginary;
            }
            store_transposed(out->real + column * LANES + row, LANES, real);
            store_transposed(out->imaginary + column * LANES + row, LANES, imaginary);
        }
    }
    transform_columns(out);
}

/*
 * Converts between the complex FFT of sample pairs and the real FFT. Both directions combine bin k
 * with bin POINTS - k. `sign` is 1 forwards and -1 backwards.
 */
INLINE void untangle(float *real, float *imaginary, const float *from_real,
                     const float *from_imaginary, const FftTwiddles *twiddles, float sign,
                     float scale)
{
    for (int k = 0; k < POINTS / 2; k += WIDTH) {
        const int opposite = POINTS - k - (WIDTH - 1);
        const Complex low = load_complex(from_real, from_imaginary, k),
                      high = mirrored(load_complex(from_real, from_imaginary, opposite)),
                      twiddle = load_complex(twiddles->halves[0], twiddles->halves[1], k);
        const Complex sum = plus(low, high), even = {scale * sum.real, scale * sum.imaginary};
        const Complex odd = times(
            minus(low, high), (Complex){scale * twiddle.imaginary, -sign * scale * twiddle.real});
        store_complex(real, imaginary, k, plus(even, odd));
        store_complex(real, imaginary, opposite, mirrored(minus(even, odd)));
    }
    real[POINTS / 2] = 2 * scale * from_real[POINTS / 2];
    imaginary[POINTS / 2] = -2 * scale * from_imaginary[POINTS / 2];
}

static void fft_vector(float *real, float *imaginary, const float *samples, const float *window,
                       int length, const FftTwiddles *twiddles)
{
    Points pairs, bins;
    for (int i = 0; i < POINTS; i += WIDTH) {
        Complex z = {0};
        if (2 * i < length) {
            const Floats a = load(samples + 2 * i) * load(window + 2 * i),
                         b = load(samples + 2 * i + WIDTH) * load(window + 2 * i + WIDTH);
            z = (Complex){SHUFFLE(a, b, EVERY_OTHER, 0), SHUFFLE(a, b, EVERY_OTHER, 1)};
        }
        store_complex(pairs.real, pairs.imaginary, i, z);
    }
    transform_points(&bins, &pairs, twiddles);
    bins.real[POINTS] = bins.real[0];
    bins.imaginary[POINTS] = bins.imaginary[0];
    untangle(real, imaginary, bins.real, bins.imaginary, twiddles, 1, 0.5f);
}

/* Exchanging the real and imaginary parts, before and after, makes a transform its inverse. */
static void inverse_fft_vector(float *samples, const float *real, const float *imaginary,
                               const FftTwiddles *twiddles)
{
    Points bins, pairs;
    untangle(bins.imaginary, bins.real, real, imaginary, twiddles, -1, 1);
    bins.imaginary[0] = real[0] + real[POINTS];
    bins.real[0] = real[0] - real[POINTS];
    transform_points(&pairs, &bins, twiddles);
    for (int i = 0; i < POINTS; i += WIDTH) {
        const Floats even = load(pairs.imaginary + i), odd = load(pairs.real + i);
        store(samples + 2 * i, SHUFFLE(even, odd, INTERLEAVED, 0));
        store(samples + 2 * i + WIDTH, SHUFFLE(even, odd, INTERLEAVED, WIDTH / 2));
    }
}

#endif
