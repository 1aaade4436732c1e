/* libspeechcodec, through its public header alone. */
#include <pthread.h>

#include <stdbool.h>

#include "src/codec/speechcodec.h"
#include "tests/unit/unit.h"

enum { FRAME = 1280, FRAMES = 20, LENGTH = FRAMES * FRAME - 100, CODES = 16 };

static SpeechcodecModel *model;
static float voice[LENGTH];
static uint16_t codes[FRAMES][CODES];

static int encode(uint16_t (*result)[CODES], const float *samples, int longest_piece)
{
    SpeechcodecEncoder *encoder;
    assert_int_equal(speechcodec_encoder_create(&encoder, model, 0), 0);
    int frames = 0;
    for (int at = 0, piece; at < LENGTH; at += piece) {
        piece = longest_piece ? below(longest_piece + 1) : FRAME;
        piece = piece < LENGTH - at ? piece : LENGTH - at;
        frames += speechcodec_encode(encoder, samples + at, piece, result[frames], CODES);
    }
    for (uint16_t last[CODES]; speechcodec_encode_finish(encoder, last, CODES) == 1;)
        memcpy(result[frames++], last, sizeof last);
    speechcodec_encoder_destroy(encoder);
    return frames;
}

static int set_up(void **state)
{
    (void)state;
    for (int i = 0; i < LENGTH; i++) {
        const double turns = 0.008 * i + 3 * sin(i / 900.0);
        voice[i] = (float)((0.15 + 0.1 * sin(i / 700.0)) * (turns - floor(turns) - 0.5)) +
                   between(-0.002, 0.002);
    }
    return speechcodec_model_open(&model, NULL, 0, NULL, 0) < 0 ||
           encode(codes, voice, 0) != FRAMES;
}

static int tear_down(void **state)
{
    (void)state;
    speechcodec_model_close(model);
    return 0;
}

static double power_of(const float *samples, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += (double)samples[i] * samples[i];
    return sum / count;
}

TEST(any_cutting_gives_the_same_codes)
{
    for (int longest = 1; longest <= FRAME; longest = 6 * longest - 1) {
        uint16_t again[FRAMES][CODES];
        assert_int_equal(encode(again, voice, longest), FRAMES);
        assert_memory_equal(again, codes, sizeof codes);
    }
}

TEST(decoding_gives_whole_frames_at_the_same_power)
{
    static float heard[FRAMES * FRAME];
    SpeechcodecDecoder *decoder;
    assert_int_equal(speechcodec_decoder_create(&decoder, model, 0), 0);
    int count = 0;
    for (int i = 0; i < FRAMES; i++)
        count += speechcodec_decode(decoder, codes[i], CODES, heard + count);
    assert_int_equal(FRAMES * FRAME - count,
                     speechcodec_model_get(model, SPEECHCODEC_DECODER_HOLDBACK));
    assert_int_equal(count + speechcodec_decode_finish(decoder, heard + count), FRAMES * FRAME);
    assert_int_equal(speechcodec_decode(decoder, codes[0], CODES, heard), SPEECHCODEC_FINISHED);
    speechcodec_decoder_destroy(decoder);
    assert_true(fabs(10 * log10(power_of(heard, LENGTH) / power_of(voice, LENGTH))) < 3);
}

enum { LONG_FRAMES = 125 }; /* more than a batched stream holds back */

typedef struct {
    uint16_t codes[LONG_FRAMES + 1][CODES];
    float activity[LONG_FRAMES], samples[(LONG_FRAMES + 1) * FRAME];
} RoundTrip;

static void encode_repeats(RoundTrip *trip, const SpeechcodecModel *with, unsigned flags)
{
    SpeechcodecEncoder *encoder;
    assert_int_equal(speechcodec_encoder_create(&encoder, with, flags | SPEECHCODEC_DETECT_SPEECH),
                     0);
    int frames = 0;
    for (int i = 0; i < LONG_FRAMES; i++)
        if (speechcodec_encode(encoder, voice + i % (FRAMES - 1) * FRAME, FRAME,
                               trip->codes[frames], CODES))
            trip->activity[frames++] = speechcodec_encoder_activity(encoder);
    while (speechcodec_encode_finish(encoder, trip->codes[frames], CODES))
        trip->activity[frames++] = speechcodec_encoder_activity(encoder);
    assert_int_equal(frames, LONG_FRAMES);
    speechcodec_encoder_destroy(encoder);
}

static void round_trip(RoundTrip *trip, int threads, unsigned flags)
{
    SpeechcodecModel *with;
    SpeechcodecDecoder *decoder;
    assert_int_equal(speechcodec_model_open(&with, NULL, SPEECHCODEC_THREADS(threads), NULL, 0), 0);
    encode_repeats(trip, with, flags);
    assert_int_equal(speechcodec_decoder_create(&decoder, with, flags), 0);
    int count = 0;
    for (int i = 0; i < LONG_FRAMES; i++)
        count += speechcodec_decode(decoder, i % 11 == 5 ? NULL : trip->codes[i], CODES,
                                    trip->samples + count);
    for (int more; (more = speechcodec_decode_finish(decoder, trip->samples + count)) > 0;)
        count += more;
    assert_int_equal(count, LONG_FRAMES * FRAME);
    speechcodec_decoder_destroy(decoder);
    speechcodec_model_close(with);
}

TEST(batches_and_threads_change_no_bit)
{
    static RoundTrip one_by_one, batched;
    round_trip(&one_by_one, 1, 0);
    for (int threads = 1; threads <= 2; threads++) {
        memset(&batched, 0, sizeof batched);
        round_trip(&batched, threads, SPEECHCODEC_BATCH);
        assert_memory_equal(&batched, &one_by_one, sizeof batched);
    }
}

TEST(a_long_loss_fades_to_silence)
{
    for (unsigned flags = 0; flags <= SPEECHCODEC_CONCEAL_REPEAT;
         flags += SPEECHCODEC_CONCEAL_REPEAT) {
        SpeechcodecDecoder *decoder;
        assert_int_equal(speechcodec_decoder_create(&decoder, model, flags), 0);
        for (int i = 0; i < FRAMES; i++) {
            float heard[FRAME];
            const int count =
                speechcodec_decode(decoder, i >= 1 && i < 8 ? codes[i] : NULL, CODES, heard);
            const double power = power_of(heard, count);
            assert_true(i == 0 || i > 16 ? power == 0 : i > 8 || power > 1e-5);
        }
        speechcodec_decoder_destroy(decoder);
    }
}

TEST(random_codes_decode_to_bounded_audio)
{
    SpeechcodecDecoder *decoder;
    assert_int_equal(speechcodec_decoder_create(&decoder, model, 0), 0);
    for (int i = 0; i < 100; i++) {
        uint16_t frame[CODES];
        float heard[FRAME];
        for (int j = 0; j < CODES; j++)
            frame[j] = below(1024);
        const int count =
            speechcodec_decode(decoder, below(4) ? frame : NULL, 4 + below(13), heard);
        assert_true(count > 0 && power_of(heard, count) < 100);
    }
    speechcodec_decoder_destroy(decoder);
}

static void check_block_crosses(const SpeechcodecModel *other, const uint16_t *given, int codebooks)
{
    SpeechcodecCompressor *ours, *theirs;
    assert_int_equal(speechcodec_compressor_create(&ours, model) |
                         speechcodec_compressor_create(&theirs, other),
                     0);
    uint8_t block[FRAMES * 200];
    uint16_t back[FRAMES * CODES];
    const int size = speechcodec_compress(ours, block, sizeof block, given, FRAMES, codebooks);
    assert_int_equal(speechcodec_decompress(theirs, back, FRAMES, codebooks, block, size), FRAMES);
    assert_memory_equal(back, given, sizeof *back * FRAMES * codebooks);
    const int saved = speechcodec_decompress(theirs, back, FRAMES, codebooks, block, size / 2);
    assert_in_range(saved, 1, FRAMES - 1);
    assert_memory_equal(back, given, sizeof *back * saved * codebooks);
    assert_int_equal(speechcodec_compress(ours, block, size - 1, given, FRAMES, codebooks),
                     SPEECHCODEC_BUFFER_TOO_SMALL);
    speechcodec_compressor_destroy(ours);
    speechcodec_compressor_destroy(theirs);
}

TEST(blocks_cross_between_kernels_and_precisions)
{
    uint16_t noise[FRAMES * CODES];
    for (int i = 0; i < FRAMES * CODES; i++)
        noise[i] = below(1024);
    SpeechcodecModel *plain;
    assert_int_equal(speechcodec_model_open(&plain, "builtin",
                                            SPEECHCODEC_CPU_C | SPEECHCODEC_PRECISION_F32, NULL, 0),
                     0);
    check_block_crosses(plain, (const uint16_t *)codes, CODES);
    check_block_crosses(plain, noise, 7);
    speechcodec_model_close(plain);
}

TEST(packets_are_ten_bits_a_code_high_bit_first)
{
    const uint16_t given[] = {1023, 0, 0x2AA, 1, 0x201};
    const uint8_t expected[] = {0xFF, 0xC0, 0x0A, 0xA8, 0x01, 0x80, 0x40};
    uint8_t packet[SPEECHCODEC_PACKET_SIZE(5)];
    uint16_t back[5];
    assert_int_equal(speechcodec_pack(packet, given, 5), sizeof expected);
    assert_memory_equal(packet, expected, sizeof expected);
    assert_int_equal(speechcodec_unpack(back, packet, 5), sizeof expected);
    assert_memory_equal(back, given, sizeof given);
}

TEST(wrong_calls_are_refused_and_do_no_harm)
{
    SpeechcodecEncoder *encoder;
    SpeechcodecDecoder *decoder;
    assert_int_equal(speechcodec_encoder_create(&encoder, model, 0) |
                         speechcodec_decoder_create(&decoder, model, 0),
                     0);
    uint16_t frame[CODES] = {1024};
    float heard[FRAME];
    assert_int_equal(speechcodec_decode(decoder, frame, CODES, heard), SPEECHCODEC_BAD_ARGUMENT);
    assert_int_equal(speechcodec_decode(decoder, codes[0], 3, heard), SPEECHCODEC_BAD_ARGUMENT);
    assert_int_equal(speechcodec_encode(encoder, voice, FRAME + 1, frame, CODES),
                     SPEECHCODEC_BAD_ARGUMENT);
    assert_int_equal(speechcodec_encode(encoder, (float[]){0.5f, NAN}, 2, frame, CODES),
                     SPEECHCODEC_NOT_FINITE);
    assert_int_equal(speechcodec_encode(encoder, voice, FRAME, frame, CODES), 0);
    assert_int_equal(speechcodec_encode(encoder, voice + FRAME, FRAME, frame, CODES), 1);
    assert_memory_equal(frame, codes[0], sizeof frame);
    speechcodec_encoder_destroy(encoder);
    speechcodec_decoder_destroy(decoder);

    SpeechcodecModel *none;
    char message[100];
    assert_int_equal(speechcodec_model_open(&none, "no-such-model", 0, message, sizeof message),
                     SPEECHCODEC_BAD_MODEL);
    assert_null(none);
    assert_non_null(strstr(message, "No such file"));
}

static SpeechcodecModel *open_with(unsigned flags)
{
    SpeechcodecModel *opened;
    assert_int_equal(speechcodec_model_open(&opened, NULL, flags, NULL, 0), 0);
    return opened;
}

static int try_decoder(const SpeechcodecModel *with, unsigned flags)
{
    SpeechcodecDecoder *decoder = NULL;
    const int result = speechcodec_decoder_create(&decoder, with, flags);
    speechcodec_decoder_destroy(decoder);
    return result;
}

TEST(a_flag_for_another_call_is_refused)
{
    static const unsigned of_models[] = {SPEECHCODEC_CPU_C, SPEECHCODEC_CPU_AVX2,
                                         SPEECHCODEC_PRECISION_F32, SPEECHCODEC_THREADS(1)},
                          of_encoders[] = {SPEECHCODEC_DETECT_SPEECH, SPEECHCODEC_MIX},
                          of_decoders[] = {SPEECHCODEC_CONCEAL_REPEAT, SPEECHCODEC_NATURAL,
                                           SPEECHCODEC_FULL_BAND, SPEECHCODEC_REFERENCE};
    SpeechcodecModel *opened;
    SpeechcodecEncoder *encoder;
    for (int i = 0; i < 4; i++) {
        const int results[] = {speechcodec_model_open(&opened, NULL, of_encoders[i % 2], NULL, 0),
                               speechcodec_model_open(&opened, NULL, of_decoders[i], NULL, 0),
                               speechcodec_model_open(&opened, NULL, SPEECHCODEC_BATCH, NULL, 0),
                               speechcodec_encoder_create(&encoder, model, of_models[i]),
                               speechcodec_encoder_create(&encoder, model, of_decoders[i]),
                               try_decoder(model, of_models[i]),
                               try_decoder(model, of_encoders[i % 2])};
        for (size_t j = 0; j < sizeof results / sizeof *results; j++)
            assert_int_equal(results[j], SPEECHCODEC_BAD_ARGUMENT);
    }
}

TEST(any_part_loads_when_it_is_asked_for)
{
    SpeechcodecModel *fresh = open_with(SPEECHCODEC_NO_DECODER | SPEECHCODEC_NO_REFERENCE);
    assert_int_equal(try_decoder(fresh, SPEECHCODEC_FULL_BAND), 0);
    assert_int_equal(try_decoder(fresh, SPEECHCODEC_REFERENCE), 0);
    assert_int_equal(try_decoder(fresh, SPEECHCODEC_REFERENCE | SPEECHCODEC_FULL_BAND),
                     SPEECHCODEC_BAD_ARGUMENT);
    speechcodec_model_close(fresh);
}

typedef struct {
    const SpeechcodecModel *model;
    unsigned encoder_flags, decoder_flags;
    float heard[FRAME];
} ShortTrip;

static void *run_short_trip(void *context)
{
    ShortTrip *trip = context;
    SpeechcodecEncoder *encoder;
    SpeechcodecDecoder *decoder;
    uint16_t frame[CODES];
    speechcodec_encoder_create(&encoder, trip->model, trip->encoder_flags);
    speechcodec_decoder_create(&decoder, trip->model, trip->decoder_flags);
    for (int i = 0; i < 4; i++)
        if (speechcodec_encode(encoder, voice + i * FRAME, FRAME, frame, CODES) == 1)
            speechcodec_decode(decoder, frame, CODES, trip->heard);
    speechcodec_encoder_destroy(encoder);
    speechcodec_decoder_destroy(decoder);
    return NULL;
}

TEST(threads_load_the_parts_of_one_model_at_once)
{
    enum { THREADS = 8 };
    static ShortTrip trips[THREADS];
    pthread_t threads[THREADS];
    SpeechcodecModel *fresh = open_with(0);
    for (int i = 0; i < THREADS; i++) {
        trips[i] = (ShortTrip){
            fresh, i & 1 ? SPEECHCODEC_DENOISE : 0, i & 2 ? SPEECHCODEC_REFERENCE : 0, {0}};
        assert_int_equal(pthread_create(&threads[i], NULL, run_short_trip, &trips[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        ShortTrip alone = {model, trips[i].encoder_flags, trips[i].decoder_flags, {0}};
        run_short_trip(&alone);
        assert_true(power_of(alone.heard, FRAME) > 0);
        assert_memory_equal(alone.heard, trips[i].heard, sizeof alone.heard);
    }
    speechcodec_model_close(fresh);
}

TEST(no_flags_mean_the_natural_decoder_and_a_model_may_make_all_its_encoders_denoise)
{
    SpeechcodecModel *denoising = open_with(SPEECHCODEC_DENOISE);
    ShortTrip named = {model, SPEECHCODEC_DENOISE, SPEECHCODEC_NATURAL, {0}},
              implied = {.model = denoising}, plain = {.model = model};
    run_short_trip(&named);
    run_short_trip(&implied);
    run_short_trip(&plain);
    assert_memory_equal(named.heard, implied.heard, sizeof named.heard);
    assert_memory_not_equal(named.heard, plain.heard, sizeof named.heard);
    speechcodec_model_close(denoising);
}

static void check_natural_stream(const SpeechcodecModel *natural, unsigned flags, int factor)
{
    static float heard[3 * FRAMES * FRAME];
    SpeechcodecDecoder *decoder;
    assert_int_equal(speechcodec_decoder_create(&decoder, natural, flags), 0);
    const int holdback = speechcodec_decoder_get(decoder, SPEECHCODEC_DECODER_HOLDBACK);
    assert_int_equal(holdback, factor * speechcodec_model_get(model, SPEECHCODEC_DECODER_HOLDBACK));
    assert_int_equal(speechcodec_decoder_get(decoder, SPEECHCODEC_RATE), factor * 16000);
    assert_int_equal(speechcodec_decoder_get(decoder, SPEECHCODEC_FRAME_SAMPLES), factor * FRAME);
    assert_int_equal(speechcodec_decoder_set_bandwidth(decoder, -1), SPEECHCODEC_BAD_ARGUMENT);
    int count = 0;
    for (int i = 0; i < FRAMES; i++) {
        assert_int_equal(speechcodec_decoder_set_bandwidth(decoder, 1500 * i), 0);
        count += speechcodec_decode(decoder, i == 9 ? NULL : codes[i], CODES, heard + count);
        assert_int_equal(count, (i + 1) * factor * FRAME - holdback);
    }
    assert_int_equal(speechcodec_decode_finish(decoder, heard + count), holdback);
    speechcodec_decoder_destroy(decoder);
    assert_true(fabs(10 * log10(power_of(heard, factor * LENGTH) / power_of(voice, LENGTH))) < 3);
}

TEST(natural_sound_adds_no_delay_and_keeps_the_power)
{
    check_natural_stream(model, 0, 1);
    check_natural_stream(model, SPEECHCODEC_FULL_BAND, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_cutting_gives_the_same_codes),
        cmocka_unit_test(batches_and_threads_change_no_bit),
        cmocka_unit_test(decoding_gives_whole_frames_at_the_same_power),
        cmocka_unit_test(a_long_loss_fades_to_silence),
        cmocka_unit_test(random_codes_decode_to_bounded_audio),
        cmocka_unit_test(blocks_cross_between_kernels_and_precisions),
        cmocka_unit_test(packets_are_ten_bits_a_code_high_bit_first),
        cmocka_unit_test(wrong_calls_are_refused_and_do_no_harm),
        cmocka_unit_test(a_flag_for_another_call_is_refused),
        cmocka_unit_test(any_part_loads_when_it_is_asked_for),
        cmocka_unit_test(threads_load_the_parts_of_one_model_at_once),
        cmocka_unit_test(
            no_flags_mean_the_natural_decoder_and_a_model_may_make_all_its_encoders_denoise),
        cmocka_unit_test(natural_sound_adds_no_delay_and_keeps_the_power),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
