/*
 * Barge-in: distinguishes a user's interruption from the assistant's own echo. The VAD mistakes
 * residual echo for speech, so a sound well above the echo's level only pauses the voice. If speech
 * continues after the echo must have ended, it is the user; otherwise the voice resumes.
 */
#ifndef LIVE_BARGE_IN_H
#define LIVE_BARGE_IN_H

#include <stdbool.h>

enum { BARGE_BLOCKS_PER_SECOND = 100, BARGE_HISTORY = 3 * BARGE_BLOCKS_PER_SECOND };

/* Starts as all zeros. Times are in blocks. */
typedef struct {
    float history[BARGE_HISTORY]; /* the microphone's power while the voice played, newest last */
    int known, loud_run, paused_for, echo_left;
    float threshold, peak; /* of the current pause */
} Barge;

typedef struct {
    float power;
    bool playing, speech;
    int echo_blocks; /* from the end of playing to the end of its echo */
} BargeBlock;

typedef enum {
    BARGE_LISTEN,
    BARGE_IGNORE,   /* the microphone may hold the assistant's voice */
    BARGE_PAUSE,    /* hold the voice, and listen */
    BARGE_INTERRUPT /* the user is talking: stop the voice */
} BargeVerdict;

BargeVerdict barge_step(Barge *barge, BargeBlock block);

#endif
