/* Properties of the range coder, the ring, the filters and the periodogram. */
#include <pthread.h>
#include <sched.h>

#include "dsp/kernels/fixed.h"
#include "dsp/range_coder.h"
#include "dsp/signal/decimator.h"
#include "dsp/signal/periodogram.h"
#include "dsp/signal/resampler.h"
#include "dsp/signal/ring.h"
#include "tests/unit/unit.h"

enum { SYMBOLS = 300, MAX_CHOICES = 1024 };

static struct {
    int count, symbol;
    uint32_t cumulative[MAX_CHOICES + 1];
} fields[SYMBOLS];

/* Returns the ideal size in bits. */
static double draw_fields(void)
{
    double bits = 0;
    for (int i = 0; i < SYMBOLS; i++) {
        int32_t logits[MAX_CHOICES];
        const int count = fields[i].count = below(4) ? 2 + below(6) : MAX_CHOICES,
                  spread = FIXED_ONE << below(11);
        for (int j = 0; j < count; j++)
            logits[j] = below(spread);
        fixed_frequencies(&fixed_kernels_c, fields[i].cumulative, logits, count);
        const uint32_t *at = fields[i].cumulative + (fields[i].symbol = below(count));
        assert_true(at[1] > at[0] && fields[i].cumulative[count] <= FIXED_FREQUENCY_TOTAL);
        bits += log2((double)fields[i].cumulative[count] / (at[1] - at[0]));
    }
    return bits;
}

static int decode_fields(const uint8_t *bytes, size_t size)
{
    RangeDecoder decoder;
    range_decoder_init(&decoder, bytes, size);
    for (int i = 0; i < SYMBOLS; i++) {
        const int symbol = range_decode(&decoder, fields[i].cumulative, fields[i].count);
        if (decoder.overrun)
            return i;
        assert_int_equal(symbol, fields[i].symbol);
    }
    return SYMBOLS;
}

TEST(range_coding_is_lossless_tight_and_honest_when_cut)
{
    for (int round = 0; round < 50; round++) {
        const double bits = draw_fields();
        uint8_t bytes[3 * SYMBOLS];
        RangeEncoder encoder;
        range_encoder_init(&encoder, bytes, sizeof bytes);
        for (int i = 0; i < SYMBOLS; i++)
            range_encode(&encoder, fields[i].cumulative, fields[i].count, fields[i].symbol);
        const size_t size = range_encoder_finish(&encoder);
        assert_true((double)size <= bits / 8 + 5);
        assert_int_equal(decode_fields(bytes, size), SYMBOLS);
        assert_in_range(decode_fields(bytes, size / 2), SYMBOLS / 4, 3 * SYMBOLS / 4);
    }
}

TEST(frequencies_follow_the_softmax)
{
    const int32_t logits[] = {0, FIXED_ONE, -2 * FIXED_ONE, 5 * FIXED_ONE / 2};
    uint32_t cumulative[5];
    fixed_frequencies(&fixed_kernels_c, cumulative, logits, 4);
    const double total = 1 + exp(1) + exp(-2) + exp(2.5);
    for (int i = 0; i < 4; i++)
        assert_true(fabs((cumulative[i + 1] - cumulative[i]) / 65536.0 -
                         exp((double)logits[i] / FIXED_ONE) / total) < 3e-4);
}

enum { RING_TOTAL = 200000 };

static void *fill_ring(void *ring)
{
    for (size_t next = 0; next < RING_TOTAL; sched_yield()) {
        float piece[37];
        for (size_t i = 0; i < 37; i++)
            piece[i] = (float)(next + i);
        next += ring_write(ring, piece, RING_TOTAL - next < 37 ? RING_TOTAL - next : 37);
    }
    return NULL;
}

TEST(the_ring_keeps_order_between_threads)
{
    Ring *ring = ring_init(test_malloc(ring_bytes(1024)), 1024);
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, fill_ring, ring), 0);
    for (int next = 0; next < RING_TOTAL; sched_yield()) {
        float piece[1500];
        const size_t got = ring_read(ring, piece, 1 + below(1500));
        for (size_t i = 0; i < got; i++)
            assert_true(piece[i] == (float)next++);
    }
    pthread_join(writer, NULL);
    assert_int_equal(ring_count(ring), 0);
    test_free(ring);
}

typedef struct {
    int rate;
    int64_t count;
    double worst;
} Tone;

static double tone_at(int64_t index, int rate)
{
    return 0.3 + 0.5 * sin(2 * M_PI * 440 * (double)index / rate);
}

static int compare_with_tone(void *context, const float *samples, size_t count)
{
    Tone *tone = context;
    for (size_t i = 0; i < count; i++, tone->count++)
        if (tone->count > tone->rate / 50 && tone->count < tone->rate / 12)
            tone->worst = fmax(tone->worst, fabs(samples[i] - tone_at(tone->count, tone->rate)));
    return 0;
}

TEST(resampling_keeps_time_and_length)
{
    static const int rates[] = {8000, 11025, 16000, 22050, 44100, 48000, 192000};
    for (int pair = 0; pair < 14; pair++) {
        const int from = pair % 2 ? rates[pair / 2] : 16000, length = from / 10 + below(100);
        Tone tone = {.rate = pair % 2 ? 16000 : rates[pair / 2]};
        Resampler *resampler = resampler_create(from, tone.rate, 1, compare_with_tone, &tone);
        for (int i = 0; i < length; i++)
            resampler_push(resampler, &(float){(float)tone_at(i, from)}, 1);
        resampler_finish(resampler);
        resampler_destroy(resampler);
        assert_int_equal(tone.count, resampled_length(length, from, tone.rate));
        assert_true(tone.worst < 1e-3);
    }
}

static int compare_channels(void *context, const float *samples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_float_equal(samples[2 * i + 1], 0.25f, 1e-6f);
        compare_with_tone(context, samples + 2 * i, 1);
    }
    return 0;
}

TEST(resampling_keeps_channels_apart)
{
    enum { RATE = 44100, LENGTH = RATE / 10 };
    static float samples[LENGTH][2];
    for (int i = 0; i < LENGTH; i++) {
        samples[i][0] = (float)tone_at(i, RATE);
        samples[i][1] = 0.25f;
    }
    Tone tone = {.rate = 48000};
    Resampler *resampler = resampler_create(RATE, tone.rate, 2, compare_channels, &tone);
    resampler_push(resampler, (const float *)samples, LENGTH);
    resampler_finish(resampler);
    resampler_destroy(resampler);
    assert_int_equal(tone.count, 4800);
    assert_true(tone.worst < 1e-3);
}

TEST(decimating_equals_filtering_and_dropping_samples)
{
    enum { LENGTH = 4000 };
    Biquad sections[] = {biquad_highpass(0.004, 0.7), biquad_lowpass(0.08, 0.5),
                         biquad_lowpass(0.08, 1.3)};
    Decimator decimator = decimator_of(sections);
    float samples[LENGTH], decimated[LENGTH / 2];
    for (int i = 0; i < LENGTH; i++)
        samples[i] = between(-1, 1);
    for (int at = 0, size; at < LENGTH; at += size) {
        size = (int)fmin(2 * below(300), LENGTH - at);
        decimator_run(&decimator, decimated + at / 2, samples + at, size);
    }
    for (int i = 0; i < DECIMATOR_SECTIONS; i++)
        biquad_run(&sections[i], samples, samples, LENGTH);
    for (int i = 0; i < LENGTH; i += 2)
        assert_float_equal(decimated[i / 2], samples[i], 1e-6f);
}

static double power_by_definition(const float *samples, const float *window, int size, int bin)
{
    double real = 0, imaginary = 0;
    for (int i = 0; i < size; i++) {
        real += samples[i] * window[i] * cos(2 * M_PI * bin * i / size);
        imaginary += samples[i] * window[i] * sin(2 * M_PI * bin * i / size);
    }
    return real * real + imaginary * imaginary;
}

static void check_periodogram(CpuLevel level, int size, int bins)
{
    static float samples[4096], window[4096], power[4096];
    for (int i = 0; i < size; i++) {
        samples[i] = between(-1, 1);
        window[i] = between(0, 1) / sqrtf((float)size);
    }
    Kernels kernels;
    kernels_init(&kernels, level);
    Periodogram *periodogram = periodogram_create(&kernels, window, size, bins);
    periodogram_measure(periodogram, power, samples);
    periodogram_destroy(periodogram);
    for (int bin = bins - 1; bin >= 0; bin -= 1 + size / 300)
        assert_true(fabs(power[bin] - power_by_definition(samples, window, size, bin)) < 2e-6);
}

TEST(the_periodogram_follows_its_definition_at_every_size)
{
    for (int size = 16; size <= 4096; size *= 2) {
        check_periodogram(CPU_C, size, size / 2 + 1);
        check_periodogram(cpu_best_level(), size, size / 2 + 1);
        check_periodogram(cpu_best_level(), size, 1 + below(size / 2));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(range_coding_is_lossless_tight_and_honest_when_cut),
        cmocka_unit_test(frequencies_follow_the_softmax),
        cmocka_unit_test(the_ring_keeps_order_between_threads),
        cmocka_unit_test(resampling_keeps_time_and_length),
        cmocka_unit_test(resampling_keeps_channels_apart),
        cmocka_unit_test(decimating_equals_filtering_and_dropping_samples),
        cmocka_unit_test(the_periodogram_follows_its_definition_at_every_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
