/*
 * Aligns a draft with its audio, by Whisper's cross-attention: the times of its tokens and words,
 * and any speech that it skipped.
 */
#ifndef SPEECH_STT_ALIGNMENT_H
#define SPEECH_STT_ALIGNMENT_H

#include "src/speech/stt/decoding.h"
#include "src/speech/stt/segmenter.h"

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
void alignment_measure(Alignment *alignment, Decoding *decoding, const Hypothesis *hypothesis,
                       int positions);

/*
 * Shares the positions [from, to) among the tokens [first, last] by dynamic time warping, and sets
 * their places in `starts`.
 */
void alignment_warp(Alignment *alignment, int first, int last, int from, int to, int *starts);

/*
 * Spells a draft's tokens of text [first, end). `starts` has a position for each of them and for
 * `end`, and the words' times count from position 0. Punctuation alone makes no word.
 */
void phrase_from_tokens(Phrase *phrase, const Vocabulary *vocabulary, const Hypothesis *hypothesis,
                        const int *starts, int first, int end);

enum { FRAME_POSITIONS = FRAME / WHISPER_POSITION_SAMPLES, MAX_SPANS = 32 };

/* The frames [from, to) and the tokens [first, end) that were heard in them. A gap has no tokens.
 */
typedef struct {
    int from, to, first, end;
} Span;

typedef struct {
    Span spans[MAX_SPANS];
    int count;
} Coverage;

/* The draft has some text, and `alignment` was measured on it. No gap is the whole segment. */
void coverage_find(Coverage *coverage, const Vocabulary *vocabulary, const Hypothesis *hypothesis,
                   const Alignment *alignment, const Segment *segment);

#endif
