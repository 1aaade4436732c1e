/*
 * What a frame's codes stand for, in both built-in families. The first codes hold the pitch and the
 * level, and each later one is five base-4 digits, lowest first, one for each learned value.
 */
#ifndef MODELS_VOCODER_FRAME_H
#define MODELS_VOCODER_FRAME_H

#include "dsp/vocoder/grid.h"
#include "models/nn/loader.h"

enum {
    CODEBOOKS = 16,
    CODEBOOK_SIZE = 1024,
    DIGITS = 5,
    DIGIT_BASE = 4,
    MAX_VALUES = (CODEBOOKS - 1) * DIGITS,
    /* A value's target, the error feedback that it takes, and the feedback that it passes on. */
    OUTPUTS_PER_VALUE = 3,
    LEVEL_FEATURES = 3,
    PROSODY_FEATURES = FRAME_HOPS + LEVEL_FEATURES,
};

#define PITCH_CENTRE 7.3f

/* A dequantised frame. It is in fixed point, because the heads read it. */
typedef struct {
    int32_t pitch[FRAME_HOPS]; /* octaves from PITCH_CENTRE */
    int32_t level;
    int32_t values[MAX_VALUES]; /* zeros where codes are absent */
    int codebooks;
    bool lost; /* the frame was concealed */
} FrameParams;

void dequantize_values(int32_t *values, const uint16_t *codes, int count);

/* The values that an embedding stands for, without rounding. */
void embed_values(int32_t *values, const float *embedding, int count);

/* What the features of the next frame are relative to. Starts as all zeros. */
typedef struct {
    bool started;
    float level, peak, pitch;
} Prosody;

/* The networks see only changes of level, so that they treat loud and quiet speech alike. */
void describe_level(Prosody *prosody, Cell features[LEVEL_FEATURES], float level);
/* Each hop's pitch, and then the level. */
void describe_prosody(Prosody *prosody, Cell features[PROSODY_FEATURES], const FrameParams *frame);

/* Noise shaping: values are rounded in turn, and the later ones shift to make up for each error. */
typedef struct {
    int count;
    const float *outputs;  /* of a frame stage: [OUTPUTS_PER_VALUE][count] */
    const float *feedback; /* [from][to] */
    float shifts[MAX_VALUES];
} Rounding;

/* What the next value should be, between -2 and 2. A digit stands for itself less 1.5. */
float rounding_value(const Rounding *rounding, int index);
void rounding_settle(Rounding *rounding, int index, float value, int digit);
/* Sets count / DIGITS codes, with the nearest digits. */
void quantize_values(uint16_t *codes, int count, const float *outputs, const float *feedback);

#endif
