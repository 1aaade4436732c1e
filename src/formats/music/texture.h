/*
 * What tells music from speech in a frame: the spectrum's shape and change, and how long its fine
 * detail lasts, since notes hold their pitch and speech does not. It looks only below 4 kHz, so
 * that a telephone's sound is judged alike. train/music.py mirrors it.
 */
#ifndef FORMATS_MUSIC_TEXTURE_H
#define FORMATS_MUSIC_TEXTURE_H

#include "dsp/signal/periodogram.h"
#include "dsp/vocoder/grid.h"

enum { TEXTURE_FEATURES = 46, TEXTURE_WINDOW = 1024, TEXTURE_BINS = 256, TEXTURE_HISTORY = 9 };

typedef struct {
    Kernels kernels;
    Periodogram *periodogram; /* NULL if memory ran out. The owner destroys it */
    float samples[TEXTURE_WINDOW + FRAME / 2];
    float details[TEXTURE_HISTORY][TEXTURE_BINS]; /* of the latest half frames */
    int newest;
    float peak;
} Texture;

/* `texture` starts as zeros. */
void texture_init(Texture *texture);
void texture_measure(Texture *texture, float features[TEXTURE_FEATURES], const float frame[FRAME]);

#endif
