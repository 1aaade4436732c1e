/*
 * The embed/sample heads of MOSS-TTS-Nano. They turn a row into the global transformer's input, and
 * its result into the next frame: a local stage decides whether to go on, then draws the codes.
 */
#ifndef MODELS_MOSS_TTS_HEADS_H
#define MODELS_MOSS_TTS_HEADS_H

#include "models/moss/codes.h"
#include "models/nn/sampler.h"
#include "models/nn/stage.h"

enum {
    NO_CODE = MOSS_CODEBOOK_SIZE,
    /* Control tokens in the text vocabulary. */
    ID_AUDIO_START = 6,
    ID_AUDIO_END = 7,
    ID_REFERENCE_FRAME = 8,
    ID_SPOKEN_FRAME = 9,
    FRAME_DRAWS = 1 + MOSS_CODEBOOKS,
};

typedef struct {
    int32_t text;
    int32_t codes[MOSS_CODEBOOKS]; /* or NO_CODE */
} Row;

typedef struct {
    int width;
    Linear text, codes[MOSS_CODEBOOKS]; /* each is an embedding and an output head */
    Stage local;
} SpeechHeads;

typedef struct {
    const SpeechHeads *heads;
    StageState local;
    Sampling sampling;
    float go_logit, stop_logit;
    Cell *logits; /* [codebook][code], of the latest frame and before any penalty */
    Cell *embedding;
    int16_t *narrow;
    bool seen[MOSS_CODEBOOKS][MOSS_CODEBOOK_SIZE];
} SpeechHeadsState;

/* Loads the global or the local transformer. `loader` points at its options. */
void speech_stage_load(Stage *stage, const Loader *loader, const char *name, int layers,
                       int context);

void speech_heads_load(SpeechHeads *heads, const Loader *loader);
/* Sets the publisher's sampling parameters. */
void speech_heads_state_init(SpeechHeadsState *state, const SpeechHeads *heads, Arena *arena);
/* Resets the repetition penalty. */
void speech_heads_forget(SpeechHeadsState *state);

void speech_heads_embed(const SpeechHeads *heads, Cell *out, const Row *row);

/* Begins a frame from the global hidden state. Returns the probability that speech continues. */
double speech_heads_begin(SpeechHeadsState *state, const Cell *hidden);
/*
 * Samples the frame's first `codebooks` codes, using one of `draws` for each. The caller has set
 * `row->text`.
 */
void speech_heads_draw(SpeechHeadsState *state, Row *row, const float *draws, int codebooks);

#endif
