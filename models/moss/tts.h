/*
 * MOSS-TTS-Nano. A global transformer reads the prompt and the frames so far. The heads embed its
 * input rows and turn its output into the next frame: a local transformer decides whether speech
 * continues, and then samples the codes.
 */
#ifndef MODELS_MOSS_TTS_H
#define MODELS_MOSS_TTS_H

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

void speech_heads_load(SpeechHeads *heads, const Loader *loader);
/* Sets the publisher's sampling parameters. */
void speech_heads_state_init(SpeechHeadsState *state, const SpeechHeads *heads, Arena *arena);

void speech_heads_embed(const SpeechHeads *heads, Cell *out, const Row *row);

/* Begins a frame from the global hidden state. Returns the probability that speech continues. */
double speech_heads_begin(SpeechHeadsState *state, const Cell *hidden);
/*
 * Samples the frame's first `codebooks` codes, using one of `draws` for each. The caller has set
 * `row->text`.
 */
void speech_heads_draw(SpeechHeadsState *state, Row *row, const float *draws, int codebooks);

enum {
    MAX_REFERENCE_FRAMES = 375,
    MAX_PROMPT_TEXT = 128, /* in tokens */
    MAX_SPOKEN_FRAMES = 1000,
    TEMPLATE_ROWS = 78,
    MAX_PROMPT_ROWS = TEMPLATE_ROWS + MAX_REFERENCE_FRAMES + MAX_PROMPT_TEXT,
};

typedef struct {
    SpeechHeads heads;
    Stage global;
} SpeechModel;

/* A clip's codes, [frames][codebooks]. Without frames, the model picks a voice. */
typedef struct {
    const uint16_t *codes;
    int frames, codebooks;
    bool continued; /* speech carries on from the clip, so the text starts with its transcript */
} Reference;

typedef struct {
    const SpeechModel *model;
    StageState global;
    SpeechHeadsState heads;
    Row prompt[MAX_PROMPT_ROWS];
    int prompt_rows;
} SpeechState;

void speech_model_load(SpeechModel *model, const Loader *loader);
void speech_state_init(SpeechState *state, const SpeechModel *model, Arena *arena);

/* Starts a text. The prefix shared with the last prompt, such as the voice, stays cached. */
void speech_prompt(SpeechState *state, const Reference *reference, const int32_t *text, int tokens);
/* The global transformer's hidden state, from which the heads make the next frame. */
const Cell *speech_hidden(const SpeechState *state);
/* Feeds a generated frame back, at most MAX_SPOKEN_FRAMES times after a prompt. */
void speech_feed_frame(SpeechState *state, const Row *frame);

#endif
