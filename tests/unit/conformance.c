/* What tests/conformance/ holds keeps its meaning: streams, their sound, and a call's packets. */
#include <sndfile.h>
#include <sodium.h>
#include <stdio.h>

#include "src/codec/speechcodec.h"
#include "src/formats/coded/npy.h"
#include "src/live/link/wire.h"
#include "tests/unit/unit.h"

enum { MOST_SAMPLES = 1 << 20 };

typedef struct {
    char text[256];
} FileName;

static FileName file_of(const char *name, const char *extension)
{
    FileName path;
    snprintf(path.text, sizeof path.text, SOURCE_FOLDER "/tests/conformance/%s.%s", name,
             extension);
    return path;
}

static ptrdiff_t read_bytes(void *file, void *bytes, size_t size)
{
    return (ptrdiff_t)fread(bytes, 1, size, file);
}

static SpeechcodecSource open_stream(const char *name)
{
    FILE *file = fopen(file_of(name, "spch").text, "rb");
    assert_non_null(file);
    return (SpeechcodecSource){.read = read_bytes, .context = file};
}

static void check_codes(const char *name)
{
    Error error = {0};
    NpyHeader header;
    Input *expected = input_open(file_of(name, "npy").text, &error);
    assert_int_equal(npy_read_header(&header, expected), 0);
    const SpeechcodecSource source = open_stream(name);
    SpeechcodecReader *reader;
    SpeechcodecFrame frame;
    assert_int_equal(speechcodec_reader_create(&reader, NULL, &source), 0);
    int event, frames = 0;
    while ((event = speechcodec_read(reader, &frame)) > 0) {
        for (int i = 0; event == SPEECHCODEC_FRAME && i < header.shape[1]; i++) {
            uint8_t item[8];
            assert_int_equal(input_read(expected, item, header.item_size), header.item_size);
            assert_int_equal(frame.codes[i], npy_integer(&header, item));
        }
        frames += event == SPEECHCODEC_FRAME;
    }
    assert_int_equal(event, 0);
    assert_int_equal(frames, header.shape[0]);
    speechcodec_reader_destroy(reader);
    fclose(source.context);
    input_close(expected);
}

TEST(every_stored_stream_gives_its_codes)
{
    static const char *const names[] = {"full",         "four",    "packed",  "gap",   "empty",
                                        "wide",         "later",   "archive", "cover", "second",
                                        "second-three", "balance", "stereo"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        check_codes(names[i]);
}

static void check_sound(const char *name)
{
    static float expected[MOST_SAMPLES], heard[MOST_SAMPLES];
    SF_INFO format = {0};
    SNDFILE *file = sf_open(file_of(name, "flac").text, SFM_READ, &format);
    const sf_count_t values = sf_read_float(file, expected, MOST_SAMPLES);
    sf_close(file);
    const SpeechcodecSource source = open_stream(name);
    SpeechcodecPlayer *player;
    assert_int_equal(speechcodec_player_create(&player, NULL, &source, 0, 0, SPEECHCODEC_REFERENCE),
                     0);
    assert_int_equal(speechcodec_player_read_float(player, heard, format.frames + 1),
                     format.frames);
    assert_int_equal(speechcodec_player_get(player, SPEECHCODEC_RATE), format.samplerate);
    double signal = 0, noise = 0;
    for (int i = 0; i < values; i++) {
        signal += expected[i] * expected[i];
        noise += (expected[i] - heard[i]) * (expected[i] - heard[i]);
    }
    assert_true(signal > 1e5 * noise);
    speechcodec_player_destroy(player);
    fclose(source.context);
}

TEST(the_reference_decoder_gives_the_stored_audio_to_50_db)
{
    static const char *const names[] = {"full", "four", "packed", "gap"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        check_sound(names[i]);
}

/* Each packet follows a byte for its size. */
static void check_call(const char *name, const uint8_t *key)
{
    SpeechcodecModel *model;
    assert_int_equal(speechcodec_model_open(&model, "builtin-1", 0, NULL, 0), 0);
    FILE *file = fopen(file_of(name, "rtp").text, "rb");
    int frames = 0, hellos = 0;
    for (int size; (size = getc(file)) != EOF;) {
        uint8_t packet[WIRE_MAX_SIZE], again[WIRE_MAX_SIZE];
        Message message;
        assert_int_equal(fread(packet, 1, size, file), size);
        assert_int_equal(wire_read(&message, packet, size, key), WIRE_GOOD);
        assert_true(speechcodec_model_find(model, message.call.model_id, MODEL_ID_SIZE) == model);
        assert_int_equal(wire_write(again, &message, key), size);
        assert_memory_equal(again, packet, size);
        frames += message.call.frame_count;
        hellos += message.call.frame_count == 0;
    }
    assert_true(frames > 20 && hellos > 0);
    fclose(file);
    speechcodec_model_close(model);
}

/* Release 1.0.0 sent these, so each end reads what the other writes. */
TEST(recorded_packets_of_a_call_are_read_and_written_alike)
{
    uint8_t key[KEY_SIZE];
    memset(key, 0x17, sizeof key);
    assert_true(sodium_init() >= 0);
    check_call("call-plain", NULL);
    check_call("call-sealed", key);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_stored_stream_gives_its_codes),
        cmocka_unit_test(the_reference_decoder_gives_the_stored_audio_to_50_db),
        cmocka_unit_test(recorded_packets_of_a_call_are_read_and_written_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
