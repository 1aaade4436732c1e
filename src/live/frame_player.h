/* Makes sound of what is due: a frame, a lost frame, or the comfort noise of a pause. */
#ifndef LIVE_FRAME_PLAYER_H
#define LIVE_FRAME_PLAYER_H

#include "src/live/link/jitter.h"

typedef struct Player Player;

/* `flags` are the decoder's. Returns NULL when memory runs out. */
Player *player_create(const SpeechcodecModel *model, unsigned flags);
void player_destroy(Player *player);

int player_rate(const Player *player);
/* Returns `*count` samples with room for PACER_MAX_GROWTH more, valid until the next call. */
float *player_render(Player *player, Playout playout, int *count);
/* Pauses are silent until the peer is heard again. */
void player_forget_noise(Player *player);

#endif
