/*
 * Converts between mono 16-bit samples at any rate and a .spch stream.
 *
 *   cc spch.c $(pkg-config --cflags --libs speechcodec) -o spch
 *   sox in.wav -t s16 -r 44100 -c 1 - | ./spch encode 44100 > talk.spch
 *   ./spch decode 48000 < talk.spch | play -t s16 -r 48000 -c 1 -
 */
#include <speechcodec.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

/* Enough for any rate: see speechcodec_pcm_encoder_room(). */
enum { PIECE = 4096, FRAME_ROOM = 16 };

static void say(void *context, const char *message)
{
    (void)context;
    fprintf(stderr, "spch: %s\n", message);
}

static int check(int result)
{
    if (result < 0) {
        say(NULL, speechcodec_strerror(result));
        exit(EXIT_FAILURE);
    }
    return result;
}

static int write_bytes(void *file, const void *bytes, size_t size)
{
    return fwrite(bytes, 1, size, file) == size ? 0 : SPEECHCODEC_IO_ERROR;
}

static ptrdiff_t read_bytes(void *file, void *bytes, size_t size)
{
    const size_t got = fread(bytes, 1, size, file);
    return ferror(file) ? -1 : (ptrdiff_t)got;
}

static void encode(int rate)
{
    SpeechcodecModel *model;
    SpeechcodecPcmEncoder *encoder;
    SpeechcodecWriter *writer;
    const SpeechcodecStream stream = {.rate = rate, .channels = 1, .codebooks = 16};
    check(speechcodec_model_open(&model, "builtin-2", 0, NULL, 0));
    check(speechcodec_pcm_encoder_create(&encoder, model, rate, 1, 0));
    check(speechcodec_writer_create(&writer, model, write_bytes, stdout));
    check(speechcodec_writer_begin(writer, &stream));

    int16_t samples[PIECE];
    SpeechcodecFrame frames[FRAME_ROOM];
    int64_t length = 0;
    for (size_t count; (count = fread(samples, sizeof *samples, PIECE, stdin)) > 0;) {
        const int made =
            check(speechcodec_pcm_encode_int16(encoder, samples, count, frames, FRAME_ROOM));
        check(speechcodec_write(writer, frames, made));
        length += (int64_t)count;
    }
    check(speechcodec_write(writer, frames,
                            check(speechcodec_pcm_encode_finish(encoder, frames, FRAME_ROOM))));
    check(speechcodec_writer_end(writer, length));
    speechcodec_writer_destroy(writer);
    speechcodec_pcm_encoder_destroy(encoder);
    speechcodec_model_close(model);
}

static void decode(int rate)
{
    SpeechcodecPlayer *player;
    const SpeechcodecSource source = {.read = read_bytes, .warn = say, .context = stdin};
    check(speechcodec_player_create(&player, NULL, &source, rate, 1, 0));

    int16_t samples[PIECE];
    for (int count; (count = check(speechcodec_player_read_int16(player, samples, PIECE))) > 0;)
        check(write_bytes(stdout, samples, count * sizeof *samples));
    speechcodec_player_destroy(player);
}

int main(int count, char **arguments)
{
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
#endif
    const int encoding = count == 3 && strcmp(arguments[1], "encode") == 0;
    if (!encoding && (count != 3 || strcmp(arguments[1], "decode") != 0)) {
        say(NULL, "usage: spch encode|decode RATE");
        return EXIT_FAILURE;
    }
    (encoding ? encode : decode)((int)strtol(arguments[2], NULL, 10));
    return check(fflush(stdout) || ferror(stdin) ? SPEECHCODEC_IO_ERROR : 0);
}
