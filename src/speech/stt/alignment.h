/* Where in the audio each token of a draft was heard, from Whisper's cross-attention. */
#ifndef SPEECH_STT_ALIGNMENT_H
#define SPEECH_STT_ALIGNMENT_H

#include "src/speech/stt/decoding.h"

/* Matrices have a row for each token, from the step that chose it, and a column for each position.
 */
typedef struct {
    int rows, positions;
    float *head, *attention, *match;
    uint8_t *moves;
} Alignment;

/* Check arena->failed afterwards. */
void alignment_init(Alignment *alignment, Arena *arena);

/* The decoder must still hold the draft, of which the last token is text or a timestamp after it.
 */
void alignment_measure(Alignment *alignment, Decoding *decoding, const Draft *draft, int positions);

/* The position that a token attends to most. */
int alignment_peak(const Alignment *alignment, int token);

/*
 * Shares the positions [from, to) among the tokens [first, last] by dynamic time warping, and sets
 * their places in `starts`.
 */
void alignment_warp(Alignment *alignment, int first, int last, int from, int to, int *starts);

#endif
