/* Finds the frames that the built-in models cannot code: music, tones, and voices that overlap. */
#ifndef MODELS_CLASSIFIER_H
#define MODELS_CLASSIFIER_H

#include "dsp/kernels/cpu.h"
#include "models/base/embedded.h"

enum { CLASSIFIER_DELAY = 64 }; /* its greatest latency, in frames */
enum { CLASS_SPEECH, CLASS_VOICES, CLASS_MUSIC };

typedef struct Classifier Classifier;
/* Gets each frame's class in turn. */
typedef void (*ClassHandler)(void *context, int found);

/* Returns NULL on failure. */
Classifier *classifier_create(Embedded weights, CpuLevel cpu, ClassHandler handler, void *context);
void classifier_destroy(Classifier *classifier);

/* Takes mono at 16 kHz. */
void classifier_push(Classifier *classifier, const float *samples, size_t count);
void classifier_finish(Classifier *classifier);

#endif
