/*
 * The one way from sound to all that a stream holds. Stereo is split or given a balance, each
 * signal is coded and classified, and a frame waits until all of its parts are known.
 */
#include <stdlib.h>

#include "models/classifier.h"
#include "src/codec/internal.h"
#include "src/codec/keeper.h"
#include "src/codec/splitter.h"

enum { FIRST, RIGHT, TRACKS };

_Static_assert(+CLASSIFIER_DELAY < +KEEPER_FRAMES && +PIPELINE_SLOTS < +KEEPER_FRAMES,
               "frames must last until they are coded and classified");
_Static_assert(+CLASS_VOICES == +SPEECHCODEC_VOICES && +CLASS_MUSIC == +SPEECHCODEC_MUSIC,
               "a class is a content");

/* One signal that is coded. The right one lasts for a run of split frames. */
typedef struct {
    SpeechcodecPcmEncoder *encoder;
    Classifier *classifier;     /* NULL if nobody asks what the frames hold */
    int64_t coded, judged, end; /* indexes of the stream's frames */
    SpeechcodecFrame frames[KEEPER_FRAMES];
    SpeechcodecContent contents[KEEPER_FRAMES];
} Track;

typedef struct {
    int balance;
    bool split;
} Layout;

struct SpeechcodecRecorder {
    const SpeechcodecModel *model;
    SpeechcodecSink sink;
    AudioFormat format;
    unsigned flags;
    bool classifies;
    int status;
    StereoDelay *delay; /* NULL unless stereo is kept */
    Splitter splitter;
    Keeper *keeper; /* NULL without Opus */
    Track tracks[TRACKS];
    Layout layouts[KEEPER_FRAMES];
    int64_t placed, told, passed; /* frames: with a layout, reported, and given to the sink */
    int bandwidth;
};

static void take_content(void *context, int content)
{
    Track *track = context;
    if (track->judged < track->end)
        track->contents[track->judged++ % KEEPER_FRAMES] = (SpeechcodecContent)content;
}

static void classify(void *classifier, const float *samples, size_t count)
{
    classifier_push(classifier, samples, count);
}

static int open_track(SpeechcodecRecorder *recorder, Track *track)
{
    track->coded = track->judged = recorder->placed;
    track->end = INT64_MAX;
    const int result = speechcodec_pcm_encoder_create(
        &track->encoder, recorder->model, recorder->format.rate,
        recorder->delay ? 1 : recorder->format.channels, recorder->flags & ~SPEECHCODEC_MIX);
    if (result < 0 || !recorder->classifies)
        return result;
    track->classifier =
        classifier_create(builtin_classifier, cpu_of(recorder->model), take_content, track);
    speechcodec_pcm_encoder_set_tap(track->encoder, classify, track->classifier);
    return track->classifier ? 0 : SPEECHCODEC_NO_MEMORY;
}

static void release_track(Track *track)
{
    speechcodec_pcm_encoder_destroy(track->encoder);
    classifier_destroy(track->classifier);
    track->encoder = NULL;
    track->classifier = NULL;
}

/* Takes up to STEREO_PIECE samples, or NULL at the end. */
static int encode(Track *track, const float *samples, size_t count)
{
    SpeechcodecFrame frames[KEEPER_FRAMES];
    const int made = samples ? speechcodec_pcm_encode_float(track->encoder, samples, count, frames,
                                                            KEEPER_FRAMES)
                             : speechcodec_pcm_encode_finish(track->encoder, frames, KEEPER_FRAMES);
    for (int i = 0; i < made && track->coded < track->end; i++)
        track->frames[track->coded++ % KEEPER_FRAMES] = frames[i];
    return made < 0 ? made : 0;
}

static void close_track(Track *track)
{
    encode(track, NULL, 0);
    if (track->classifier)
        classifier_finish(track->classifier);
    release_track(track);
}

/* Rounding can give a run a frame more or fewer than it has layouts. */
static void close_run(SpeechcodecRecorder *recorder)
{
    Track *right = &recorder->tracks[RIGHT];
    right->end = recorder->placed;
    close_track(right);
    while (right->coded < right->end)
        right->frames[right->coded++ % KEEPER_FRAMES] = (SpeechcodecFrame){.codebooks = CODEBOOKS};
    while (right->judged < right->end)
        take_content(right, SPEECHCODEC_SPEECH);
}

static Layout layout_of(const SpeechcodecRecorder *recorder, int64_t frame)
{
    return frame < recorder->placed ? recorder->layouts[frame % KEEPER_FRAMES] : (Layout){0};
}

static bool is_judged(const SpeechcodecRecorder *recorder, int64_t frame)
{
    return frame < recorder->tracks[FIRST].judged &&
           (!layout_of(recorder, frame).split || frame < recorder->tracks[RIGHT].judged);
}

static bool is_ready(const SpeechcodecRecorder *recorder, int64_t frame)
{
    return frame < recorder->tracks[FIRST].coded &&
           (!layout_of(recorder, frame).split || frame < recorder->tracks[RIGHT].coded) &&
           (!recorder->keeper || is_judged(recorder, frame));
}

static SpeechcodecContent content_of(const SpeechcodecRecorder *recorder, int64_t frame)
{
    const SpeechcodecContent first = recorder->tracks[FIRST].contents[frame % KEEPER_FRAMES],
                             right = recorder->tracks[RIGHT].contents[frame % KEEPER_FRAMES];
    return layout_of(recorder, frame).split && right > first ? right : first;
}

static int pass_frame(SpeechcodecRecorder *recorder, int64_t index)
{
    const Layout layout = layout_of(recorder, index);
    SpeechcodecFrame frame = recorder->tracks[FIRST].frames[index % KEEPER_FRAMES];
    SpeechcodecExtras extras = {.balance = layout.balance};
    if (layout.split)
        extras.right = recorder->tracks[RIGHT].frames[index % KEEPER_FRAMES];
    /* The channels share one bandwidth. */
    if (extras.right.bandwidth > recorder->bandwidth)
        recorder->bandwidth = extras.right.bandwidth;
    if (recorder->bandwidth > frame.bandwidth)
        frame.bandwidth = recorder->bandwidth;
    const int result =
        recorder->keeper ? keeper_take_frame(recorder->keeper, &extras, content_of(recorder, index))
                         : 0;
    return result < 0 ? result
           : recorder->sink.frame(recorder->sink.context, &frame, &extras) < 0
               ? SPEECHCODEC_IO_ERROR
               : 0;
}

static int pass_frames(SpeechcodecRecorder *recorder)
{
    const SpeechcodecSink *sink = &recorder->sink;
    for (; sink->content && is_judged(recorder, recorder->told); recorder->told++)
        sink->content(sink->context, content_of(recorder, recorder->told));
    int result = 0;
    while (result == 0 && is_ready(recorder, recorder->passed))
        result = pass_frame(recorder, recorder->passed++);
    return result;
}

static int place_frame(void *context, const StereoWindow *window, size_t length)
{
    SpeechcodecRecorder *recorder = context;
    Splitter *splitter = &recorder->splitter;
    Track *right = &recorder->tracks[RIGHT];
    splitter_begin_frame(splitter, window, length);
    const int result = splitter->split && !right->encoder ? open_track(recorder, right) : 0;
    if (!splitter->split && right->encoder)
        close_run(recorder);
    recorder->layouts[recorder->placed++ % KEEPER_FRAMES] =
        (Layout){splitter->balance, splitter->split};
    return result;
}

static int take_piece(void *context, const float *interleaved, size_t count)
{
    SpeechcodecRecorder *recorder = context;
    float first[STEREO_PIECE], right[STEREO_PIECE];
    if (recorder->keeper)
        keeper_push(recorder->keeper, interleaved, count);
    if (recorder->delay)
        splitter_route(&recorder->splitter, first, right, interleaved, count);
    int result = encode(&recorder->tracks[FIRST], recorder->delay ? first : interleaved, count);
    if (result == 0 && recorder->splitter.split)
        result = encode(&recorder->tracks[RIGHT], right, count);
    return result < 0 ? result : pass_frames(recorder);
}

int speechcodec_record(SpeechcodecRecorder *recorder, const float *samples, size_t count)
{
    if (!recorder || (count && !samples))
        return SPEECHCODEC_BAD_ARGUMENT;
    const size_t channels = recorder->format.channels;
    if (!all_finite(samples, count * channels))
        return SPEECHCODEC_NOT_FINITE;
    for (size_t at = 0, size; at < count && recorder->status == 0; at += size) {
        size = count - at < STEREO_PIECE ? count - at : STEREO_PIECE;
        recorder->status = recorder->delay
                               ? stereo_delay_push(recorder->delay, samples + at * channels, size)
                               : take_piece(recorder, samples + at * channels, size);
    }
    return recorder->status;
}

static int finish(SpeechcodecRecorder *recorder)
{
    const int result = recorder->delay ? stereo_delay_finish(recorder->delay) : 0;
    if (result < 0)
        return result;
    if (recorder->keeper)
        keeper_end_samples(recorder->keeper);
    if (recorder->tracks[RIGHT].encoder)
        close_run(recorder);
    close_track(&recorder->tracks[FIRST]);
    return pass_frames(recorder);
}

int speechcodec_record_finish(SpeechcodecRecorder *recorder)
{
    if (!recorder)
        return SPEECHCODEC_BAD_ARGUMENT;
    const int result = recorder->status < 0 ? recorder->status : finish(recorder);
    recorder->status = result < 0 ? result : SPEECHCODEC_FINISHED;
    return result;
}

static int prepare(SpeechcodecRecorder *recorder)
{
    const bool speech_only = recorder->model->properties[SPEECHCODEC_SPEECH_ONLY];
    const AudioFormat format = recorder->format;
    const SpeechcodecSink *sink = &recorder->sink;
    recorder->classifies = speech_only && (sink->opus || sink->content);
    splitter_init(&recorder->splitter, format.rate);
    if (speech_only && format.channels == 2 && !(unmarked(recorder->flags) & SPEECHCODEC_MIX) &&
        !(recorder->delay = stereo_delay_create(
              format.rate, STEREO_AHEAD, (StereoHandler){place_frame, take_piece, recorder})))
        return SPEECHCODEC_NO_MEMORY;
    if (speech_only && sink->opus && !(recorder->keeper = keeper_create(sink, format)))
        return SPEECHCODEC_NO_MEMORY;
    return open_track(recorder, &recorder->tracks[FIRST]);
}

int speechcodec_recorder_create(SpeechcodecRecorder **result, const SpeechcodecModel *model,
                                const SpeechcodecSink *sink, int rate, int channels, unsigned flags)
{
    if (!result || !model || !sink || !sink->frame || sink->opus_bitrate < 0 ||
        sink->opus_bitrate > SPEECHCODEC_MAX_OPUS_BITRATE ||
        !is_valid_format((AudioFormat){rate, channels}))
        return SPEECHCODEC_BAD_ARGUMENT;
    SpeechcodecRecorder *recorder = *result = calloc(1, sizeof *recorder);
    if (!recorder)
        return SPEECHCODEC_NO_MEMORY;
    recorder->model = model;
    recorder->sink = *sink;
    recorder->format = (AudioFormat){rate, channels};
    recorder->flags = flags;
    const int status = prepare(recorder);
    if (status < 0) {
        speechcodec_recorder_destroy(recorder);
        *result = NULL;
    }
    return status;
}

void speechcodec_recorder_destroy(SpeechcodecRecorder *recorder)
{
    if (!recorder)
        return;
    for (int i = 0; i < TRACKS; i++)
        release_track(&recorder->tracks[i]);
    keeper_destroy(recorder->keeper);
    free(recorder->delay);
    free(recorder);
}
