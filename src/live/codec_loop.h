/* The codec as the audio loop runs it: an encoder with VAD, and a player for frames. */
#ifndef LIVE_CODEC_LOOP_H
#define LIVE_CODEC_LOOP_H

#include "src/formats/coded/frame_sink.h"
#include "src/live/link/jitter.h"
#include "src/settings/settings.h"

/* Decodes a frame, conceals a lost frame, or makes comfort noise for a pause. */

typedef struct FramePlayer FramePlayer;

/* Returns `*count` samples with room for PACER_MAX_GROWTH more, valid until the next call. */
float *frame_player_render(FramePlayer *player, Playout playout, int *count);
/* Drops the comfort noise, so that pauses are silent until new background frames come. */
void frame_player_forget_noise(FramePlayer *player);

/* Gets all of a frame's codes, with its activity. */
typedef void (*LiveFrameHandler)(void *context, const SpeechcodecFrame *frame);

typedef struct {
    CodecSettings settings; /* less the model's name and the codebook count */
    SpeechcodecModel *model;
    FramePlayer *player; /* NULL, like `encoder`, if the model is open only to be named */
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
int codec_loop_played_rate(const CodecLoop *loop);
/* The seconds that a sample spends in the encoder and the decoder. */
double codec_loop_delay(const CodecLoop *loop);

#endif
