/* What speechcodec.js calls: the library's objects in pairs, so that it needs no struct layouts. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/signal/resampler.h"
#include "src/codec/speechcodec.h"

#define EXPORT(name) __attribute__((export_name(#name))) name
#define IMPORT(name) __attribute__((import_module("host"), import_name(#name))) name

int IMPORT(take_bytes)(void *context, const void *bytes, size_t size);
void IMPORT(take_warning)(void *context, const char *message);

/* Room for the frames of a second. */
enum { PIECE_FRAMES = 16 };

/* Models are opened at their first use, and kept. */
static int open_model(SpeechcodecModel **model, unsigned flags)
{
    return *model ? 0 : speechcodec_model_open(model, NULL, flags, NULL, 0);
}

typedef struct {
    SpeechcodecPcmEncoder *encoder;
    SpeechcodecWriter *writer;
    int64_t length;
} Recorder;

Recorder *EXPORT(recorder_create)(void)
{
    return calloc(1, sizeof(Recorder));
}

void EXPORT(recorder_destroy)(Recorder *recorder)
{
    speechcodec_pcm_encoder_destroy(recorder->encoder);
    speechcodec_writer_destroy(recorder->writer);
    free(recorder);
}

int EXPORT(recorder_begin)(Recorder *recorder, int rate, int channels, int codebooks, bool denoise)
{
    static SpeechcodecModel *models[2];
    SpeechcodecModel **model = &models[denoise];
    const SpeechcodecStream stream = {.rate = rate, .channels = channels, .codebooks = codebooks};
    int result = open_model(model, SPEECHCODEC_NO_DECODER | (denoise ? SPEECHCODEC_DENOISE : 0));
    if (result == 0)
        result = speechcodec_pcm_encoder_create(&recorder->encoder, *model, rate, channels, 0);
    if (result == 0)
        result = speechcodec_writer_create(&recorder->writer, *model, take_bytes, recorder);
    return result < 0 ? result : speechcodec_writer_begin(recorder->writer, &stream);
}

/* Takes up to a second. */
int EXPORT(recorder_push)(Recorder *recorder, const float *samples, size_t count)
{
    SpeechcodecFrame frames[PIECE_FRAMES];
    const int made =
        speechcodec_pcm_encode_float(recorder->encoder, samples, count, frames, PIECE_FRAMES);
    if (made < 0)
        return made;
    recorder->length += count;
    return speechcodec_write(recorder->writer, frames, made);
}

int EXPORT(recorder_finish)(Recorder *recorder)
{
    SpeechcodecFrame frames[PIECE_FRAMES];
    int result = speechcodec_pcm_encode_finish(recorder->encoder, frames, PIECE_FRAMES);
    if (result >= 0)
        result = speechcodec_write(recorder->writer, frames, result);
    return result < 0 ? result : speechcodec_writer_end(recorder->writer, recorder->length);
}

static SpeechcodecModel *playing_model;

typedef struct {
    SpeechcodecReader *reader;
    SpeechcodecPcmDecoder *decoder;
    SpeechcodecFrame frame;
    size_t size, position;
    uint8_t bytes[];
} Player;

static ptrdiff_t read_bytes(void *context, void *bytes, size_t size)
{
    Player *player = context;
    size = size < player->size - player->position ? size : player->size - player->position;
    memcpy(bytes, player->bytes + player->position, size);
    player->position += size;
    return (ptrdiff_t)size;
}

static int seek_bytes(void *context, int64_t offset)
{
    ((Player *)context)->position = (size_t)offset;
    return 0;
}

/* The caller then fills player_bytes(). Returns NULL when memory runs out. */
Player *EXPORT(player_create)(size_t size)
{
    Player *player = calloc(1, sizeof *player + size);
    const SpeechcodecSource source = {read_bytes, seek_bytes, take_warning, player, size};
    if (player &&
        open_model(&playing_model, SPEECHCODEC_NO_ENCODER | SPEECHCODEC_WITH_NATURAL) == 0 &&
        speechcodec_reader_create(&player->reader, playing_model, &source) == 0) {
        player->size = size;
        return player;
    }
    free(player);
    return NULL;
}

void EXPORT(player_destroy)(Player *player)
{
    speechcodec_reader_destroy(player->reader);
    speechcodec_pcm_decoder_destroy(player->decoder);
    free(player);
}

uint8_t *EXPORT(player_bytes)(Player *player)
{
    return player->bytes;
}

const char *EXPORT(player_error)(const Player *player)
{
    return speechcodec_reader_error(player->reader);
}

int EXPORT(player_source_rate)(const Player *player)
{
    return speechcodec_reader_stream(player->reader)->rate;
}

int EXPORT(player_codebooks)(const Player *player)
{
    return speechcodec_reader_stream(player->reader)->codebooks;
}

const uint16_t *EXPORT(player_codes)(const Player *player)
{
    return player->frame.codes;
}

double EXPORT(player_seek)(Player *player, double seconds)
{
    return speechcodec_reader_seek(player->reader, seconds);
}

int EXPORT(player_next)(Player *player)
{
    return speechcodec_read(player->reader, &player->frame);
}

/* Decodes the event that player_next() gave, and returns the number of samples. */
int EXPORT(player_decode)(Player *player, int event, int rate, float *samples, size_t capacity)
{
    const SpeechcodecStream *stream = speechcodec_reader_stream(player->reader);
    if (event == SPEECHCODEC_BEGIN) {
        speechcodec_pcm_decoder_destroy(player->decoder);
        player->decoder = NULL;
        return speechcodec_pcm_decoder_create(&player->decoder, playing_model, rate, 1,
                                              stream->version > 1 ? SPEECHCODEC_NATURAL : 0);
    }
    if (stream->length >= 0)
        speechcodec_pcm_decoder_set_length(player->decoder,
                                           resampled_length(stream->length, stream->rate, rate));
    if (event == SPEECHCODEC_END)
        return speechcodec_pcm_decode_finish_float(player->decoder, samples, capacity);
    if (player->frame.bandwidth == 0)
        player->frame.bandwidth = stream->rate / 2;
    return speechcodec_pcm_decode_float(player->decoder, &player->frame, 1, samples, capacity);
}
