/* Decodes a stretch of audio again and again, until a draft can be believed. */
#ifndef SPEECH_STT_ATTEMPTS_H
#define SPEECH_STT_ATTEMPTS_H

#include "src/speech/stt/decoding.h"
#include "src/speech/stt/recognizer.h"

typedef enum {
    VERDICT_TEXT,
    VERDICT_NOTHING, /* no speech, or the work was stopped */
    VERDICT_DIVIDE   /* the parts before and after `cut` will do better than the whole */
} Verdict;

/* Set the fields up to is_gap. */
typedef struct {
    Decoding *decoding;
    const Listening *listening;
    const Segment *segment;
    const TokenList *prompt;
    int language;            /* -1 detects it */
    bool may_divide, is_gap; /* a gap is what a draft of more audio skipped */
    int cut;                 /* a frame */
    Impression impression;
    DraftRequest request;
    Draft draft;
} Attempts;

/* With VERDICT_TEXT, the draft has some, and is what the decoder holds. */
Verdict attempt_all(Attempts *attempts);

#endif
