/* Checks every version of every kernel against plain C. With --bench, times them instead. */
#include "dsp/kernels/kernels.h"

#include <stdio.h>

#include "dsp/vocoder/spectrum.h"
#include "src/base/clock.h"
#include "src/base/words.h"
#include "tests/unit/unit.h"

void kernels_init_emulated(Kernels *kernels);

enum { MAX_COUNT = 256, MAX_TOKENS = 13, SIZE = MAX_COUNT * MAX_COUNT, ROUNDS = 40 };

static struct {
    int tokens, rows, count;
    float a[SIZE], b[SIZE], c[SIZE], positive[MAX_COUNT];
    int32_t p[SIZE], q[SIZE], r[SIZE], scales[MAX_COUNT], turns[MAX_COUNT];
    int16_t shorts[SIZE];
    int8_t bytes[SIZE], bounded[SIZE];
    uint8_t coarse[SIZE];
    Spectrum spectrum;
} in;

typedef union {
    float real[MAX_TOKENS * MAX_COUNT];
    int32_t whole[MAX_TOKENS * MAX_COUNT];
    int16_t narrow[MAX_TOKENS * MAX_COUNT];
    uint8_t coarse[MAX_COUNT];
    CoarseRange ranges[MAX_COUNT + 1];
    Spectrum spectrum;
} Result;

static int32_t draw_integer(int32_t limit, bool extreme)
{
    return extreme ? (below(8) ? limit : -limit) : below(2 * limit + 1) - limit;
}

/* Every fourth round holds the largest values allowed, mostly of one sign. */
static void draw_inputs(int round, int tokens, int rows, int count)
{
    const bool extreme = round % 4 == 3;
    const int32_t range = extreme ? FIXED_MAX : FIXED_ONE << round % 8;
    in.tokens = tokens;
    in.rows = rows;
    in.count = count;
    for (int i = 0; i < SIZE; i++) {
        in.a[i] = between(-1, 1) * (extreme ? 40.0f : 3.0f);
        in.b[i] = between(-1, 1);
        in.c[i] = between(-1, 1);
        in.p[i] = draw_integer(range, extreme);
        in.q[i] = draw_integer(range, extreme);
        in.r[i] = draw_integer(range, extreme);
        in.shorts[i] = (int16_t)draw_integer(matmul_i8_limit(count), extreme);
        in.bytes[i] = (int8_t)(extreme ? -128 : below(256) - 128);
        in.coarse[i] = extreme ? COARSE_MAX : in.shorts[i] & COARSE_MAX;
        /* In the extreme, each four comes to exactly COARSE_WEIGHT_TOTAL. */
        in.bounded[i] =
            (int8_t)(extreme ? -(COARSE_WEIGHT_TOTAL + 2 * (i % 2)) / 4 : in.bytes[i] / 2);
    }
    for (int i = 0; i < MAX_COUNT; i++) {
        in.positive[i] = expf(between(-40, 40));
        in.scales[i] = draw_integer(1 << (extreme ? FIXED_SCALE_BITS - 1 : 22), extreme);
        in.turns[i] = draw_integer(FIXED_ONE, extreme);
    }
    memcpy(&in.spectrum, in.a, sizeof in.spectrum);
}

static void *copied(Result *out, const void *from)
{
    return memcpy(out, from, in.count * sizeof(float));
}

#define CALL(name, ...)                                                                            \
    static void call_##name(const Kernels *k, Result *out)                                         \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
    }

static Result scratch;

static ProductShape shape(void)
{
    return (ProductShape){in.tokens, in.rows, in.count, MAX_COUNT};
}

/* The ring is no multiple of LANES, and the runs differ in length and wrap round it. */
static void fill_narrow(const HeadCache *cache)
{
    const int slots = PADDED(cache->ring);
    memcpy(cache->values, in.bytes, (size_t)cache->size * slots);
    for (int i = 0; i < cache->size * slots; i++)
        ((int16_t *)cache->keys)[i] = (int16_t)(in.b[i] * NARROW_KEY_LIMIT);
    for (int slot = 0; slot < slots; slot++) {
        key_steps_of(cache)[slot] = (2 + in.b[slot]) / 12000;
        value_steps_of(cache)[slot] = (2 + in.c[slot]) / 400;
    }
}

static void attend(const Kernels *k, float *out, bool narrow)
{
    static float keys[MAX_COUNT * MAX_COUNT], values[MAX_COUNT * MAX_COUNT];
    const int ring = in.rows - 3;
    SlotRun visible[MAX_TOKENS];
    for (int i = 0; i < in.tokens; i++)
        visible[i] = (SlotRun){7 * i % ring, ring - i % ring};
    const HeadCache cache = {narrow ? keys : in.b, narrow ? values : in.c,
                             in.count < MAX_HEAD_SIZE ? in.count : MAX_HEAD_SIZE, ring, ring};
    if (narrow)
        fill_narrow(&cache);
    (narrow ? k->attend_narrow : k->attend)(out, in.a, visible, in.tokens, &cache, scratch.real);
}

static Fourier *fourier_of(const Kernels *k)
{
    static Kernels kernels;
    static Fourier *fourier;
    if (!fourier || kernels.fft != k->fft) {
        kernels = *k;
        fourier_destroy(fourier);
        fourier = fourier_create(&kernels);
    }
    return fourier;
}

CALL(matmul_f32, k->matmul_f32(out->real, in.a, in.b, shape()))
CALL(matmul_i8, k->matmul_i8(out->whole, in.shorts, in.bytes, shape()))
CALL(quantize, out->real[MAX_COUNT] = k->quantize(out->narrow, in.a, 32767, in.count))
CALL(dequantize, k->dequantize(out->real, in.p, 1e-4f, in.b, in.c, in.count))
CALL(matmul_coarse, k->matmul_coarse(out->whole, in.coarse, in.bounded, shape()))
CALL(quantize_coarse, out->ranges[MAX_COUNT] = k->quantize_coarse(out->coarse, in.a, in.count))
CALL(dequantize_coarse,
     k->dequantize_coarse(out->real, in.p, (CoarseRange){-2, 1e-4f}, in.a, in.b, in.c, in.count))
CALL(layer_norm, k->layer_norm(out->real, in.a, in.b, in.c, 1e-5f, in.count))
CALL(rms_norm, k->rms_norm(out->real, in.a, in.b, 0.5f, in.count))
CALL(gelu, k->gelu(copied(out, in.a), in.count))
CALL(gelu_tanh, k->gelu_tanh(copied(out, in.a), in.count))
CALL(swiglu, k->swiglu(out->real, in.a, in.b, in.count))
CALL(attend, attend(k, out->real, false))
CALL(attend_narrow, attend(k, out->real, true))
CALL(exp, k->exp(copied(out, in.a), in.count))
CALL(log, k->log(copied(out, in.positive), in.count))
CALL(sincos, k->sincos(out->real, out->real + MAX_COUNT, in.a, in.count))
CALL(dot, for (int i = 0; i < in.tokens; i++) out->real[i] = k->dot(in.a + i, in.b, in.count))
CALL(correlate, k->correlate(out->real, out->real + MAX_COUNT, in.a, in.rows - 3, in.b + MAX_COUNT,
                             in.c, in.count))
CALL(fft, fft_forward(fourier_of(k), &out->spectrum, in.a, in.b, 2 * in.count))
CALL(inverse_fft, fft_inverse(fourier_of(k), out->real, &in.spectrum))
CALL(fixed_narrow, out->whole[MAX_COUNT] = k->fixed.narrow(out->narrow, in.p, 21845, in.count))
CALL(fixed_widen, k->fixed.widen(out->whole, in.p, in.tokens, in.scales, in.q, in.count))
CALL(fixed_add, k->fixed.add(copied(out, in.p), in.q, in.count - in.tokens))
CALL(fixed_weigh, k->fixed.weigh(out->whole, in.p, in.count))
CALL(fixed_relu, k->fixed.relu(copied(out, in.p), in.count))
CALL(fixed_layer_norm, k->fixed.layer_norm(out->whole, in.p, in.q, in.r, in.count))
CALL(fixed_rotate, k->fixed.rotate(copied(out, in.p), in.turns, in.count))
CALL(fixed_attend,
     k->fixed.attend(out->whole, in.p, in.q, in.r, scratch.whole, 3 * in.tokens, in.count))

/* clang-format off */
#define CASE(name, tolerance, operations) {#name, call_##name, tolerance, operations}
/* clang-format on */

/* For the shape that bench() times. */
enum { BENCH_TOKENS = 4, ROW = MAX_COUNT, PRODUCT = 2 * BENCH_TOKENS * ROW * ROW };

/* By the usual count for a real FFT, 2.5 N log2 N. */
enum { FFT = FFT_SIZE * 9 * 5 / 2 };

static const struct {
    const char *name;
    void (*call)(const Kernels *, Result *);
    /* A share of the largest result, or of 1 if that is more. 0 demands the same bits. */
    float tolerance;
    int operations; /* arithmetic on one lane; a multiply-add is two */
} cases[] = {
    CASE(matmul_f32, 2e-6f, PRODUCT),
    CASE(matmul_i8, 0, PRODUCT),
    CASE(quantize, 0, 5 * ROW),
    CASE(dequantize, 1e-6f, 4 * ROW),
    CASE(matmul_coarse, 0, PRODUCT),
    CASE(quantize_coarse, 0, 6 * ROW),
    CASE(dequantize_coarse, 1e-6f, 6 * ROW),
    CASE(layer_norm, 2e-6f, 8 * ROW),
    CASE(rms_norm, 2e-6f, 4 * ROW),
    CASE(gelu, 1e-6f, 25 * ROW),
    CASE(gelu_tanh, 1e-6f, 33 * ROW),
    CASE(swiglu, 1e-6f, 29 * ROW),
    CASE(attend, 1e-4f, PRODUCT),
    CASE(attend_narrow, 2e-4f, PRODUCT),
    CASE(exp, 1e-6f, 24 * ROW),
    CASE(log, 1e-6f, 20 * ROW),
    CASE(sincos, 1e-6f, 34 * ROW),
    CASE(dot, 2e-6f, 2 * BENCH_TOKENS * ROW),
    CASE(correlate, 2e-6f, 5 * ROW * ROW),
    CASE(fft, 1e-6f, FFT),
    CASE(inverse_fft, 1e-6f, FFT),
    CASE(fixed_narrow, 0, 6 * ROW),
    CASE(fixed_widen, 0, 10 * ROW),
    CASE(fixed_add, 0, 3 * ROW),
    CASE(fixed_relu, 0, ROW),
    CASE(fixed_layer_norm, 0, 22 * ROW),
    CASE(fixed_rotate, 0, 8 * ROW),
    CASE(fixed_attend, 0, 12 * BENCH_TOKENS * ROW),
    CASE(fixed_weigh, 0, 17 * ROW),
};

static bool agree(const Result *ours, const Result *plain, float tolerance)
{
    float size = 1;
    for (size_t i = 0; tolerance > 0 && i < COUNT_OF(plain->real); i++)
        size = fmaxf(size, fabsf(plain->real[i]));
    for (size_t i = 0; i < COUNT_OF(plain->real); i++)
        if (tolerance > 0 ? !(fabsf(ours->real[i] - plain->real[i]) <= tolerance * size)
                          : ours->whole[i] != plain->whole[i])
            return false;
    return true;
}

static void check_against_c(const Kernels *kernels)
{
    Kernels plain;
    kernels_init(&plain, CPU_C);
    for (int round = 0; round < ROUNDS; round++) {
        draw_inputs(round, 1 + round % MAX_TOKENS, LANES * (1 + below(MAX_COUNT / LANES)),
                    LANES * (1 + below(MAX_COUNT / LANES)));
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            Result ours = {0}, expected = {0};
            cases[i].call(kernels, &ours);
            cases[i].call(&plain, &expected);
            if (!agree(&ours, &expected, cases[i].tolerance))
                fail_msg("%s differs from C in round %d", cases[i].name, round);
        }
    }
}

static void check_level(CpuLevel level)
{
    if (!cpu_supports(level))
        skip();
    Kernels kernels;
    kernels_init(&kernels, level);
    check_against_c(&kernels);
}

TEST(sse4_matches_c_if_this_cpu_has_it)
{
    check_level(CPU_SSE4);
}

TEST(avx2_matches_c_if_this_cpu_has_it)
{
    check_level(CPU_AVX2);
}

TEST(avx512_matches_c_if_this_cpu_has_it)
{
    check_level(CPU_AVX512);
}

TEST(avx512_without_vnni_matches_c_if_this_cpu_can_run_it)
{
    if (!cpu_supports(CPU_AVX512))
        skip();
#ifdef HAVE_X86_KERNELS
    Kernels kernels;
    kernels_init_avx512(&kernels);
    check_against_c(&kernels);
#endif
}

TEST(neon_matches_c_if_this_cpu_has_it)
{
    check_level(CPU_NEON);
}

TEST(emulated_avx512_matches_c)
{
#ifdef HAVE_EMULATED_AVX512
    Kernels kernels;
    kernels_init_emulated(&kernels);
    check_against_c(&kernels);
#else
    skip();
#endif
}

TEST(emulated_webassembly_matches_c)
{
#ifdef HAVE_EMULATED_WASM
    Kernels kernels;
    kernels_init_simd128(&kernels);
    check_against_c(&kernels);
#else
    skip();
#endif
}

static double nanoseconds_per_call(size_t index, CpuLevel level)
{
    enum { CALLS = 200, TRIES = 20 };
    Kernels kernels;
    kernels_init(&kernels, level);
    double best = INFINITY;
    for (int try = 0; try < TRIES; try++) {
        static Result result;
        const double start = clock_now();
        for (int call = 0; call < CALLS; call++)
            cases[index].call(&kernels, &result);
        best = fmin(best, clock_now() - start);
    }
    return 1e9 * best / CALLS;
}

/* An integer addition takes one cycle, and each of these waits for the one before. */
static double cycles_per_nanosecond(void)
{
    enum { ADDITIONS = 1 << 22, TRIES = 20 };
    double best = INFINITY;
    for (int try = 0; try < TRIES; try++) {
        const double start = clock_now();
#pragma GCC unroll 16
        for (long i = 0, sum = 0, step = 1; i < ADDITIONS; i++) {
            sum += step;
            __asm__ volatile("" : "+r"(sum), "+r"(step));
        }
        best = fmin(best, clock_now() - start);
    }
    return ADDITIONS / (1e9 * best);
}

static int bench(void)
{
    printf("%.2f GHz\n", cycles_per_nanosecond());
    draw_inputs(0, BENCH_TOKENS, MAX_COUNT, MAX_COUNT);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const double plain = nanoseconds_per_call(i, CPU_C);
        printf("%-18s %7d operations   c %8.0f ns", cases[i].name, cases[i].operations, plain);
        for (CpuLevel level = CPU_C + 1; level < CPU_LEVELS; level++)
            if (cpu_supports(level))
                printf("   %s %5.1fx", cpu_level_name(level),
                       plain / nanoseconds_per_call(i, level));
        putchar('\n');
    }
    return 0;
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sse4_matches_c_if_this_cpu_has_it),
        cmocka_unit_test(avx2_matches_c_if_this_cpu_has_it),
        cmocka_unit_test(avx512_matches_c_if_this_cpu_has_it),
        cmocka_unit_test(avx512_without_vnni_matches_c_if_this_cpu_can_run_it),
        cmocka_unit_test(neon_matches_c_if_this_cpu_has_it),
        cmocka_unit_test(emulated_avx512_matches_c),
        cmocka_unit_test(emulated_webassembly_matches_c),
    };
    return count > 1 && strcmp(arguments[1], "--bench") == 0
               ? bench()
               : cmocka_run_group_tests(tests, NULL, NULL);
}
