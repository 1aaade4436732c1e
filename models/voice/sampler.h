/*
 * Draws a frame's 16 codes from the codec's heads. The heads know which codes follow which in
 * speech, and the voice says what this frame should be. Each choice's chance is the heads' times a
 * Gaussian around the voice's aim: a product of experts.
 */
#ifndef MODELS_VOICE_SAMPLER_H
#define MODELS_VOICE_SAMPLER_H

#include "models/voice/model.h"

typedef struct {
    float pitch[FRAME_HOPS]; /* log2 Hz */
    float level;
    const Cell *tokens[FRAME_HOPS]; /* HOP_TOKEN each, for the stage that aims the values */
} FrameTarget;

typedef struct {
    const VoiceModel *model;
    HeadsState heads;
    StageState values;
    Prosody prosody;
    Frame previous;
    int frames;
    uint64_t *random;
} Sampler;

/* Check arena->failed afterwards. */
void sampler_init(Sampler *sampler, const VoiceModel *model, Arena *arena);
/* While `*random` is 0, every choice is the likeliest. */
void sampler_begin(Sampler *sampler, uint64_t *random);
void sampler_draw(Sampler *sampler, uint16_t codes[CODEBOOKS], const FrameTarget *target);

#endif
