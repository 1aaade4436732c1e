/*
 * Aligns a hypothesis with its audio, by Whisper's cross-attention: the times of its tokens and
 * words, and any speech that it skipped.
 */
#ifndef SPEECH_STT_ALIGNMENT_H
#define SPEECH_STT_ALIGNMENT_H

#include "src/speech/stt/decoding.h"
#include "src/speech/stt/segmenter.h"

/* Each matrix has a row for each token and a column for each encoder position. */
typedef struct {
    int rows, positions;
    float *head, *attention, *match;
    uint8_t *moves;
} Alignment;

/* Check arena->failed afterwards. */
void alignment_init(Alignment *alignment, Arena *arena);

/* The decoder must still hold the hypothesis, which ends in text or a closing timestamp. */
void alignment_measure(Alignment *alignment, Decoding *decoding, const Hypothesis *hypothesis,
                       int positions);

/*
 * Aligns the tokens [first, last] with the positions [from, to) by dynamic time warping, and writes
 * each token's first position to `starts`.
 */
void alignment_warp(Alignment *alignment, int first, int last, int from, int to, int *starts);

/*
 * Builds a phrase from the text tokens [first, end). `starts` has a position for each of them and
 * for `end`, and word times count from position 0. Punctuation alone makes no word.
 */
void phrase_from_tokens(Phrase *phrase, const Vocabulary *vocabulary, const Hypothesis *hypothesis,
                        const int *starts, int first, int end);

enum { FRAME_POSITIONS = FRAME / WHISPER_POSITION_SAMPLES, MAX_SPANS = 32 };

/* The frames [from, to), and the tokens [first, end) spoken in them. A gap has no tokens. */
typedef struct {
    int from, to, first, end;
} Span;

typedef struct {
    Span spans[MAX_SPANS];
    int count;
} Coverage;

/*
 * Divides the segment into spans of text and gaps of skipped speech. No gap covers the whole
 * segment. The hypothesis must have text, and `alignment` must have been measured on it.
 */
void coverage_find(Coverage *coverage, const Vocabulary *vocabulary, const Hypothesis *hypothesis,
                   const Alignment *alignment, const Segment *segment);

#endif
