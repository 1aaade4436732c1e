#include "src/formats/music/keeper.h"

#include <opus.h>
#include <stdio.h>
#include <stdlib.h>

#include "dsp/signal/converter.h"
#include "dsp/signal/ring.h"
#include "src/container/spch.h"
#include "src/formats/music/classifier.h"

/* These exceed the speech encoder's latency with SPEECHCODEC_BATCH. */
enum { HELD_FRAMES = 128, HELD_SAMPLES = 1 << 20 };

_Static_assert(+MUSIC_DELAY < +HELD_FRAMES && 2 * MUSIC_FRAME * HELD_FRAMES <= HELD_SAMPLES,
               "frames and their samples must last until they are judged");

typedef struct {
    SpeechcodecFrame coded;
    bool is_music;
} HeldFrame;

struct MusicKeeper {
    FrameSink *sink;
    CodedStream *stream;
    Error *error;
    Converter *converter;
    OpusEncoder *encoder;
    Ring *samples;
    size_t channels, unskipped; /* input still to drop, to cancel Opus's lookahead */
    int64_t coded, judged, passed;
    bool in_music;
    HeldFrame frames[HELD_FRAMES];
};

static int hold_samples(void *context, const float *interleaved, size_t frames)
{
    MusicKeeper *keeper = context;
    const size_t skipped = frames < keeper->unskipped ? frames : keeper->unskipped;
    keeper->unskipped -= skipped;
    ring_write(keeper->samples, interleaved + skipped * keeper->channels,
               (frames - skipped) * keeper->channels);
    return 0;
}

static int default_bitrate(AudioFormat source)
{
    const int mono = source.rate <= 12000 ? 24000 : source.rate <= 24000 ? 32000 : 40000;
    return source.channels == 2 ? mono * 8 / 5 : mono;
}

MusicKeeper *music_keeper_create(FrameSink *sink, CodedStream *stream, int bitrate, Error *error)
{
    const AudioFormat format = music_format(stream->format);
    MusicKeeper *keeper = malloc(sizeof *keeper + ring_bytes(HELD_SAMPLES));
    if (keeper)
        *keeper = (MusicKeeper){
            .sink = sink,
            .stream = stream,
            .error = error,
            .converter = converter_create(stream->format, format, hold_samples, keeper),
            .encoder =
                opus_encoder_create(MUSIC_RATE, format.channels, OPUS_APPLICATION_AUDIO, NULL),
            .samples = ring_init(keeper + 1, HELD_SAMPLES),
            .channels = format.channels};
    if (!keeper || !keeper->converter || !keeper->encoder) {
        music_keeper_destroy(keeper);
        error_describe(error, "out of memory");
        return NULL;
    }
    opus_int32 lookahead = 0;
    bitrate = bitrate ? bitrate : default_bitrate(stream->format);
    opus_encoder_ctl(keeper->encoder, OPUS_SET_BITRATE(bitrate));
    opus_encoder_ctl(keeper->encoder, OPUS_SET_SIGNAL(OPUS_SIGNAL_MUSIC));
    opus_encoder_ctl(keeper->encoder, OPUS_GET_LOOKAHEAD(&lookahead));
    keeper->unskipped = lookahead;
    return keeper;
}

void music_keeper_destroy(MusicKeeper *keeper)
{
    if (keeper) {
        converter_destroy(keeper->converter);
        opus_encoder_destroy(keeper->encoder);
    }
    free(keeper);
}

void music_keeper_push(MusicKeeper *keeper, const float *interleaved, size_t frames)
{
    converter_push(keeper->converter, interleaved, frames);
}

void music_keeper_end_samples(MusicKeeper *keeper)
{
    converter_finish(keeper->converter);
}

static int pass_frame(MusicKeeper *keeper, const HeldFrame *frame)
{
    float samples[2 * MUSIC_FRAME] = {0};
    uint8_t packet[SPEECHCODEC_MAX_OPUS_SIZE];
    ring_read(keeper->samples, samples, MUSIC_FRAME * keeper->channels);
    if (frame->is_music && !keeper->in_music)
        opus_encoder_ctl(keeper->encoder, OPUS_RESET_STATE);
    keeper->in_music = frame->is_music;
    const int size = frame->is_music ? opus_encode_float(keeper->encoder, samples, MUSIC_FRAME,
                                                         packet, sizeof packet)
                                     : 0;
    if (size < 0)
        return FAIL(keeper->error, "cannot encode the music: %s", opus_strerror(size));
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
