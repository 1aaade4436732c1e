#include "src/formats/music/keeper.h"

#include <opus.h>
#include <stdio.h>
#include <stdlib.h>

#include "dsp/signal/converter.h"
#include "dsp/signal/ring.h"
#include "src/container/spch.h"
#include "src/formats/music/classifier.h"

/* This exceeds the speech encoder's latency with SPEECHCODEC_BATCH. */
enum { HELD_FRAMES = 128 };
/* Samples are resampled this many at a time, so a run reads less than a frame past its end. */
enum { PIECE = 64, RESAMPLED_SAMPLES = 1 << 15 };

_Static_assert(+MUSIC_DELAY < +HELD_FRAMES, "frames must last until they are judged");

typedef struct {
    SpeechcodecFrame coded;
    bool is_music;
} HeldFrame;

/* Samples wait at the source's rate, so speech costs no resampling. */
struct MusicKeeper {
    FrameSink *sink;
    CodedStream *stream;
    Error *error;
    AudioFormat held_format;
    Converter *to_held, *to_opus; /* the second lasts for one run of music */
    OpusEncoder *encoder;
    Ring *held, *resampled;
    size_t unskipped; /* input still to drop, to cancel Opus's lookahead */
    int64_t read;     /* from `held`, for each channel */
    int64_t coded, judged, passed;
    bool in_music;
    HeldFrame frames[HELD_FRAMES];
};

static int hold_samples(void *context, const float *interleaved, size_t frames)
{
    MusicKeeper *keeper = context;
    ring_write(keeper->held, interleaved, frames * keeper->held_format.channels);
    return 0;
}

static int take_resampled(void *context, const float *interleaved, size_t frames)
{
    MusicKeeper *keeper = context;
    const size_t skipped = frames < keeper->unskipped ? frames : keeper->unskipped,
                 channels = keeper->held_format.channels;
    keeper->unskipped -= skipped;
    ring_write(keeper->resampled, interleaved + skipped * channels, (frames - skipped) * channels);
    return 0;
}

/* The first sample of a frame, at the rate of those that are held. */
static int64_t frame_start(AudioFormat format, int64_t frame)
{
    return frame * MUSIC_FRAME * format.rate / MUSIC_RATE;
}

static int default_bitrate(AudioFormat source)
{
    const int mono = source.rate <= 12000 ? 24000 : source.rate <= 24000 ? 32000 : 40000;
    return source.channels == 2 ? mono * 8 / 5 : mono;
}

MusicKeeper *music_keeper_create(FrameSink *sink, CodedStream *stream, int bitrate, Error *error)
{
    const int rate = stream->format.rate < MUSIC_RATE ? stream->format.rate : MUSIC_RATE;
    const AudioFormat format = {rate, music_format(stream->format).channels};
    size_t capacity = 1;
    while (capacity < (size_t)frame_start(format, HELD_FRAMES) * format.channels)
        capacity *= 2;
    MusicKeeper *keeper =
        malloc(sizeof *keeper + ring_bytes(capacity) + ring_bytes(RESAMPLED_SAMPLES));
    if (keeper)
        *keeper = (MusicKeeper){
            .sink = sink,
            .stream = stream,
            .error = error,
            .held_format = format,
            .to_held = converter_create(stream->format, format, hold_samples, keeper),
            .encoder =
                opus_encoder_create(MUSIC_RATE, format.channels, OPUS_APPLICATION_AUDIO, NULL),
            .held = ring_init(keeper + 1, capacity),
            .resampled = ring_init((char *)(keeper + 1) + ring_bytes(capacity), RESAMPLED_SAMPLES)};
    if (!keeper || !keeper->to_held || !keeper->encoder) {
        music_keeper_destroy(keeper);
        error_describe(error, "out of memory");
        return NULL;
    }
    bitrate = bitrate ? bitrate : default_bitrate(stream->format);
    opus_encoder_ctl(keeper->encoder, OPUS_SET_BITRATE(bitrate));
    opus_encoder_ctl(keeper->encoder, OPUS_SET_SIGNAL(OPUS_SIGNAL_MUSIC));
    return keeper;
}

void music_keeper_destroy(MusicKeeper *keeper)
{
    if (keeper) {
        converter_destroy(keeper->to_held);
        converter_destroy(keeper->to_opus);
        opus_encoder_destroy(keeper->encoder);
    }
    free(keeper);
}

void music_keeper_push(MusicKeeper *keeper, const float *interleaved, size_t frames)
{
    converter_push(keeper->to_held, interleaved, frames);
}

void music_keeper_end_samples(MusicKeeper *keeper)
{
    converter_finish(keeper->to_held);
}

/* Drops the held samples before a frame. */
static void skip_to(MusicKeeper *keeper, int64_t frame)
{
    const int64_t count = frame_start(keeper->held_format, frame) - keeper->read;
    if (count <= 0)
        return;
    ring_read(keeper->held, NULL, count * keeper->held_format.channels);
    keeper->read += count;
}

static int begin_run(MusicKeeper *keeper)
{
    opus_int32 lookahead = 0;
    opus_encoder_ctl(keeper->encoder, OPUS_RESET_STATE);
    opus_encoder_ctl(keeper->encoder, OPUS_GET_LOOKAHEAD(&lookahead));
    keeper->unskipped = lookahead;
    ring_init(keeper->resampled, RESAMPLED_SAMPLES);
    converter_destroy(keeper->to_opus);
    keeper->to_opus = converter_create(keeper->held_format, music_format(keeper->held_format),
                                       take_resampled, keeper);
    return keeper->to_opus ? 0 : FAIL_NO_MEMORY(keeper->error);
}

/* Returns the packet's size. Zeros follow the source's last sample. */
static int encode_frame(MusicKeeper *keeper, uint8_t packet[SPEECHCODEC_MAX_OPUS_SIZE])
{
    const size_t channels = keeper->held_format.channels;
    if (!keeper->in_music && begin_run(keeper) < 0)
        return -1;
    for (; ring_count(keeper->resampled) < MUSIC_FRAME * channels; keeper->read += PIECE) {
        float piece[2 * PIECE] = {0};
        ring_read(keeper->held, piece, PIECE * channels);
        converter_push(keeper->to_opus, piece, PIECE);
    }
    float samples[2 * MUSIC_FRAME];
    ring_read(keeper->resampled, samples, MUSIC_FRAME * channels);
    const int size =
        opus_encode_float(keeper->encoder, samples, MUSIC_FRAME, packet, SPEECHCODEC_MAX_OPUS_SIZE);
    return size < 0 ? FAIL(keeper->error, "cannot encode the music: %s", opus_strerror(size))
                    : size;
}

static int pass_frame(MusicKeeper *keeper, const HeldFrame *frame)
{
    uint8_t packet[SPEECHCODEC_MAX_OPUS_SIZE];
    const int size = frame->is_music ? encode_frame(keeper, packet) : 0;
    if (size < 0)
        return -1;
    keeper->in_music = frame->is_music;
    skip_to(keeper, keeper->passed);
    keeper->stream->opus = (Bytes){packet, size};
    const int result = keeper->sink->frame(keeper->sink, &frame->coded);
    keeper->stream->opus = (Bytes){0};
    return result;
}

static int pass_frames(MusicKeeper *keeper)
{
    while (keeper->passed < keeper->coded && keeper->passed < keeper->judged)
        if (pass_frame(keeper, &keeper->frames[keeper->passed++ % HELD_FRAMES]) < 0)
            return -1;
    return 0;
}

int music_keeper_add_frame(MusicKeeper *keeper, const SpeechcodecFrame *frame)
{
    keeper->frames[keeper->coded++ % HELD_FRAMES].coded = *frame;
    return pass_frames(keeper);
}

int music_keeper_add_verdict(MusicKeeper *keeper, bool is_music)
{
    keeper->frames[keeper->judged++ % HELD_FRAMES].is_music = is_music;
    return pass_frames(keeper);
}

/* Stretches this close are listed as one. */
#define BRIDGED_SECONDS 2.0

void music_report_add(MusicReport *report, bool is_music, double seconds)
{
    const double start = report->now;
    report->now += seconds;
    if (!is_music)
        return;
    if ((report->count == 0 || start > report->last_end + BRIDGED_SECONDS) &&
        report->count++ < LISTED_STRETCHES)
        report->starts[report->count - 1] = start;
    if (report->count <= LISTED_STRETCHES)
        report->ends[report->count - 1] = report->now;
    report->last_end = report->now;
    report->total += seconds;
}

MusicTimes music_report_times(const MusicReport *report)
{
    MusicTimes times;
    char *at = times.text, *const end = at + sizeof times.text;
    at += snprintf(at, end - at, "%.1f s of music or tones, at", report->total);
    for (int i = 0; i < report->count && i < LISTED_STRETCHES; i++)
        at += snprintf(at, end - at, "%s %.12s-%.12s",
                       i == 0                   ? ""
                       : i == report->count - 1 ? " and"
                                                : ",",
                       format_time(report->starts[i] + 0.5).text,
                       format_time(report->ends[i] + 0.5).text);
    if (report->count > LISTED_STRETCHES)
        snprintf(at, end - at, " and %lld more up to %.12s",
                 (long long)report->count - LISTED_STRETCHES,
                 format_time(report->last_end + 0.5).text);
    return times;
}
