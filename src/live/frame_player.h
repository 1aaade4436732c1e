/* Decodes a frame, conceals a lost frame, or makes comfort noise for a pause. */
#ifndef LIVE_FRAME_PLAYER_H
#define LIVE_FRAME_PLAYER_H

#include "models/base/error.h"
#include "src/live/link/jitter.h"

typedef struct FramePlayer FramePlayer;

/* `flags` are a decoder's. It starts on `model`, and then follows the frames. NULL on failure. */
FramePlayer *frame_player_create(const SpeechcodecModel *model, int rate, unsigned flags,
                                 Error *error);
void frame_player_destroy(FramePlayer *player);

int frame_player_rate(const FramePlayer *player);
/* Returns `*count` samples with room for PACER_MAX_GROWTH more, valid until the next call. */
float *frame_player_render(FramePlayer *player, Playout playout, int *count);
/* Drops the comfort noise, so that pauses are silent until new background frames come. */
void frame_player_forget_noise(FramePlayer *player);

#endif
