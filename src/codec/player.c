/*
 * The one way from a stream to sound. Frames come from a reader, or are fed in. A PCM decoder turns
 * them into samples, those get their channels, any music is laid over them, and the result is cut
 * to the stream's extent.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/signal/audio_format.h"
#include "dsp/signal/resampler.h"
#include "src/codec/internal.h"
#include "src/codec/overlay.h"
#include "src/codec/panner.h"

/* One of the joined streams, from its start or from a seek. */
typedef struct {
    const SpeechcodecModel *model;
    SpeechcodecStream stream;
    SpeechcodecPcmDecoder *decoder; /* NULL between streams */
    Panner *panner;                 /* NULL until the stream leaves the centre */
    Overlay *overlay;               /* NULL until the stream has music */
    int64_t frames;
    int64_t position, first; /* in output samples: those decoded, and the first that is played */
    /* A frame of music waits for the next, which shows whether it is to fade out. */
    SpeechcodecFrame held;
    bool holding, ending;
} Playback;

struct SpeechcodecPlayer {
    SpeechcodecSource source;
    SpeechcodecReader *reader; /* NULL if the player is fed */
    AudioFormat format;
    unsigned flags;
    OpusHook opus;
    Playback now;
    double start, target; /* in seconds: where reading resumed after a seek, and what was sought */
    bool in_music, told_of_opus;
    int status;
    float *samples;     /* room for three frames */
    size_t next, count; /* the samples there that wait to be read */
};

static void close_stream(Playback *playback)
{
    speechcodec_pcm_decoder_destroy(playback->decoder);
    panner_destroy(playback->panner);
    overlay_destroy(playback->overlay);
    *playback = (Playback){.model = playback->model};
}

static int64_t to_output(const SpeechcodecPlayer *player, int64_t source_samples)
{
    return resampled_length(source_samples, player->now.stream.rate, player->format.rate);
}

static void settle_format(SpeechcodecPlayer *player, const SpeechcodecStream *stream)
{
    AudioFormat *format = &player->format;
    format->rate = format->rate ? format->rate : stream->rate;
    format->channels = format->channels ? format->channels : stream->channels;
}

static int begin(SpeechcodecPlayer *player, const SpeechcodecModel *model,
                 const SpeechcodecStream *stream, int64_t skip)
{
    const AudioFormat *format = &player->format;
    close_stream(&player->now);
    settle_format(player, stream);
    player->now = (Playback){.model = model, .stream = *stream};
    player->now.first = to_output(player, skip);
    free(player->samples);
    player->samples = calloc((size_t)speechcodec_frames_to_samples(model, 3, format->rate),
                             format->channels * sizeof(float));
    return player->samples
               ? speechcodec_pcm_decoder_create(&player->now.decoder, model, format->rate,
                                                format->channels, player->flags)
               : SPEECHCODEC_NO_MEMORY;
}

static float *free_room(const SpeechcodecPlayer *player)
{
    return player->samples + player->count * player->format.channels;
}

static size_t clamp_count(int64_t count, size_t most)
{
    return count < 0 ? 0 : (uint64_t)count < most ? (size_t)count : most;
}

/* Takes the `count` samples that were just decoded into the free room. */
static int keep_samples(SpeechcodecPlayer *player, size_t count)
{
    Playback *now = &player->now;
    if (now->panner)
        panner_mix(now->panner, free_room(player), count, now->position);
    const int music =
        now->overlay ? overlay_mix(now->overlay, free_room(player), count, now->position) : 0;
    const int64_t length = now->stream.length;
    const size_t end =
        length < 0 ? count : clamp_count(to_output(player, length) - now->position, count);
    player->next += clamp_count(now->first - now->position, end);
    player->count += end;
    player->in_music = music > 0;
    now->position += (int64_t)count;
    return music < 0 ? music : 0;
}

static int play_held(SpeechcodecPlayer *player)
{
    Playback *now = &player->now;
    if (!now->holding)
        return 0;
    now->holding = false;
    return keep_samples(player, pcm_decoder_step(now->decoder, &now->held, free_room(player)));
}

static int add_music(SpeechcodecPlayer *player, Bytes packet)
{
    Playback *now = &player->now;
    if (!now->overlay && packet.size == 0)
        return 0;
    if (!now->overlay)
        now->overlay =
            overlay_create(player->opus, (AudioFormat){now->stream.rate, now->stream.channels},
                           player->format, now->frames);
    if (!now->overlay)
        return SPEECHCODEC_NO_MEMORY;
    overlay_add(now->overlay, packet);
    return 0;
}

static int add_layout(SpeechcodecPlayer *player, const SpeechcodecFrame *frame,
                      const SpeechcodecExtras *extras)
{
    Playback *now = &player->now;
    if (!now->panner && !extras->balance && !extras->right.codebooks)
        return 0;
    if (!now->panner)
        now->panner = panner_create(now->model, player->format, player->flags, now->frames);
    return now->panner ? panner_add(now->panner, frame, extras) : SPEECHCODEC_NO_MEMORY;
}

static Bytes playable_opus(SpeechcodecPlayer *player, const SpeechcodecExtras *extras)
{
    if (player->opus.decode || extras->opus_size == 0)
        return (Bytes){extras->opus, extras->opus_size};
    if (!player->told_of_opus && player->source.warn)
        player->source.warn(player->source.context, OPUS_WARNING);
    player->told_of_opus = true;
    return (Bytes){0};
}

static int feed(SpeechcodecPlayer *player, SpeechcodecFrame frame, const SpeechcodecExtras *extras,
                int64_t length)
{
    Playback *now = &player->now;
    const Bytes opus = playable_opus(player, extras);
    now->stream.length = length;
    if (now->stream.version && !frame.bandwidth)
        frame.bandwidth = now->stream.rate / 2;
    int result = add_music(player, opus);
    if (result < 0 || (result = add_layout(player, &frame, extras)) < 0 ||
        (result = play_held(player)) < 0)
        return result;
    now->held = frame;
    now->holding = true;
    now->frames++;
    return opus.size > 0 ? 0 : play_held(player);
}

static int end(SpeechcodecPlayer *player, int64_t length)
{
    player->now.stream.length = length;
    player->now.ending = true;
    if (player->now.panner)
        panner_finish(player->now.panner);
    if (player->now.overlay)
        overlay_finish(player->now.overlay);
    return play_held(player);
}

/* A decoder with SPEECHCODEC_BATCH holds back seconds, which come out a frame at a time. */
static int drain(SpeechcodecPlayer *player)
{
    bool more;
    const int result =
        keep_samples(player, pcm_decoder_drain(player->now.decoder, free_room(player), &more));
    if (!more)
        close_stream(&player->now);
    return result;
}

/* Returns 1 after one of the reader's events, 0 at the end, or a SpeechcodecError. */
static int take_event(SpeechcodecPlayer *player)
{
    SpeechcodecReader *reader = player->reader;
    SpeechcodecFrame frame;
    SpeechcodecExtras extras;
    int result = speechcodec_read(reader, &frame);
    if (result <= 0)
        return result;
    const SpeechcodecStream *stream = speechcodec_reader_stream(reader);
    speechcodec_reader_extras(reader, &extras);
    if (result == SPEECHCODEC_BEGIN) {
        const double start = fmax(player->start, speechcodec_reader_stream_start(reader));
        result = begin(player, speechcodec_reader_model(reader), stream,
                       llround(fmin(fmax(0, player->target - start), INT_MAX) * stream->rate));
    } else {
        result = result == SPEECHCODEC_FRAME ? feed(player, frame, &extras, stream->length)
                                             : end(player, stream->length);
    }
    return result < 0 ? result : 1;
}

/* Returns whether samples wait. If not, the input has run out, or `status` is set. */
static bool refill(SpeechcodecPlayer *player)
{
    while (player->next == player->count && player->status == 0) {
        player->next = player->count = 0;
        const bool ending = player->now.ending;
        const int result = ending ? drain(player) : player->reader ? take_event(player) : 0;
        player->status = result < 0 ? result : 0;
        if (result == 0 && !ending)
            break;
    }
    return player->next < player->count;
}

/* One of `floats` and `integers` is set. */
static int read_samples(SpeechcodecPlayer *player, float *floats, int16_t *integers,
                        size_t capacity)
{
    if (!player || !(floats || integers) || capacity > INT_MAX)
        return SPEECHCODEC_BAD_ARGUMENT;
    size_t given = 0;
    while (given < capacity && refill(player)) {
        const size_t count = clamp_count((int64_t)(player->count - player->next), capacity - given),
                     channels = player->format.channels;
        const float *from = player->samples + player->next * channels;
        if (floats)
            memcpy(floats + given * channels, from, count * channels * sizeof *from);
        for (size_t i = 0; integers && i < count * channels; i++)
            integers[given * channels + i] = (int16_t)pcm_integer(from[i], 0x1p15f);
        player->next += count;
        given += count;
    }
    return given > 0 ? (int)given : player->status;
}

int speechcodec_player_read_float(SpeechcodecPlayer *player, float *samples, size_t capacity)
{
    return read_samples(player, samples, NULL, capacity);
}

int speechcodec_player_read_int16(SpeechcodecPlayer *player, int16_t *samples, size_t capacity)
{
    return read_samples(player, NULL, samples, capacity);
}

double speechcodec_player_seek(SpeechcodecPlayer *player, double seconds)
{
    if (!player || !player->reader || !(seconds >= 0))
        return SPEECHCODEC_BAD_ARGUMENT;
    const double start =
        speechcodec_reader_seek(player->reader, fmax(0, seconds - SPEECHCODEC_PRE_ROLL_SECONDS));
    if (start < 0)
        return start;
    close_stream(&player->now);
    player->start = start;
    player->target = seconds;
    player->next = player->count = player->status = 0;
    const bool within = refill(player);
    settle_format(player, speechcodec_reader_stream(player->reader));
    /* Where no frame is left, the reader knows the duration. */
    return within               ? seconds
           : player->status < 0 ? player->status
                                : speechcodec_reader_seek(player->reader, INFINITY);
}

/* A fed player takes a call only once all that came before has been read. */
static int check_feeding(SpeechcodecPlayer *player, bool needs_stream)
{
    if (!player || player->reader)
        return SPEECHCODEC_BAD_ARGUMENT;
    return refill(player)                         ? SPEECHCODEC_BUFFER_TOO_SMALL
           : needs_stream && !player->now.decoder ? SPEECHCODEC_FINISHED
                                                  : player->status;
}

int speechcodec_player_begin(SpeechcodecPlayer *player, const SpeechcodecModel *model,
                             const SpeechcodecStream *stream, int64_t skip)
{
    if (!model || !stream || !is_valid_format((AudioFormat){stream->rate, stream->channels}) ||
        skip < 0)
        return SPEECHCODEC_BAD_ARGUMENT;
    const int result = check_feeding(player, false);
    return result < 0 ? result : (player->status = begin(player, model, stream, skip));
}

int speechcodec_player_feed(SpeechcodecPlayer *player, const SpeechcodecFrame *frame,
                            const SpeechcodecExtras *extras, int64_t length)
{
    const int result = check_feeding(player, true);
    if (result < 0)
        return result;
    const int fewest = player->now.model->properties[SPEECHCODEC_FEWEST_CODEBOOKS];
    const SpeechcodecExtras given = extras ? *extras : (SpeechcodecExtras){0};
    const SpeechcodecFrame coded = frame ? *frame : (SpeechcodecFrame){0};
    if (!valid_frames(&coded, 1, fewest) || !valid_extras(&given, fewest))
        return SPEECHCODEC_BAD_ARGUMENT;
    return player->status = feed(player, coded, &given, length);
}

int speechcodec_player_end(SpeechcodecPlayer *player, int64_t length)
{
    const int result = check_feeding(player, true);
    return result < 0 ? result : (player->status = end(player, length));
}

int speechcodec_player_create(SpeechcodecPlayer **result, const SpeechcodecModel *model,
                              const SpeechcodecSource *source, int rate, int channels,
                              unsigned flags)
{
    if (!result || !source || !valid_decoder_flags(flags) ||
        !is_valid_format((AudioFormat){rate ? rate : MIN_RATE, channels ? channels : 1}))
        return SPEECHCODEC_BAD_ARGUMENT;
    SpeechcodecPlayer *player = *result = malloc(sizeof *player);
    if (!player)
        return SPEECHCODEC_NO_MEMORY;
    *player = (SpeechcodecPlayer){.source = *source,
                                  .format = {rate, channels},
                                  .flags = flags,
                                  .opus.source = &player->source};
    const int status = source->read ? speechcodec_reader_create(&player->reader, model, source) : 0;
    speechcodec_reader_follow_models(player->reader, NULL, NULL);
    if (status < 0) {
        free(player);
        *result = NULL;
    }
    return status;
}

void speechcodec_player_destroy(SpeechcodecPlayer *player)
{
    if (player) {
        close_stream(&player->now);
        speechcodec_reader_destroy(player->reader);
        free(player->samples);
    }
    free(player);
}

int speechcodec_player_set_opus(SpeechcodecPlayer *player, SpeechcodecOpus decode, void *context)
{
    if (!player || !decode)
        return SPEECHCODEC_BAD_ARGUMENT;
    player->opus.decode = decode;
    player->opus.context = context;
    return SPEECHCODEC_OK;
}

int speechcodec_player_in_music(const SpeechcodecPlayer *player)
{
    return player ? player->in_music : SPEECHCODEC_BAD_ARGUMENT;
}

int speechcodec_player_get(const SpeechcodecPlayer *player, SpeechcodecProperty property)
{
    return !player                            ? SPEECHCODEC_BAD_ARGUMENT
           : property == SPEECHCODEC_RATE     ? player->format.rate
           : property == SPEECHCODEC_CHANNELS ? player->format.channels
                                              : SPEECHCODEC_BAD_ARGUMENT;
}

SpeechcodecReader *speechcodec_player_reader(SpeechcodecPlayer *player)
{
    return player ? player->reader : NULL;
}

const char *speechcodec_player_error(const SpeechcodecPlayer *player)
{
    if (!player)
        return speechcodec_strerror(SPEECHCODEC_BAD_ARGUMENT);
    const SpeechcodecModel *model = player->now.model;
    if (player->status == SPEECHCODEC_BAD_MODEL && model && error_is_set(&model->error))
        return model->error.message;
    const bool own = player->status == SPEECHCODEC_NO_MEMORY ||
                     player->status == SPEECHCODEC_NOT_IN_MODEL || !player->reader;
    return own ? speechcodec_strerror(player->status) : speechcodec_reader_error(player->reader);
}
