/*
 * Watches one piece of moss-tts's speech for the ways that it goes wrong: it may run on and repeat
 * itself, fall silent, or stop early. Its publisher's samples take 2 to 4.5 frames a token.
 */
#ifndef SPEECH_TTS_MOSS_GUARD_H
#define SPEECH_TTS_MOSS_GUARD_H

#include <stdbool.h>
#include <stddef.h>

/* Starts as all zeros, but for `tokens`. */
typedef struct {
    int tokens;
    int frames, voiced, silent_run;
    double loudest;
} Guard;

typedef enum { SPEECH_FINE, SPEECH_RAN_ON, SPEECH_STALLED, SPEECH_TOO_SHORT } Verdict;

/* Until this is true, the model's stop token is ignored. */
bool guard_allows_stop(const Guard *guard);
/* Takes a frame's audio. Returns false if it only draws out a long silence. */
bool guard_keeps(Guard *guard, const float *samples, size_t count);
bool guard_demands_stop(const Guard *guard);
/* For a piece that has ended. */
Verdict guard_verdict(const Guard *guard);

#endif
