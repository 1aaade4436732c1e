/* Pitch and level as the encoder and the decoder see them: never the level itself, only changes. */
#ifndef MODELS_PULSE_PROSODY_H
#define MODELS_PULSE_PROSODY_H

#include "models/pulse/quantizer.h"

enum { PROSODY_FEATURES = FRAME_HOPS + 3 };

/* Starts as all zeros. */
typedef struct {
    bool started;
    float level, peak;
} Prosody;

void prosody_next(Prosody *prosody, Cell features[PROSODY_FEATURES], const Frame *frame);

/*
 * In a pause the later digits are all PAUSE_DIGIT, which costs almost no bits to range-code.
 * `depth` is how far the frame's level is below the peak.
 */
enum { PAUSE_DIGIT = 1, PAUSE_CODE = PAUSE_DIGIT * (CODEBOOK_SIZE - 1) / (DIGIT_BASE - 1) };
int free_values(float depth);
void thin_out_pause(uint16_t *codes, float depth);

#endif
