/* Makes sound of what is due: a frame, a lost frame, or the comfort noise of a pause. */
#ifndef LIVE_FRAME_PLAYER_H
#define LIVE_FRAME_PLAYER_H

#include "src/live/link/jitter.h"

typedef struct FramePlayer FramePlayer;

/* `flags` are the decoder's. Returns NULL when memory runs out. */
FramePlayer *frame_player_create(const SpeechcodecModel *model, unsigned flags);
void frame_player_destroy(FramePlayer *player);

int frame_player_rate(const FramePlayer *player);
/* Returns `*count` samples with room for PACER_MAX_GROWTH more, valid until the next call. */
float *frame_player_render(FramePlayer *player, Playout playout, int *count);
/* Pauses are silent until the peer is heard again. */
void frame_player_forget_noise(FramePlayer *player);

#endif
