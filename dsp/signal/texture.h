/*
 * A frame's features for the classifier: spectral shape, spectral flux, how long the fine structure
 * persists, since notes hold their pitch and speech does not, and how many pitches explain it. They
 * cover only 0 to 4 kHz, so that telephone audio is classified alike. train/music.py mirrors them.
 */
#ifndef DSP_SIGNAL_TEXTURE_H
#define DSP_SIGNAL_TEXTURE_H

#include "dsp/kernels/kernels.h"

enum { TEXTURE_FEATURES = 76, TEXTURE_FRAME = 1280 /* samples at 16 kHz */ };

typedef struct Texture Texture;

/* `kernels` must outlast it. Returns NULL when memory runs out. */
Texture *texture_create(const Kernels *kernels);
void texture_destroy(Texture *texture);

/* Returns whether the frame holds a pure tone above that band. */
bool texture_measure(Texture *texture, float features[TEXTURE_FEATURES],
                     const float frame[TEXTURE_FRAME]);

#endif
