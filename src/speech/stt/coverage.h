/* Finds the speech that a draft skipped, and divides the draft and its audio around that. */
#ifndef SPEECH_STT_COVERAGE_H
#define SPEECH_STT_COVERAGE_H

#include "src/speech/stt/alignment.h"
#include "src/speech/stt/segmenter.h"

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
void coverage_find(Coverage *coverage, const Vocabulary *vocabulary, const Draft *draft,
                   const Alignment *alignment, const Segment *segment);

#endif
