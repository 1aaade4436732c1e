/* The codec as the audio loop runs it: an encoder with VAD, and a receiver. */
#ifndef LIVE_CODEC_LOOP_H
#define LIVE_CODEC_LOOP_H

#include "src/formats/coded/frame_sink.h"
#include "src/settings/settings.h"

/* Gets all of a frame's codes, with its activity. */
typedef void (*LiveFrameHandler)(void *context, const SpeechcodecFrame *frame);

typedef struct {
    CodecSettings settings; /* less the model's name and the codebook count */
    SpeechcodecModel *model;
    int played_rate;
    SpeechcodecReceiver *receiver; /* NULL, like `encoder`, if the model is open only to be named */
    SpeechcodecPcmEncoder *encoder;
    /* For a model without VAD: a built-in model's, and the frame that waits for its result. */
    SpeechcodecModel *detector;
    SpeechcodecPcmEncoder *detecting;
    SpeechcodecFrame waiting;
    LiveFrameHandler handler;
    void *context;
} CodecLoop;

/*
 * Unless it `codes`, no weights are loaded. Returns `running`, which may be NULL, if that already
 * is what the settings ask for, and NULL on failure.
 */
CodecLoop *codec_loop_open(const Settings *settings, bool codes, CodecLoop *running, Error *error);
void codec_loop_destroy(CodecLoop *loop);

/* Takes mono at the model's rate, in pieces far shorter than a frame. */
void codec_loop_hear(CodecLoop *loop, const float *samples, size_t count, LiveFrameHandler handler,
                     void *context);
/* The seconds that a sample spends in the encoder and the decoder. */
double codec_loop_delay(const CodecLoop *loop);

#endif
