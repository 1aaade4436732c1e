/*
 * Samples a frame's 16 codes as a product of experts. The codec's heads give a prior over codes,
 * and the voice gives a target for this frame. Each choice's probability is the prior times a
 * Gaussian around the target.
 */
#ifndef MODELS_VOICE_SAMPLER_H
#define MODELS_VOICE_SAMPLER_H

#include "models/voice/model.h"

typedef struct {
    float pitch[FRAME_HOPS]; /* log2 Hz */
    float level;
    const Cell *tokens[FRAME_HOPS]; /* HOP_TOKEN cells each, for the `frames` stage */
} FrameTarget;

typedef struct {
    const VoiceModel *model;
    HeadsState heads;
    StageState values;
    Prosody prosody;
    FrameParams previous;
    int frames;
    uint64_t *random;
} Sampler;

/* Check arena->failed afterwards. */
void sampler_init(Sampler *sampler, const VoiceModel *model, Arena *arena);
/* If `*random` is 0, sampling is greedy. */
void sampler_begin(Sampler *sampler, uint64_t *random);
void sampler_draw(Sampler *sampler, uint16_t codes[CODEBOOKS], const FrameTarget *target);

#endif
