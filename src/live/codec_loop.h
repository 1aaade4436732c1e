/*
 * The way from the microphone to the speaker: straight through the codec, or by way of a peer. In
 * the other modes it only holds the settings, and names the model.
 */
#ifndef LIVE_CODEC_LOOP_H
#define LIVE_CODEC_LOOP_H

#include "src/formats/coded/encoding.h"
#include "src/live/devices/devices.h"
#include "src/live/frame_player.h"
#include "src/live/meters.h"

typedef struct {
    Settings settings;
    Meters *meters;
    Devices *devices; /* the owner sets this before use */
    SpeechcodecModel *model;
    Encoding *encoding;
    /* For a model without a speech detector: the built-in one, and the frame that waits for it. */
    SpeechcodecModel *detector;
    Encoding *detecting;
    uint16_t waiting[SPEECHCODEC_MAX_CODEBOOKS];
    FramePlayer *player;
    Link *link; /* only in link mode; not yet bound */
} CodecLoop;

/* Opens no device and no socket. Returns NULL on failure. */
CodecLoop *codec_loop_create(const Settings *settings, Meters *meters, Error *error);
void codec_loop_destroy(CodecLoop *loop);

/* Whether `running` can take the settings of `wanted` and carry on without a break. */
bool codec_loop_can_become(const CodecLoop *running, const CodecLoop *wanted);

/* Takes mono at the model's rate, in pieces far shorter than a frame. */
void codec_loop_hear(CodecLoop *loop, const float *samples, size_t count);
/* Takes in packets, and plays what is due. */
void codec_loop_poll(CodecLoop *loop, double now);

#endif
