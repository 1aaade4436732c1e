/*
 * Each split channel is segmented at its own pauses. To keep phrases in time order, a phrase is
 * queued until the other channel can no longer produce an earlier one: at most one segment later.
 */
#include "src/speech/stt/transcriber.h"

#include <math.h>
#include <stdlib.h>

/* Whisper does better with whole sentences, so short pauses do not cut. */
enum { PAUSE_FRAMES = 12, SIDES = 2 };

typedef struct Transcriber Transcriber;

typedef struct {
    Transcriber *transcriber;
    Segmenter *segmenter;
    RecognitionOptions options;
    double said_until;
} Side;

typedef struct Queued {
    struct Queued *next;
    Phrase phrase;
} Queued;

struct Transcriber {
    AudioWriter base;
    Recognizer *recognizer;
    TextSink sink;
    Error *error;
    int64_t samples;
    Side sides[SIDES];
    bool sides_differ; /* so far; mono comes here as two equal channels */
    Queued *queue;
};

static double seconds_so_far(const Transcriber *transcriber)
{
    return (double)transcriber->samples / SPEECH_RATE;
}

static int enqueue(Transcriber *transcriber, const Phrase *phrase)
{
    Queued **place = &transcriber->queue, *queued = malloc(sizeof *queued);
    if (!queued)
        return FAIL_NO_MEMORY(transcriber->error);
    while (*place && phrase_start(&(*place)->phrase) <= phrase_start(phrase))
        place = &(*place)->next;
    *queued = (Queued){*place, *phrase};
    *place = queued;
    return 0;
}

static void drop_first(Transcriber *transcriber)
{
    Queued *first = transcriber->queue;
    transcriber->queue = first->next;
    free(first);
}

static int release_until(Transcriber *transcriber, double seconds)
{
    while (transcriber->queue && phrase_start(&transcriber->queue->phrase) <= seconds) {
        if (transcriber->sink.phrase(transcriber->sink.context, &transcriber->queue->phrase) < 0)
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
    if (!transcriber->sides_differ)
        return transcriber->sink.phrase(transcriber->sink.context, phrase);
    phrase->talker = side == transcriber->sides ? "Left" : "Right";
    phrase->ends_line = true;
    return enqueue(transcriber, phrase);
}

static int take_segment(void *context, const Segment *segment)
{
    Side *side = context;
    const Transcriber *transcriber = side->transcriber;
    if (side != transcriber->sides && !transcriber->sides_differ)
        return 0;
    return recognize(transcriber->recognizer, &side->options, segment,
                     (PhraseHandler){take_phrase, side}, transcriber->error);
}

static int take_mono(AudioWriter *base, const float *samples, size_t count)
{
    Transcriber *transcriber = (Transcriber *)base;
    transcriber->samples += (int64_t)count;
    return segmenter_push(transcriber->sides[0].segmenter, samples, count);
}

static int take_stereo(AudioWriter *base, const float *interleaved, size_t count)
{
    Transcriber *transcriber = (Transcriber *)base;
    for (size_t size; count > 0; count -= size, interleaved += SIDES * size) {
        float left[FRAME], right[FRAME];
        size = count < FRAME ? count : FRAME;
        for (size_t i = 0; i < size; i++) {
            left[i] = interleaved[SIDES * i];
            right[i] = interleaved[SIDES * i + 1];
            transcriber->sides_differ |= left[i] != right[i];
        }
        if (take_mono(base, left, size) < 0 ||
            segmenter_push(transcriber->sides[1].segmenter, right, size) < 0)
            return -1;
    }
    return release_until(transcriber,
                         fmin((double)segmenter_horizon(transcriber->sides[0].segmenter),
                              (double)segmenter_horizon(transcriber->sides[1].segmenter)) *
                             FRAME_SECONDS);
}

static int finish(AudioWriter *base)
{
    Transcriber *transcriber = (Transcriber *)base;
    for (int i = 0; i < base->format.channels; i++)
        if (segmenter_finish(transcriber->sides[i].segmenter) < 0)
            return -1;
    RecognitionOptions both = transcriber->sides[0].options;
    for (int i = 0; i < MAX_LANGUAGES; i++)
        both.evidence[i] += transcriber->sides[1].options.evidence[i];
    if (base->format.channels == SIDES && !transcriber->sides_differ && both.source)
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
    free(transcriber);
}

AudioWriter *transcriber_create(const RecognitionModels *recognition, TextSink sink, Error *error)
{
    const int channels = recognition->options.split_channels ? SIDES : 1;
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
    for (Side *side = transcriber->sides; side < transcriber->sides + channels; side++) {
        *side = (Side){transcriber,
                       segmenter_create(recognition->detector, PAUSE_FRAMES, take_segment, side),
                       recognition->options, 0};
        if (!side->segmenter) {
            error_describe(error, "out of memory");
            destroy(&transcriber->base);
            return NULL;
        }
    }
    return &transcriber->base;
}
