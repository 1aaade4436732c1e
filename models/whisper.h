/* Whisper: an encoder over a whole window of audio, and a decoder of text that attends to it. */
#ifndef MODELS_WHISPER_H
#define MODELS_WHISPER_H

#include "dsp/signal/mel.h"
#include "models/nn/stage.h"

enum { WHISPER_POSITIONS = 1500, WHISPER_POSITION_SAMPLES = 2 * MEL_HOP, WHISPER_CONTEXT = 448 };

typedef struct {
    int bands;
    Linear convolutions[2];
    const float *audio_positions, *text_positions;
    Stage encoder, decoder;
    Linear head; /* tied to the embedding */
} Whisper;

typedef struct {
    const Whisper *model;
    StageState encoder, decoder;
    Cell *taps, *convolved, *logits;
    int16_t *narrow;
    float *keys, *queries; /* of one head of cross-attention */
} WhisperState;

void whisper_load(Whisper *model, const Loader *loader);
void whisper_state_init(WhisperState *state, const Whisper *model, Arena *arena);

/* Takes [2 * positions][bands]. The model was trained only on WHISPER_POSITIONS. */
void whisper_encode(WhisperState *state, const float *features, int positions, Stopper stopper);
/* Keeps the first `kept` tokens of context and feeds `count` more. Returns the next logits. */
float *whisper_decode(WhisperState *state, int kept, const int32_t *tokens, int count);

typedef struct {
    int layer, head;
} WhisperHead;

/*
 * The cross-attention logits of one decoder head, for `count` tokens that were read from `first`
 * on, over the first `positions` of the audio. `scores` is [count][PADDED(positions)].
 */
void whisper_attention(WhisperState *state, WhisperHead head, int first, int count, int positions,
                       float *scores);

#endif
