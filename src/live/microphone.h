/* What stands between the microphone and a mode: levelling, muting and announcements. */
#ifndef LIVE_MICROPHONE_H
#define LIVE_MICROPHONE_H

#include "src/live/mode.h"

/* Starts as zeros. */
typedef struct {
    float decibels; /* the gain of audio.levelling */
    float power;    /* of recent sound, after that gain */
    double replaced,
        after; /* seconds since an announcement began, and still to be silent after it */
} Microphone;

/* Changes a short piece in place. */
void microphone_process(Microphone *microphone, Live *live, float *samples, size_t count,
                        bool silenced);

#endif
