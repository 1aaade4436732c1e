/*
 * The family speechd-pulse-1, that of builtin-1.
 *
 * Code 0 picks a pitch contour. Code 1 holds the level in its low 4 bits, and picks a correction to
 * the contour. A lost frame is predicted by the heads.
 */
#ifndef MODELS_PULSE1_PULSE1_H
#define MODELS_PULSE1_PULSE1_H

#include "models/vocoder/model.h"

enum {
    CORRECTIONS = CODEBOOK_SIZE / LEVELS,
    PROSODY_CODES = 2,
    VALUES = (CODEBOOKS - PROSODY_CODES) * DIGITS,
};

/* The scheme's tables. */
typedef struct {
    const Kernels *kernels;
    const int32_t *contours, *corrections;
    const float *contour_distances, *correction_distances; /* packed matrices, for the search */
} PitchTables;

extern const Scheme pulse1_scheme;

/*
 * In a pause only the first values are coded. The later digits are all PAUSE_DIGIT, which costs
 * almost no bits. `depth` is how far the frame's level is below the peak.
 */
enum { PAUSE_DIGIT = 1, PAUSE_CODE = PAUSE_DIGIT * (CODEBOOK_SIZE - 1) / (DIGIT_BASE - 1) };
int free_values(float depth);

#endif
