/* MOSS-TTS-Nano: a global transformer reads a prompt and the frames so far, and the heads go on. */
#ifndef MODELS_MOSS_TTS_H
#define MODELS_MOSS_TTS_H

#include "models/moss/tts_heads.h"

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

/* Starts an utterance. The prefix shared with the last prompt, such as the voice, stays cached. */
void speech_prompt(SpeechState *state, const Reference *reference, const int32_t *text, int tokens);
/* The global transformer's hidden state, from which the heads make the next frame. */
const Cell *speech_hidden(const SpeechState *state);
/* Feeds a generated frame back, at most MAX_SPOKEN_FRAMES times in an utterance. */
void speech_hear(SpeechState *state, const Row *frame);

#endif
