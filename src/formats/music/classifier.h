/* Finds the frames that the built-in models cannot code: music, tones and the like. */
#ifndef FORMATS_MUSIC_CLASSIFIER_H
#define FORMATS_MUSIC_CLASSIFIER_H

#include <stdbool.h>
#include <stddef.h>

#include "models/base/error.h"

enum { MUSIC_DELAY = 64 }; /* the classifier's greatest latency, in frames */

typedef struct MusicClassifier MusicClassifier;
/* Is called for each frame in turn. Returning -1 aborts. */
typedef int (*VerdictHandler)(void *context, bool is_music);

/* Returns NULL on failure. */
MusicClassifier *music_classifier_create(VerdictHandler handler, void *context, Error *error);
void music_classifier_destroy(MusicClassifier *classifier);

/* Takes mono at SPEECH_RATE. Both fail only if the handler does. */
int music_classifier_push(MusicClassifier *classifier, const float *samples, size_t count);
int music_classifier_finish(MusicClassifier *classifier);

#endif
