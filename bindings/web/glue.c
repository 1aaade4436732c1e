/* What speechcodec.js calls: the library's objects in pairs, so that it needs no struct layouts. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "src/codec/speechcodec.h"

#define EXPORT(name) __attribute__((export_name(#name))) name
#define IMPORT(name) __attribute__((import_module("host"), import_name(#name))) name

int IMPORT(take_bytes)(void *context, const void *bytes, size_t size);
void IMPORT(take_warning)(void *context, const char *message);

/* Room for the frames of a second. */
enum { PIECE_FRAMES = 16 };

/* The built-in models, oldest first, and then NULL. They are opened once, and kept. */
const SpeechcodecModel *EXPORT(builtin_model)(int index)
{
    static SpeechcodecModel *first;
    if (!first)
        speechcodec_model_open(&first, NULL, 0, NULL, 0);
    return speechcodec_model_builtin(first, index);
}

int EXPORT(fewest_codebooks)(const SpeechcodecModel *model)
{
    return speechcodec_model_get(model, SPEECHCODEC_FEWEST_CODEBOOKS);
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

int EXPORT(recorder_begin)(Recorder *recorder, const SpeechcodecModel *model, int rate,
                           int channels, int codebooks, bool denoise)
{
    const SpeechcodecStream stream = {.rate = rate, .channels = channels, .codebooks = codebooks};
    int result = speechcodec_pcm_encoder_create(&recorder->encoder, model, rate, channels,
                                                denoise ? SPEECHCODEC_DENOISE : 0);
    if (result == 0)
        result = speechcodec_writer_create(&recorder->writer, model, take_bytes, recorder);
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

/* A place in a file that is held in memory. */
typedef struct {
    const uint8_t *bytes;
    size_t size, position;
} Cursor;

typedef struct {
    Cursor cursor;
    SpeechcodecPlayer *player;
    uint8_t bytes[];
} File;

static ptrdiff_t read_bytes(void *context, void *bytes, size_t size)
{
    Cursor *cursor = context;
    size = size < cursor->size - cursor->position ? size : cursor->size - cursor->position;
    memcpy(bytes, cursor->bytes + cursor->position, size);
    cursor->position += size;
    return (ptrdiff_t)size;
}

static int seek_bytes(void *context, int64_t offset)
{
    ((Cursor *)context)->position = (size_t)offset;
    return 0;
}

/* The caller then fills file_bytes(). Returns NULL when memory runs out. */
File *EXPORT(file_create)(size_t size, int rate)
{
    File *file = malloc(sizeof *file + size);
    const SpeechcodecSource source = {read_bytes, seek_bytes, take_warning, file, size};
    if (file &&
        speechcodec_player_create(&file->player, builtin_model(0), &source, rate, 1, 0) == 0) {
        file->cursor = (Cursor){file->bytes, size, 0};
        return file;
    }
    free(file);
    return NULL;
}

void EXPORT(file_destroy)(File *file)
{
    speechcodec_player_destroy(file->player);
    free(file);
}

uint8_t *EXPORT(file_bytes)(File *file)
{
    return file->bytes;
}

SpeechcodecPlayer *EXPORT(file_player)(File *file)
{
    return file->player;
}

int EXPORT(player_rate)(const SpeechcodecPlayer *player)
{
    return speechcodec_player_get(player, SPEECHCODEC_RATE);
}

int EXPORT(player_codebooks)(SpeechcodecPlayer *player)
{
    return speechcodec_reader_stream(speechcodec_player_reader(player))->codebooks;
}

const SpeechcodecModel *EXPORT(player_model)(SpeechcodecPlayer *player)
{
    return speechcodec_reader_model(speechcodec_player_reader(player));
}

/* Gives each frame's codes to take_bytes(), with zeros for a lost frame. */
int EXPORT(file_codes)(File *file)
{
    Cursor cursor = {file->bytes, file->cursor.size, 0};
    const SpeechcodecSource source = {.read = read_bytes, .context = &cursor, .size = cursor.size};
    SpeechcodecReader *reader;
    SpeechcodecFrame frame;
    int result = speechcodec_reader_create(&reader, builtin_model(0), &source);
    if (result < 0)
        return result;
    speechcodec_reader_follow_models(reader, NULL, NULL);
    while ((result = speechcodec_read(reader, &frame)) > 0)
        if (result == SPEECHCODEC_FRAME)
            take_bytes(file, frame.codes,
                       speechcodec_reader_stream(reader)->codebooks * sizeof *frame.codes);
    speechcodec_reader_destroy(reader);
    return result;
}
