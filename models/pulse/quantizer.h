/*
 * What a frame's 16 codes mean.
 *
 * Code 0 picks a pitch contour. Code 1 holds the level in its low 4 bits, and picks a correction to
 * the contour. Each later code is five base-4 digits, lowest first, one for each value.
 */
#ifndef MODELS_PULSE_QUANTIZER_H
#define MODELS_PULSE_QUANTIZER_H

#include "dsp/vocoder/grid.h"
#include "models/nn/loader.h"

enum {
    CODEBOOKS = 16,
    MIN_CODEBOOKS = 4,
    CODEBOOK_SIZE = 1024,
    CORRECTIONS = CODEBOOK_SIZE / LEVELS,
    PROSODY_CODES = 2,
    VALUE_CODES = CODEBOOKS - PROSODY_CODES,
    DIGITS = 5,
    DIGIT_BASE = 4,
    VALUES = VALUE_CODES * DIGITS,
    /*
     * Three outputs for each value: its target, the error feedback that it takes, and the feedback
     * that it passes on.
     */
    TARGETS = 3 * VALUES,
};

#define PITCH_CENTRE 7.3f

/* In fixed point, because the heads read it. */
typedef struct {
    int32_t pitch[FRAME_HOPS]; /* octaves from PITCH_CENTRE */
    int32_t level;
    int32_t values[VALUES]; /* zeros where codes are absent */
    int codebooks;
    bool lost; /* the frame was concealed */
} Frame;

typedef struct {
    const Kernels *kernels;
    const int32_t *contours, *corrections;
    const float *contour_distances, *correction_distances; /* packed matrices, for the search */
} Quantizer;

void quantizer_load(Quantizer *quantizer, const Loader *loader);

/* Sets codes 0 and 1, with a level of 0. */
void quantize_pitch(const Quantizer *quantizer, uint16_t *codes, const float pitch[FRAME_HOPS],
                    const float weight[FRAME_HOPS]);

/* Values are rounded in turn, and the later ones shift to make up for each error. */
typedef struct {
    const float *outputs;  /* the TARGETS of a frame stage */
    const float *feedback; /* [from][to] */
    float owed[VALUES];
} Rounding;

/* What the next value should be, between -2 and 2. A digit stands for itself less 1.5. */
float rounding_value(const Rounding *rounding, int index);
void rounding_settle(Rounding *rounding, int index, float value, int digit);
/* Sets the codes after the first two, with the nearest digits. */
void quantize_values(uint16_t *codes, const float *outputs, const float *feedback);

/* Every code is below CODEBOOK_SIZE. */
void dequantize_frame(const Quantizer *quantizer, Frame *frame, const uint16_t *codes,
                      int codebooks);

/* Keeps a frame's pitch within PITCH_MIN and PITCH_MAX. */
int32_t clamp_pitch(int32_t pitch);
/* Gives log2 Hz. */
void frame_pitch(const Frame *frame, float pitch[FRAME_HOPS]);

#endif
