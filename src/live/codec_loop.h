/* The codec as the audio loop runs it: an encoder with VAD, and a player for frames. */
#ifndef LIVE_CODEC_LOOP_H
#define LIVE_CODEC_LOOP_H

#include "src/formats/coded/encoding.h"
#include "src/live/frame_player.h"
#include "src/settings/settings.h"

/* Gets all of a frame's codes, and its probability of speech. */
typedef void (*LiveFrameHandler)(void *context, const uint16_t *codes, float speech);

typedef struct {
    CodecSettings settings; /* less the model's name and the codebook count */
    unsigned decoder_flags;
    bool builtin;
    SpeechcodecModel *model;
    FramePlayer *player; /* NULL, like `encoding`, if the model is open only to be named */
    Encoding *encoding;
    /* For a model without VAD: the built-in model's, and the frame that awaits its verdict. */
    SpeechcodecModel *detector;
    Encoding *detecting;
    uint16_t waiting[SPEECHCODEC_MAX_CODEBOOKS];
    LiveFrameHandler handler;
    void *context;
} CodecLoop;

/*
 * Unless it `codes`, only the model's name and limits are loaded. Returns `running`, which may be
 * NULL, if that already is what the settings ask for, and NULL on failure.
 */
CodecLoop *codec_loop_open(const Settings *settings, bool codes, CodecLoop *running, Error *error);
void codec_loop_destroy(CodecLoop *loop);

/* Takes mono at the model's rate, in pieces far shorter than a frame. */
void codec_loop_hear(CodecLoop *loop, const float *samples, size_t count, LiveFrameHandler handler,
                     void *context);
/* The seconds that a sample spends in the encoder and the decoder. */
double codec_loop_delay(const CodecLoop *loop);

#endif
