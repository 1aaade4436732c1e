/*
 * The family speechd-pulse-2, that of builtin-2.
 *
 * Code 0 is 16 x note + level, where the note is one of 64 pitches. All later codes are learned,
 * and the decoder takes each hop's pitch from them. It also conceals a lost frame by itself.
 */
#ifndef MODELS_PULSE2_PULSE2_H
#define MODELS_PULSE2_PULSE2_H

#include "models/vocoder/model.h"

extern const Scheme pulse2_scheme;

#endif
