/* The library's calls for any rate, for packets that describe themselves, and for .spch. */
#include <stdbool.h>

#include "src/codec/speechcodec.h"
#include "tests/unit/unit.h"

enum { RATE = 22050, FRAME = 1764, FRAMES = 12, LENGTH = FRAMES * FRAME - 100, ROOM = FRAMES + 2 };

static SpeechcodecModel *model;
static int16_t voice[LENGTH];
static SpeechcodecFrame coded[ROOM];

static int set_up(void **state)
{
    (void)state;
    for (int i = 0; i < LENGTH; i++)
        voice[i] = (int16_t)((4000 + 3000 * sin(i / 900.0)) * (i % 150 / 150.0 - 0.5) + below(60));
    SpeechcodecPcmEncoder *encoder;
    if (speechcodec_model_open(&model, NULL, 0, NULL, 0) < 0 ||
        speechcodec_pcm_encoder_create(&encoder, model, RATE, 1, 0) < 0)
        return -1;
    int made = speechcodec_pcm_encode_int16(encoder, voice, LENGTH, coded, ROOM);
    made += speechcodec_pcm_encode_finish(encoder, coded + made, ROOM - made);
    speechcodec_pcm_encoder_destroy(encoder);
    return made != FRAMES;
}

static int tear_down(void **state)
{
    (void)state;
    speechcodec_model_close(model);
    return 0;
}

TEST(stereo_floats_in_any_pieces_give_the_same_frames_after_a_reset)
{
    static float stereo[LENGTH][2];
    for (int i = 0; i < LENGTH; i++)
        stereo[i][0] = stereo[i][1] = (float)voice[i] / 32768;
    SpeechcodecPcmEncoder *encoder;
    SpeechcodecFrame frames[2 * ROOM];
    assert_int_equal(speechcodec_pcm_encoder_create(&encoder, model, RATE, 2, 0), 0);
    assert_true(speechcodec_pcm_encode_float(encoder, stereo[500], 5000, frames, ROOM) > 0);
    assert_int_equal(speechcodec_pcm_encoder_reset(encoder), 0);
    int made = 0;
    for (int at = 0, piece; at < LENGTH; at += piece) {
        piece = below(below(2) ? 5000 : 3);
        piece = piece < LENGTH - at ? piece : LENGTH - at;
        const size_t room = speechcodec_pcm_encoder_room(encoder, piece);
        assert_int_equal(speechcodec_pcm_encode_float(encoder, stereo[at], piece, frames, room - 1),
                         SPEECHCODEC_BUFFER_TOO_SMALL);
        assert_int_equal(
            speechcodec_pcm_encode_float(encoder, (float[]){0, 0, 0, NAN}, 2, frames, ROOM),
            SPEECHCODEC_NOT_FINITE);
        made += speechcodec_pcm_encode_float(encoder, stereo[at], piece, frames + made, room);
    }
    made += speechcodec_pcm_encode_finish(encoder, frames + made, ROOM);
    assert_int_equal(made, FRAMES);
    assert_memory_equal(frames, coded, FRAMES * sizeof *frames);
    assert_int_equal(speechcodec_pcm_encode_float(encoder, stereo[0], 1, frames, ROOM),
                     SPEECHCODEC_FINISHED);
    speechcodec_pcm_encoder_destroy(encoder);
    assert_int_equal(speechcodec_pcm_encoder_create(&encoder, model, 3999, 1, 0),
                     SPEECHCODEC_BAD_ARGUMENT);
    assert_int_equal(speechcodec_pcm_encoder_create(&encoder, model, RATE, 9, 0),
                     SPEECHCODEC_BAD_ARGUMENT);
}

static void check_decoding(int rate, unsigned flags)
{
    enum { COUNT = 3 };
    SpeechcodecPcmDecoder *decoder;
    assert_int_equal(speechcodec_pcm_decoder_create(&decoder, model, rate, 2, flags), 0);
    const size_t room = speechcodec_pcm_decoder_room(decoder, COUNT),
                 last = speechcodec_pcm_decoder_room(decoder, 0);
    float *floats = test_calloc(2 * (room + last), sizeof *floats);
    int16_t *integers = test_calloc(2 * (room + last), sizeof *integers);
    assert_int_equal(speechcodec_pcm_decode_float(decoder, coded, COUNT, floats, room - 1),
                     SPEECHCODEC_BUFFER_TOO_SMALL);
    int count = speechcodec_pcm_decode_float(decoder, coded, COUNT, floats, room);
    count += speechcodec_pcm_decode_finish_float(decoder, floats + 2 * count, last);
    assert_int_equal(count, (COUNT * 8 * rate + 99) / 100);

    speechcodec_pcm_decoder_reset(decoder);
    speechcodec_pcm_decoder_set_length(decoder, count - 7);
    int again = 0, peak = 0;
    for (int i = 0; i < COUNT; i++)
        again += speechcodec_pcm_decode_int16(decoder, coded + i, 1, integers + 2 * again, room);
    again += speechcodec_pcm_decode_finish_int16(decoder, integers + 2 * again, last);
    assert_int_equal(again, count - 7);
    for (int i = 0; i < 2 * again; i++) {
        assert_int_equal(integers[i], lrintf(floats[i / 2 * 2] * 32768));
        peak = integers[i] > peak ? integers[i] : peak;
    }
    assert_true(peak > 300);
    test_free(floats);
    test_free(integers);
    speechcodec_pcm_decoder_destroy(decoder);
}

TEST(decoding_gives_whole_frames_at_any_rate_in_either_type)
{
    static const int rates[] = {4000, 16000, 44101, 384000};
    for (int i = 0; i < 8; i++)
        check_decoding(rates[i / 2], i % 2 ? SPEECHCODEC_REFERENCE : 0);
}

static SpeechcodecFrame random_frame(int codebooks)
{
    SpeechcodecFrame frame = {.codebooks = codebooks, .activity = -1};
    for (int i = 0; i < codebooks; i++)
        frame.codes[i] = (uint16_t)below(1024);
    return frame;
}

TEST(a_packet_states_its_frames_and_codebooks)
{
    SpeechcodecFrame sent[16], received[16];
    uint8_t packet[SPEECHCODEC_MAX_PACKET_SIZE];
    for (int first = 0; first < 256; first++) {
        const int count = first / 16 + 1, codebooks = first % 16 + 1;
        for (int i = 0; i < count; i++)
            sent[i] = random_frame(codebooks);
        const int size = speechcodec_packet_write(packet, sizeof packet, sent, count);
        assert_int_equal(size, 1 + (count * codebooks * 10 + 7) / 8);
        assert_int_equal(packet[0], first);
        assert_int_equal(speechcodec_packet_size(packet[0]), size);
        assert_int_equal(speechcodec_packet_read(received, count, packet, size), count);
        assert_memory_equal(received, sent, count * sizeof *sent);
        assert_int_equal(speechcodec_packet_read(received, count, packet, size - 1),
                         SPEECHCODEC_BAD_STREAM);
        assert_int_equal(speechcodec_packet_read(received, count - 1, packet, size),
                         SPEECHCODEC_BUFFER_TOO_SMALL);
        assert_int_equal(speechcodec_packet_write(packet, size - 1, sent, count),
                         SPEECHCODEC_BUFFER_TOO_SMALL);
    }
    sent[1].codebooks = 4;
    assert_int_equal(speechcodec_packet_write(packet, sizeof packet, sent, 2),
                     SPEECHCODEC_BAD_ARGUMENT);
}

typedef struct {
    uint8_t bytes[8192];
    size_t size, position;
    size_t fails_at; /* 0 for never */
    int warnings;
} File;

static int write_file(void *context, const void *bytes, size_t size)
{
    File *file = context;
    if (file->fails_at && file->size + size > file->fails_at)
        return -1;
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
    return 0;
}

/* A few bytes at a time, as a socket might. */
static ptrdiff_t read_file(void *context, void *bytes, size_t size)
{
    File *file = context;
    const size_t left = file->size - file->position, most = 1 + below(size < 40 ? (int)size : 40);
    size = left < most ? left : most;
    memcpy(bytes, file->bytes + file->position, size);
    file->position += size;
    return file->fails_at && file->position > file->fails_at ? -1 : (ptrdiff_t)size;
}

static int seek_file(void *context, int64_t offset)
{
    ((File *)context)->position = offset;
    return 0;
}

static void count_warning(void *context, const char *message)
{
    ((File *)context)->warnings += message[0] != '\0';
}

/* Two joined streams. The first ends half way through its last frame, and has lost frames. */
enum { FIRST = 120, SECOND = 60, LOST_FROM = 70, LOST_TO = 73 };
#define JOIN_SECONDS ((FIRST - 0.5) * 0.08)

static void write_streams(File *file, SpeechcodecFrame *frames)
{
    SpeechcodecWriter *writer;
    for (int i = 0; i < FIRST + SECOND; i++)
        frames[i] = random_frame(i >= LOST_FROM && i < LOST_TO ? 0 : i < FIRST ? 5 : 4);
    assert_int_equal(speechcodec_writer_create(&writer, model, write_file, file), 0);
    assert_int_equal(speechcodec_write(writer, frames, 1), SPEECHCODEC_BAD_ARGUMENT);
    assert_int_equal(speechcodec_writer_begin(writer, &(SpeechcodecStream){0, RATE, 2, 5, 0}), 0);
    assert_int_equal(speechcodec_write(writer, frames + FIRST, 1), SPEECHCODEC_BAD_ARGUMENT);
    assert_int_equal(speechcodec_write(writer, frames, FIRST), 0);
    assert_int_equal(speechcodec_writer_end(writer, FIRST * FRAME + 1), SPEECHCODEC_BAD_ARGUMENT);
    assert_int_equal(speechcodec_writer_end(writer, FIRST * FRAME - FRAME / 2), 0);
    assert_int_equal(speechcodec_writer_begin(writer, &(SpeechcodecStream){1, 8000, 1, 4, 0}),
                     SPEECHCODEC_BAD_ARGUMENT);
    assert_int_equal(speechcodec_writer_begin(writer, &(SpeechcodecStream){2, 8000, 1, 4, 0}), 0);
    assert_int_equal(speechcodec_write(writer, frames + FIRST, SECOND), 0);
    assert_int_equal(speechcodec_writer_end(writer, -1), 0);
    speechcodec_writer_destroy(writer);
}

static void expect_stream(SpeechcodecReader *reader, const SpeechcodecFrame *frames, int count,
                          int64_t length)
{
    SpeechcodecFrame frame;
    assert_int_equal(speechcodec_read(reader, &frame), SPEECHCODEC_BEGIN);
    for (int i = 0; i < count; i++) {
        assert_int_equal(speechcodec_read(reader, &frame), SPEECHCODEC_FRAME);
        assert_memory_equal(&frame, &frames[i], sizeof frame);
    }
    assert_int_equal(speechcodec_reader_stream(reader)->length, length);
    assert_int_equal(speechcodec_read(reader, &frame), SPEECHCODEC_END);
}

TEST(a_seek_finds_its_frame_across_gaps_and_joins)
{
    static File file;
    static SpeechcodecFrame frames[FIRST + SECOND];
    write_streams(&file, frames);
    SpeechcodecReader *reader;
    const SpeechcodecSource source = {read_file, seek_file, count_warning, &file, 0};
    assert_int_equal(speechcodec_reader_create(&reader, model, &source), 0);
    expect_stream(reader, frames, FIRST, FIRST * FRAME - FRAME / 2);
    expect_stream(reader, frames + FIRST, SECOND, SECOND * 640);
    assert_int_equal(speechcodec_read(reader, &(SpeechcodecFrame){0}), 0);
    assert_int_equal(file.warnings, 1);

    static const int targets[] = {119, 0, 50, 49, 71, 73, 179, 121, 170};
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
        const int at = targets[i], left = (at < FIRST ? FIRST : FIRST + SECOND) - at;
        const double start = at < FIRST ? at * 0.08 : JOIN_SECONDS + (at - FIRST) * 0.08;
        assert_true(fabs(speechcodec_reader_seek(reader, start + i % 2 * 0.03) - start) < 1e-9);
        expect_stream(reader, frames + at, left,
                      at < FIRST ? left * FRAME - FRAME / 2 : left * 640);
    }
    assert_true(fabs(speechcodec_reader_seek(reader, INFINITY) - JOIN_SECONDS - SECOND * 0.08) <
                1e-9);
    assert_int_equal(speechcodec_read(reader, &(SpeechcodecFrame){0}), 0);
    assert_true(speechcodec_reader_seek(reader, NAN) == SPEECHCODEC_BAD_ARGUMENT);
    speechcodec_reader_destroy(reader);
}

TEST(a_pipe_seeks_only_forwards_and_its_failure_is_no_end)
{
    static File file;
    static SpeechcodecFrame frames[FIRST + SECOND];
    write_streams(&file, frames);
    file.fails_at = file.size - 10;
    SpeechcodecReader *reader;
    const SpeechcodecSource source = {.read = read_file, .context = &file};
    assert_int_equal(speechcodec_reader_create(&reader, model, &source), 0);
    assert_true(speechcodec_reader_seek(reader, 8) == 8);
    assert_true(speechcodec_reader_seek(reader, 1) == SPEECHCODEC_NOT_SEEKABLE);
    expect_stream(reader, frames + 100, 20, 20 * FRAME - FRAME / 2);
    int event;
    while ((event = speechcodec_read(reader, &(SpeechcodecFrame){0})) > 0)
        continue;
    assert_int_equal(event, SPEECHCODEC_IO_ERROR);
    speechcodec_reader_destroy(reader);

    SpeechcodecWriter *writer;
    file = (File){.fails_at = 100};
    assert_int_equal(speechcodec_writer_create(&writer, model, write_file, &file), 0);
    assert_int_equal(speechcodec_writer_begin(writer, &(SpeechcodecStream){0, RATE, 1, 4, 0}), 0);
    assert_int_equal(speechcodec_write(writer, frames, FIRST), SPEECHCODEC_IO_ERROR);
    file.fails_at = 0;
    assert_int_equal(speechcodec_writer_end(writer, -1), SPEECHCODEC_IO_ERROR);
    speechcodec_writer_destroy(writer);
}

enum { PLAYED_RATE = 8000, PLAYED = (FIRST + SECOND) * 640 - 320 };

static SpeechcodecPlayer *open_player(File *file, int rate, unsigned flags)
{
    SpeechcodecPlayer *player;
    const SpeechcodecSource source = {read_file, seek_file, count_warning, file, 0};
    file->position = 0;
    assert_int_equal(speechcodec_player_create(&player, NULL, &source, rate, 1, flags), 0);
    return player;
}

TEST(a_player_gives_the_exact_length_in_any_pieces)
{
    static File file;
    static SpeechcodecFrame frames[FIRST + SECOND];
    static float whole[PLAYED + 1];
    static int16_t pieces[PLAYED + 1000];
    write_streams(&file, frames);
    SpeechcodecPlayer *player = open_player(&file, PLAYED_RATE, 0);
    assert_int_equal(speechcodec_player_read_float(player, whole, PLAYED + 1), PLAYED);
    assert_int_equal(speechcodec_player_read_float(player, whole, 1), 0);
    assert_int_equal(file.warnings, 1);
    speechcodec_player_destroy(player);

    player = open_player(&file, PLAYED_RATE, SPEECHCODEC_BATCH);
    int count = 0;
    for (int got; (got = speechcodec_player_read_int16(player, pieces + count, 1 + below(999)));)
        count += got;
    assert_int_equal(count, PLAYED);
    for (int i = 0; i < PLAYED; i++)
        assert_true(fabsf(pieces[i] - fmaxf(-32768, fminf(whole[i] * 32768, 32767))) <= 0.5f);
    speechcodec_player_destroy(player);
}

TEST(a_player_seeks_to_the_sample_across_joins)
{
    static File file;
    static SpeechcodecFrame frames[FIRST + SECOND];
    static float rest[PLAYED];
    write_streams(&file, frames);
    SpeechcodecPlayer *player = open_player(&file, PLAYED_RATE, 0);
    static const double targets[] = {13.5, 9.555, 0.25, 9.6, 5.7, 14.355};
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
        assert_true(speechcodec_player_seek(player, targets[i]) == targets[i]);
        const int left = speechcodec_player_read_float(player, rest, PLAYED);
        assert_in_range(left + lround(targets[i] * PLAYED_RATE), PLAYED - 1, PLAYED + 1);
    }
    for (int i = 0; i < 2; i++)
        assert_true(fabs(speechcodec_player_seek(player, i ? INFINITY : 14.5) * PLAYED_RATE -
                         PLAYED) < 1e-6);
    assert_int_equal(speechcodec_player_read_float(player, rest, 1), 0);
    speechcodec_player_destroy(player);

    player = open_player(&file, 0, 0);
    assert_true(speechcodec_player_seek(player, 0) == 0);
    assert_int_equal(speechcodec_player_get(player, SPEECHCODEC_RATE), RATE);
    speechcodec_player_destroy(player);
}

TEST(a_fed_player_must_be_read_between_calls)
{
    static float heard[2 * FRAME];
    const SpeechcodecStream stream = {.rate = RATE, .channels = 1, .length = -1};
    SpeechcodecPlayer *player;
    assert_int_equal(speechcodec_player_create(&player, NULL, &(SpeechcodecSource){0}, 0, 0, 0), 0);
    assert_int_equal(speechcodec_player_feed(player, coded, NULL, -1), SPEECHCODEC_FINISHED);
    assert_int_equal(speechcodec_player_begin(player, model, &stream, 100), 0);
    assert_int_equal(speechcodec_player_feed(player, coded, NULL, FRAME - 50), 0);
    assert_int_equal(speechcodec_player_end(player, FRAME - 50), SPEECHCODEC_BUFFER_TOO_SMALL);
    const int count = speechcodec_player_read_float(player, heard, FRAME);
    assert_int_equal(speechcodec_player_end(player, FRAME - 50), 0);
    assert_int_equal(count + speechcodec_player_read_float(player, heard, FRAME), FRAME - 150);
    speechcodec_player_destroy(player);
}

TEST(null_is_a_lost_frame_in_every_decoding_call)
{
    static float heard[2][4 * FRAME];
    SpeechcodecFrame lost;
    assert_int_equal(speechcodec_packet_read(&lost, 1, NULL, 0), 1);
    assert_int_equal(lost.codebooks, 0);
    for (int i = 0; i < 2; i++) {
        SpeechcodecPcmDecoder *decoder;
        assert_int_equal(speechcodec_pcm_decoder_create(&decoder, model, RATE, 1, 0), 0);
        assert_true(
            speechcodec_pcm_decode_float(decoder, coded + 1, 2, heard[i], (size_t)4 * FRAME) > 0);
        assert_int_equal(
            speechcodec_pcm_decode_float(decoder, i ? NULL : &lost, 1, heard[i], (size_t)4 * FRAME),
            FRAME);
        speechcodec_pcm_decoder_destroy(decoder);
    }
    assert_memory_equal(heard[0], heard[1], sizeof heard[0]);
}

/* Every fourth packet is lost, and the others come twice. */
TEST(a_receiver_makes_up_for_loss_from_the_senders_repeats)
{
    SpeechcodecSender *sender;
    SpeechcodecReceiver *receiver;
    assert_int_equal(speechcodec_sender_create(&sender, model, 7), 0);
    assert_int_equal(speechcodec_receiver_create(&receiver, model, RATE, 0), 0);
    int played = 0;
    for (int i = 0; i < 100; i++) {
        uint8_t packet[SPEECHCODEC_MAX_CALL_PACKET];
        float samples[FRAME];
        const int size = speechcodec_send(sender, &(SpeechcodecSending){8, 2, 0, true},
                                          &coded[i % 4], 0.01f, 0.08 * i, packet);
        for (int copy = 0; copy < 2; copy++)
            assert_true(speechcodec_receive(receiver, i % 4 == 3 ? NULL : packet, size, 0.08 * i) >=
                        0);
        assert_int_equal(speechcodec_receive(receiver, packet, size - 1, 0.08 * i),
                         SPEECHCODEC_BAD_STREAM);
        for (int count;
             (count = speechcodec_receiver_play(receiver, samples, 0.08 * i + 0.02)) > 0;)
            played += count;
    }
    assert_in_range(played, 98 * FRAME, 100 * FRAME);
    assert_in_range(speechcodec_receiver_state(receiver).concealed, 1, 5);
    speechcodec_sender_destroy(sender);
    speechcodec_receiver_destroy(receiver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stereo_floats_in_any_pieces_give_the_same_frames_after_a_reset),
        cmocka_unit_test(decoding_gives_whole_frames_at_any_rate_in_either_type),
        cmocka_unit_test(a_packet_states_its_frames_and_codebooks),
        cmocka_unit_test(a_seek_finds_its_frame_across_gaps_and_joins),
        cmocka_unit_test(a_pipe_seeks_only_forwards_and_its_failure_is_no_end),
        cmocka_unit_test(a_player_gives_the_exact_length_in_any_pieces),
        cmocka_unit_test(a_player_seeks_to_the_sample_across_joins),
        cmocka_unit_test(a_fed_player_must_be_read_between_calls),
        cmocka_unit_test(null_is_a_lost_frame_in_every_decoding_call),
        cmocka_unit_test(a_receiver_makes_up_for_loss_from_the_senders_repeats),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
