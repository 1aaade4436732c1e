#include "src/codec/keeper.h"

#include <stdlib.h>

#include "dsp/signal/converter.h"
#include "dsp/signal/ring.h"
#include "src/container/spch.h"

/* Samples are resampled this many at a time, so a run reads less than a frame past its end. */
enum { PIECE = 64, RESAMPLED_SAMPLES = 1 << 15 };
enum { OPUS_LOOKAHEAD = 312, VOICES_BITRATE = 12000 };

/* Samples wait at the source's rate, so speech costs no resampling. */
struct Keeper {
    const SpeechcodecSink *sink;
    AudioFormat format;           /* of the held samples */
    Converter *to_held, *to_opus; /* the second lasts for one run */
    Ring *held, *resampled;
    size_t unskipped; /* input still to drop, to cancel Opus's lookahead */
    int64_t read;     /* from `held`, for each channel */
    int64_t frames;
    uint8_t packet[SPEECHCODEC_MAX_OPUS_SIZE];
};

static int hold_samples(void *context, const float *interleaved, size_t count)
{
    Keeper *keeper = context;
    ring_write(keeper->held, interleaved, count * keeper->format.channels);
    return 0;
}

static int take_resampled(void *context, const float *interleaved, size_t count)
{
    Keeper *keeper = context;
    const size_t skipped = count < keeper->unskipped ? count : keeper->unskipped,
                 channels = keeper->format.channels;
    keeper->unskipped -= skipped;
    ring_write(keeper->resampled, interleaved + skipped * channels, (count - skipped) * channels);
    return 0;
}

static int64_t frame_start(AudioFormat format, int64_t frame)
{
    return frame * MUSIC_FRAME * format.rate / MUSIC_RATE;
}

Keeper *keeper_create(const SpeechcodecSink *sink, AudioFormat source)
{
    const AudioFormat format = {source.rate < MUSIC_RATE ? source.rate : MUSIC_RATE,
                                music_format(source).channels};
    const size_t capacity = ring_capacity_for(frame_start(format, KEEPER_FRAMES) * format.channels);
    Keeper *keeper = malloc(sizeof *keeper + ring_bytes(capacity) + ring_bytes(RESAMPLED_SAMPLES));
    if (!keeper)
        return NULL;
    *keeper = (Keeper){
        .sink = sink,
        .format = format,
        .to_held = converter_create(source, format, hold_samples, keeper),
        .held = ring_init(keeper + 1, capacity),
        .resampled = ring_init((char *)(keeper + 1) + ring_bytes(capacity), RESAMPLED_SAMPLES)};
    if (keeper->to_held)
        return keeper;
    free(keeper);
    return NULL;
}

void keeper_destroy(Keeper *keeper)
{
    if (keeper) {
        converter_destroy(keeper->to_held);
        converter_destroy(keeper->to_opus);
    }
    free(keeper);
}

void keeper_push(Keeper *keeper, const float *interleaved, size_t count)
{
    converter_push(keeper->to_held, interleaved, count);
}

void keeper_end_samples(Keeper *keeper)
{
    converter_finish(keeper->to_held);
}

/* At the rate for one voice, Opus would mix stereo down. */
static int choose_bitrate(const Keeper *keeper, const SpeechcodecExtras *extras,
                          SpeechcodecContent content)
{
    const int rate = keeper->format.rate, chosen = keeper->sink->opus_bitrate;
    const int music = rate <= 12000 ? 24000 : rate <= 24000 ? 32000 : 40000;
    if (chosen)
        return chosen;
    if (content == SPEECHCODEC_VOICES)
        return abs(extras->balance) > SPEECHCODEC_FULL_BALANCE / 4 ? 2 * VOICES_BITRATE
                                                                   : VOICES_BITRATE;
    return keeper->format.channels == 2 ? music * 8 / 5 : music;
}

static int begin_run(Keeper *keeper)
{
    keeper->unskipped = OPUS_LOOKAHEAD;
    ring_init(keeper->resampled, RESAMPLED_SAMPLES);
    keeper->to_opus =
        converter_create(keeper->format, music_format(keeper->format), take_resampled, keeper);
    return keeper->to_opus ? 0 : SPEECHCODEC_NO_MEMORY;
}

/* Zeros follow the source's last sample. */
static int encode_frame(Keeper *keeper, SpeechcodecExtras *extras, SpeechcodecContent content)
{
    const int channels = keeper->format.channels;
    const bool restart = !keeper->to_opus;
    if (restart && begin_run(keeper) < 0)
        return SPEECHCODEC_NO_MEMORY;
    for (; ring_count(keeper->resampled) < (size_t)MUSIC_FRAME * channels; keeper->read += PIECE) {
        float piece[2 * PIECE] = {0};
        ring_read(keeper->held, piece, (size_t)PIECE * channels);
        converter_push(keeper->to_opus, piece, PIECE);
    }
    float samples[2 * MUSIC_FRAME];
    ring_read(keeper->resampled, samples, (size_t)MUSIC_FRAME * channels);
    const SpeechcodecOpusJob job = {samples, channels, choose_bitrate(keeper, extras, content),
                                    content, restart};
    const int size = keeper->sink->opus(keeper->sink->context, &job, keeper->packet);
    extras->opus = keeper->packet;
    extras->opus_size = size;
    return size < 0 || size > SPEECHCODEC_MAX_OPUS_SIZE ? SPEECHCODEC_IO_ERROR : SPEECHCODEC_OK;
}

int keeper_take_frame(Keeper *keeper, SpeechcodecExtras *extras, SpeechcodecContent content)
{
    const int result = content == SPEECHCODEC_SPEECH ? 0 : encode_frame(keeper, extras, content);
    if (content == SPEECHCODEC_SPEECH) {
        converter_destroy(keeper->to_opus);
        keeper->to_opus = NULL;
    }
    const int64_t unread = frame_start(keeper->format, ++keeper->frames) - keeper->read;
    if (unread > 0) {
        ring_read(keeper->held, NULL, unread * keeper->format.channels);
        keeper->read += unread;
    }
    return result;
}
