/* Finds the frames that the built-in model cannot code: music, tones and the like. */
#ifndef FORMATS_MUSIC_DETECTOR_H
#define FORMATS_MUSIC_DETECTOR_H

#include <stdbool.h>
#include <stddef.h>

#include "models/base/error.h"

enum { MUSIC_DELAY = 64 }; /* the most frames that a verdict comes after its samples */

typedef struct MusicDetector MusicDetector;
/* Is called for each frame in turn. Returning -1 aborts. */
typedef int (*VerdictHandler)(void *context, bool is_music);

/* Returns NULL on failure. */
MusicDetector *music_detector_create(VerdictHandler handler, void *context, Error *error);
void music_detector_destroy(MusicDetector *detector);

/* Takes mono at SPEECH_RATE. Both fail only if the handler does. */
int music_detector_push(MusicDetector *detector, const float *samples, size_t count);
int music_detector_finish(MusicDetector *detector);

#endif
