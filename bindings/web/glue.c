/* What speechcodec.js calls: the library's objects in pairs, so that it needs no struct layouts. */
#include <stdbool.h>
#include <stdlib.h>

#include "src/codec/builtins.h"
#include "src/codec/speechcodec.h"

#define EXPORT(name) __attribute__((export_name(#name))) name
#define IMPORT(name) __attribute__((import_module("host"), import_name(#name))) name

/* `owner` is the address of an object below. */
int IMPORT(take_bytes)(void *owner, const void *bytes, size_t size);
void IMPORT(take_warning)(void *owner, const char *message);
void IMPORT(take_content)(void *owner, SpeechcodecContent content);
void IMPORT(take_frame)(void *owner, const uint16_t *codes, int codebooks, const uint8_t *opus,
                        size_t opus_size, int channels);
int IMPORT(give_bytes)(void *owner, double offset, void *bytes, size_t size);
const SpeechcodecModel *IMPORT(give_model)(void *owner, const char *name);
int IMPORT(decode_opus)(void *owner, const uint8_t *packet, size_t size, float *samples,
                        int channels, int restart);

/* Models. These two are NULL past the last built-in one, whether or not its weights are linked. */

const char *EXPORT(builtin_name)(int index)
{
    return index < BUILTINS ? builtins[index].name : NULL;
}

const char *EXPORT(builtin_id)(int index)
{
    return index < BUILTINS ? builtins[index].id : NULL;
}

/* From `files`, or with none from the linked weights. Returns NULL on failure. */
SpeechcodecModel *EXPORT(open_model)(int index, const SpeechcodecFile *files, size_t count)
{
    SpeechcodecModel *model;
    if (count > 0)
        speechcodec_model_open_files(&model, files, count, builtins[index].id, 0, NULL, 0);
    else
        speechcodec_model_open(&model, builtins[index].name, 0, NULL, 0);
    return model;
}

int EXPORT(fewest_codebooks)(const SpeechcodecModel *model)
{
    return speechcodec_model_get(model, SPEECHCODEC_FEWEST_CODEBOOKS);
}

/* Audio to a stream. */

typedef struct {
    SpeechcodecRecorder *recorder;
    SpeechcodecWriter *writer;
    int64_t length;
} Recording;

Recording *EXPORT(recording_create)(void)
{
    return calloc(1, sizeof(Recording));
}

void EXPORT(recording_destroy)(Recording *recording)
{
    speechcodec_recorder_destroy(recording->recorder);
    speechcodec_writer_destroy(recording->writer);
    free(recording);
}

static int write_frame(void *context, const SpeechcodecFrame *frame,
                       const SpeechcodecExtras *extras)
{
    SpeechcodecWriter *writer = ((Recording *)context)->writer;
    const int result = speechcodec_writer_add_extras(writer, extras);
    return result < 0 ? result : speechcodec_write(writer, frame, 1);
}

int EXPORT(recording_begin)(Recording *recording, const SpeechcodecModel *model, int rate,
                            int channels, int codebooks, bool denoise)
{
    const SpeechcodecStream stream = {.rate = rate, .channels = channels, .codebooks = codebooks};
    const SpeechcodecSink sink = {write_frame, take_content, .context = recording};
    int result = speechcodec_recorder_create(&recording->recorder, model, &sink, rate, channels,
                                             denoise ? SPEECHCODEC_DENOISE : 0);
    if (result == 0)
        result = speechcodec_writer_create(&recording->writer, model, take_bytes, recording);
    return result < 0 ? result : speechcodec_writer_begin(recording->writer, &stream);
}

int EXPORT(recording_push)(Recording *recording, const float *samples, size_t count)
{
    const int result = speechcodec_record(recording->recorder, samples, count);
    recording->length += result < 0 ? 0 : count;
    return result;
}

int EXPORT(recording_finish)(Recording *recording)
{
    const int result = speechcodec_record_finish(recording->recorder);
    return result < 0 ? result : speechcodec_writer_end(recording->writer, recording->length);
}

/* A file, with a player for its sound and a reader for its frames. Each has its own place in it. */

typedef struct {
    struct File *file;
    int64_t position;
} Cursor;

typedef struct File {
    Cursor playing, reading;
    SpeechcodecPlayer *player;
    SpeechcodecReader *reader;
} File;

static ptrdiff_t read_bytes(void *context, void *bytes, size_t size)
{
    Cursor *cursor = context;
    const int given = give_bytes(cursor->file, (double)cursor->position, bytes, size);
    cursor->position += given;
    return given;
}

static int seek_bytes(void *cursor, int64_t offset)
{
    ((Cursor *)cursor)->position = offset;
    return 0;
}

static void warn(void *cursor, const char *message)
{
    take_warning(((Cursor *)cursor)->file, message);
}

void EXPORT(file_destroy)(File *file)
{
    speechcodec_player_destroy(file->player);
    speechcodec_reader_destroy(file->reader);
    free(file);
}

/* Returns NULL when memory runs out. */
File *EXPORT(file_create)(double size, int rate, int channels, bool has_opus)
{
    File *file = calloc(1, sizeof *file);
    if (!file)
        return NULL;
    file->playing.file = file->reading.file = file;
    const SpeechcodecSource playing = {read_bytes, seek_bytes, warn, &file->playing, (int64_t)size},
                            reading = {read_bytes, seek_bytes, NULL, &file->reading, (int64_t)size};
    if (speechcodec_player_create(&file->player, NULL, &playing, rate, channels, 0) < 0 ||
        speechcodec_reader_create(&file->reader, NULL, &reading) < 0) {
        file_destroy(file);
        return NULL;
    }
    speechcodec_reader_follow_models(speechcodec_player_reader(file->player), give_model, file);
    speechcodec_reader_follow_models(file->reader, give_model, file);
    speechcodec_player_set_opus(file->player, has_opus ? decode_opus : NULL, file);
    return file;
}

SpeechcodecPlayer *EXPORT(file_player)(File *file)
{
    return file->player;
}

SpeechcodecReader *EXPORT(file_reader)(File *file)
{
    return file->reader;
}

/* Gives the next frame to take_frame(), and returns 1, or at the end 0. */
int EXPORT(file_next_frame)(File *file)
{
    SpeechcodecFrame frame;
    SpeechcodecExtras extras;
    int event;
    while ((event = speechcodec_read(file->reader, &frame)) != SPEECHCODEC_FRAME)
        if (event <= 0)
            return event;
    const SpeechcodecStream *stream = speechcodec_reader_stream(file->reader);
    speechcodec_reader_extras(file->reader, &extras);
    take_frame(file, frame.codes, stream->codebooks, extras.opus, extras.opus_size,
               stream->channels == 2 ? 2 : 1);
    return 1;
}

void EXPORT(file_picture)(File *file)
{
    const uint8_t *block;
    const int size = speechcodec_reader_picture(file->reader, &block);
    if (size > 0)
        take_bytes(file, block, size);
}

int EXPORT(player_rate)(const SpeechcodecPlayer *player)
{
    return speechcodec_player_get(player, SPEECHCODEC_RATE);
}

int EXPORT(player_channels)(const SpeechcodecPlayer *player)
{
    return speechcodec_player_get(player, SPEECHCODEC_CHANNELS);
}

int EXPORT(reader_codebooks)(const SpeechcodecReader *reader)
{
    return speechcodec_reader_stream(reader)->codebooks;
}

/* The ends of a call. */

typedef struct {
    SpeechcodecPcmEncoder *encoder;
    SpeechcodecSender *sender;
    SpeechcodecSending how;
    float energy; /* of the samples since the last frame */
    size_t samples;
} Talker;

Talker *EXPORT(talker_create)(int codebooks, int repeats, int bundled, bool sends_pauses)
{
    Talker *talker = malloc(sizeof *talker);
    if (talker)
        *talker = (Talker){.how = {codebooks, repeats, bundled, sends_pauses}};
    return talker;
}

void EXPORT(talker_destroy)(Talker *talker)
{
    speechcodec_pcm_encoder_destroy(talker->encoder);
    speechcodec_sender_destroy(talker->sender);
    free(talker);
}

int EXPORT(talker_begin)(Talker *talker, const SpeechcodecModel *model, int rate, bool denoise,
                         uint32_t source)
{
    const unsigned flags = SPEECHCODEC_DETECT_SPEECH | (denoise ? SPEECHCODEC_DENOISE : 0);
    const int result = speechcodec_pcm_encoder_create(&talker->encoder, model, rate, 1, flags);
    return result < 0 ? result : speechcodec_sender_create(&talker->sender, model, source);
}

/* Takes up to 10 ms, and gives any packet to take_bytes(). */
int EXPORT(talker_push)(Talker *talker, const float *samples, size_t count, double now)
{
    SpeechcodecFrame frames[2];
    uint8_t packet[SPEECHCODEC_MAX_CALL_PACKET];
    const int made = speechcodec_pcm_encode_float(talker->encoder, samples, count, frames, 2);
    for (size_t i = 0; made >= 0 && i < count; i++, talker->samples++)
        talker->energy += samples[i] * samples[i];
    if (made <= 0)
        return made;
    const int size = speechcodec_send(talker->sender, &talker->how, frames,
                                      talker->energy / (float)talker->samples, now, packet);
    talker->energy = 0;
    talker->samples = 0;
    return size > 0 ? take_bytes(talker, packet, size) : size;
}

/* Returns NULL on failure. */
SpeechcodecReceiver *EXPORT(receiver_create)(const SpeechcodecModel *model, int rate)
{
    SpeechcodecReceiver *receiver = NULL;
    speechcodec_receiver_create(&receiver, model, rate, 0);
    return receiver;
}

bool EXPORT(receiver_is_talking)(const SpeechcodecReceiver *receiver)
{
    return speechcodec_receiver_state(receiver).talking;
}
