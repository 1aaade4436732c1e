#include "src/speech/stt/transcriber.h"

#include <stdlib.h>

/* Whisper does better with whole sentences, so short pauses do not cut. */
enum { PAUSE_FRAMES = 12 };

typedef struct {
    AudioWriter base;
    RecognitionModels recognition;
    TextSink sink;
    Error *error;
    Segmenter *segmenter;
    int64_t samples;
} Transcriber;

static int take_segment(void *context, const Segment *segment)
{
    Transcriber *transcriber = context;
    Recognition result;
    if (recognize(transcriber->recognition.recognizer, &transcriber->recognition.listening,
                  segment->samples, (size_t)segment->frames * FRAME, &result,
                  transcriber->error) < 0)
        return -1;
    return *result.text ? transcriber->sink.utterance(transcriber->sink.context, segment, &result,
                                                      (double)transcriber->samples / SPEECH_RATE)
                        : 0;
}

static int take_samples(AudioWriter *base, const float *samples, size_t count)
{
    Transcriber *transcriber = (Transcriber *)base;
    transcriber->samples += (int64_t)count;
    return segmenter_push(transcriber->segmenter, samples, count);
}

static int finish(AudioWriter *base)
{
    Transcriber *transcriber = (Transcriber *)base;
    const RecognitionModels *recognition = &transcriber->recognition;
    if (segmenter_finish(transcriber->segmenter) < 0)
        return -1;
    return transcriber->sink.finish(
        transcriber->sink.context, language_heard(recognition->recognizer, &recognition->listening),
        (double)transcriber->samples / SPEECH_RATE);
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
    segmenter_destroy(transcriber->segmenter);
    free(transcriber);
}

AudioWriter *transcriber_create(const RecognitionModels *recognition, TextSink sink, Error *error)
{
    Transcriber *transcriber =
        recognizer_check(recognition->recognizer, &recognition->listening, error) < 0
            ? NULL
            : malloc(sizeof *transcriber);
    if (transcriber) {
        *transcriber = (Transcriber){
            {{SPEECH_RATE, 1}, take_samples, finish, destroy},
            *recognition,
            sink,
            error,
            segmenter_create(recognition->detector, PAUSE_FRAMES, take_segment, transcriber),
            0};
        if (transcriber->segmenter)
            return &transcriber->base;
    }
    error_describe(error, "out of memory");
    release(sink);
    free(transcriber);
    return NULL;
}
