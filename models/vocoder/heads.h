/*
 * The heads: a global stage reads past frames, and a local stage predicts the next frame's codes in
 * turn. All of it is fixed point, so every machine computes the same probabilities.
 *
 * A code is predicted as one or more fields, such as five digits, and every choice for a field is a
 * symbol with its own embedding and output row. The global stage also adds a hint to each logit,
 * which lets the local stage be narrow.
 */
#ifndef MODELS_VOCODER_HEADS_H
#define MODELS_VOCODER_HEADS_H

#include "models/nn/stage.h"
#include "models/vocoder/frame.h"

/* The most frames between restarts, which is the length of the stored RoPE table. */
enum { HEADS_MAX_FRAMES = 64 };
enum { HEADS_BATCH = 18 };

/* A code's fields, lowest first. `symbols` is the sum of their sizes. */
typedef struct {
    int count, symbols;
    int sizes[DIGITS];
} Fields;

typedef struct {
    int prosody_codes; /* those before the codes of digits */
    Fields prosody[2];
    /* The first codes whose logits the local stage and the hints add to. Each is 0 or 1. */
    int first_local, first_hinted;
    bool differential; /* code 0's fields are coded as steps from the last frame's, wrapped round */
    /* The global stage's inputs after the values, and its outputs after the hints. */
    int features, forecast_size;
    void (*describe)(int32_t *features, const FrameParams *frame);
} HeadsLayout;

typedef struct {
    const Fields *fields;
    int hints; /* where they start in the global stage's outputs */
    Linear logits;
    const int32_t *embedding; /* [symbol][width] */
    const int32_t *pairs;     /* [chosen symbol][symbol], added to the later fields' logits */
} CodeHead;

typedef struct {
    const HeadsLayout *layout;
    Stage frames, local;
    int width;
    CodeHead codes[CODEBOOKS];
} Heads;

typedef struct {
    const Heads *heads;
    StageState frames, local;
    int current;    /* which of the frames that were read together is being followed */
    int first_code; /* of the latest frame that was chosen or followed */
    Cell *logits;
    int16_t *narrow;
} HeadsState;

/*
 * Codes one field, given count + 1 cumulative frequencies. A range encoder writes `known` and
 * returns it. A range decoder or a sampler ignores `known` and returns its own symbol.
 */
typedef int (*FieldChooser)(void *context, const uint32_t *cumulative, int count, int known);

void heads_load(Heads *heads, const HeadsLayout *layout, const Loader *loader);
void heads_state_init(HeadsState *state, const Heads *heads, Arena *arena);

/* Feeds the frame before the one to predict. NULL resets the history, and must come first. */
void heads_read(HeadsState *state, const FrameParams *previous);
/* Feeds up to HEADS_BATCH known frames at once. Raise `current` to predict after the next one. */
void heads_read_ahead(HeadsState *state, const FrameParams *previous, int count);

/* Has `choose` pick each field in turn, and stores the codes. */
void heads_choose_codes(HeadsState *state, uint16_t *codes, int codebooks, FieldChooser choose,
                        void *context);
/* For known codes: gives `choose` the same frequencies as above, but in one batched step. */
void heads_follow_codes(HeadsState *state, const uint16_t *codes, int codebooks,
                        FieldChooser choose, void *context);
/* The global stage's last outputs, for a family that predicts lost frames by them. */
const int32_t *heads_forecast(const HeadsState *state);

#endif
