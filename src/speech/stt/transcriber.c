/*
 * Each split channel is segmented at its own pauses. To keep phrases in time order, a phrase is
 * queued until the other channel can no longer produce an earlier one: at most one segment later.
 * One talker is not named, so the first phrases also wait to see whether there is a second.
 */
#include "src/speech/stt/transcriber.h"

#include <math.h>
#include <stdlib.h>

#include "dsp/signal/talkers.h"

/* Whisper does better with whole sentences, so short pauses do not cut. */
enum { PAUSE_FRAMES = 12 };

/* How long the phrases of a talker on one side wait for one on the other. */
#define WAITING_SECONDS 60

typedef struct Transcriber Transcriber;

typedef struct {
    Transcriber *transcriber;
    Segmenter *segmenter;
    RecognitionOptions options;
    double said_until; /* 0 until it has spoken */
} Side;

typedef struct Queued {
    struct Queued *next;
    int side;
    Phrase phrase;
} Queued;

struct Transcriber {
    AudioWriter base;
    Recognizer *recognizer;
    TextSink sink;
    Error *error;
    int64_t samples;
    Side sides[SIDES];
    StereoDelay *delay; /* NULL if the channels are mixed */
    Talkers talkers;
    Queued *queue;
};

static double seconds_so_far(const Transcriber *transcriber)
{
    return (double)transcriber->samples / SPEECH_RATE;
}

static int enqueue(Transcriber *transcriber, const Phrase *phrase, int side)
{
    Queued **place = &transcriber->queue, *queued = malloc(sizeof *queued);
    if (!queued)
        return FAIL_NO_MEMORY(transcriber->error);
    while (*place && phrase_start(&(*place)->phrase) <= phrase_start(phrase))
        place = &(*place)->next;
    *queued = (Queued){*place, side, *phrase};
    *place = queued;
    return 0;
}

static void drop_first(Transcriber *transcriber)
{
    Queued *first = transcriber->queue;
    transcriber->queue = first->next;
    free(first);
}

static bool names_talkers(const Transcriber *transcriber)
{
    return transcriber->talkers.forced
               ? transcriber->talkers.were_apart
               : transcriber->sides[0].said_until > 0 && transcriber->sides[1].said_until > 0;
}

static int release_until(Transcriber *transcriber, double seconds)
{
    while (transcriber->queue && phrase_start(&transcriber->queue->phrase) <= seconds) {
        Phrase *phrase = &transcriber->queue->phrase;
        if (names_talkers(transcriber)) {
            phrase->talker = transcriber->queue->side ? "Right" : "Left";
            phrase->ends_line = true;
        }
        if (transcriber->sink.phrase(transcriber->sink.context, phrase) < 0)
            return -1;
        drop_first(transcriber);
    }
    return 0;
}

/* Makes word times increase, with no word empty and none past the end of the audio. */
static void order_words(Side *side, Phrase *phrase)
{
    for (int i = 0; i < phrase->word_count; i++) {
        Word *word = &phrase->words[i];
        const double latest =
            seconds_so_far(side->transcriber) - (phrase->word_count - 1 - i) * POSITION_SECONDS;
        word->start = fmax(fmin(word->start, latest - POSITION_SECONDS), side->said_until);
        word->end = fmax(fmin(word->end, latest), word->start + POSITION_SECONDS);
        side->said_until = word->end;
    }
}

static int take_phrase(void *context, Phrase *phrase)
{
    Side *side = context;
    Transcriber *transcriber = side->transcriber;
    order_words(side, phrase);
    return transcriber->talkers.were_apart
               ? enqueue(transcriber, phrase, side != transcriber->sides)
               : transcriber->sink.phrase(transcriber->sink.context, phrase);
}

static int take_segment(void *context, const Segment *segment)
{
    Side *side = context;
    const Transcriber *transcriber = side->transcriber;
    return recognize(transcriber->recognizer, &side->options, segment,
                     (PhraseHandler){take_phrase, side}, transcriber->error);
}

static int take_mono(AudioWriter *base, const float *samples, size_t count)
{
    Transcriber *transcriber = (Transcriber *)base;
    transcriber->samples += (int64_t)count;
    return segmenter_push(transcriber->sides[0].segmenter, samples, count);
}

static int begin_frame(void *context, const StereoWindow *window, size_t length)
{
    (void)length;
    talkers_begin_frame(&((Transcriber *)context)->talkers, window);
    return 0;
}

static int take_delayed(void *context, const float *interleaved, size_t count)
{
    Transcriber *transcriber = context;
    const Side *sides = transcriber->sides;
    float parted[SIDES][STEREO_PIECE];
    talkers_route(&transcriber->talkers, parted, interleaved, count);
    if (take_mono(&transcriber->base, parted[0], count) < 0)
        return -1;
    if (!transcriber->talkers.were_apart) {
        segmenter_skip(sides[1].segmenter, count);
        return 0;
    }
    if (segmenter_push(sides[1].segmenter, parted[1], count) < 0)
        return -1;
    if (!names_talkers(transcriber) && seconds_so_far(transcriber) < WAITING_SECONDS)
        return 0;
    return release_until(transcriber, fmin((double)segmenter_horizon(sides[0].segmenter),
                                           (double)segmenter_horizon(sides[1].segmenter)) *
                                          FRAME_SECONDS);
}

static int take_stereo(AudioWriter *base, const float *interleaved, size_t count)
{
    return stereo_delay_push(((Transcriber *)base)->delay, interleaved, count);
}

static int finish(AudioWriter *base)
{
    Transcriber *transcriber = (Transcriber *)base;
    if (transcriber->delay && stereo_delay_finish(transcriber->delay) < 0)
        return -1;
    for (int i = 0; i < base->format.channels; i++)
        if (segmenter_finish(transcriber->sides[i].segmenter) < 0)
            return -1;
    RecognitionOptions both = transcriber->sides[0].options;
    for (int i = 0; i < MAX_LANGUAGES; i++)
        both.evidence[i] += transcriber->sides[1].options.evidence[i];
    if (transcriber->talkers.forced && !transcriber->talkers.were_apart && both.source)
        log_warning("%s: its channels were not split, which takes exactly two that differ",
                    both.source);
    return release_until(transcriber, INFINITY) < 0
               ? -1
               : transcriber->sink.finish(transcriber->sink.context,
                                          spoken_language(transcriber->recognizer, &both),
                                          seconds_so_far(transcriber));
}

static void release(TextSink sink)
{
    if (sink.destroy)
        sink.destroy(sink.context);
}

static void destroy(AudioWriter *base)
{
    Transcriber *transcriber = (Transcriber *)base;
    release(transcriber->sink);
    for (int i = 0; i < SIDES; i++)
        segmenter_destroy(transcriber->sides[i].segmenter);
    while (transcriber->queue)
        drop_first(transcriber);
    free(transcriber->delay);
    free(transcriber);
}

AudioWriter *transcriber_create(const RecognitionModels *recognition, TextSink sink, Error *error)
{
    const int channels = recognition->options.channels == CHANNELS_MIXED ? 1 : SIDES;
    Transcriber *transcriber =
        recognizer_check(recognition->recognizer, &recognition->options, error) < 0
            ? NULL
            : allocate(sizeof *transcriber, error);
    if (!transcriber) {
        release(sink);
        return NULL;
    }
    *transcriber = (Transcriber){
        .base = {{SPEECH_RATE, channels}, channels == 1 ? take_mono : take_stereo, finish, destroy},
        .recognizer = recognition->recognizer,
        .sink = sink,
        .error = error};
    talkers_init(&transcriber->talkers, SPEECH_RATE,
                 recognition->options.channels == CHANNELS_SPLIT);
    if (channels == SIDES)
        transcriber->delay = stereo_delay_create(
            SPEECH_RATE, TALKERS_AHEAD, (StereoHandler){begin_frame, take_delayed, transcriber});
    for (Side *side = transcriber->sides; side < transcriber->sides + channels; side++) {
        *side = (Side){transcriber,
                       segmenter_create(recognition->detector, PAUSE_FRAMES, take_segment, side),
                       recognition->options, 0};
        if (!side->segmenter || (channels == SIDES && !transcriber->delay)) {
            error_describe(error, "out of memory");
            destroy(&transcriber->base);
            return NULL;
        }
    }
    return &transcriber->base;
}
