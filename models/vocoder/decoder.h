/*
 * The decoder: a cascade from frames to the synthesiser's controls for each hop, in which each
 * stage has twice the tokens of the last. It also conceals lost frames, and predicts the treble.
 */
#ifndef MODELS_VOCODER_DECODER_H
#define MODELS_VOCODER_DECODER_H

#include "dsp/vocoder/synthesis.h"
#include "models/vocoder/model.h"

void decoder_load_reference(VocoderModel *model, const Loader *loader);
void decoder_load_natural(VocoderModel *model, const Loader *loader);

enum { CONCEALMENT_HISTORY = 10 };

/* Starts as all zeros. */
typedef struct {
    const VocoderModel *model;
    bool natural, full_band;
    bool repeats; /* a lost frame, instead of concealing it the family's way */
    /* The two steps below may run on different threads, and share none of these. */
    HeadsState heads;
    FrameParams history[CONCEALMENT_HISTORY]; /* oldest first */
    int remembered, lost_in_a_row;
    CascadeState cascade;
    StageState treble;
    Prosody prosody;
} VocoderDecoder;

/* Set the first four members first. For up to `frames` at once. */
void decoder_init(VocoderDecoder *decoder, int frames, Arena *arena);

/*
 * A frame takes these two steps in order. The first dequantises it, or conceals it if `codes` is
 * NULL, and returns its amplitude. The second fills in all of its hops but their amplitude and
 * bandwidth, which the caller has set.
 */
float decoder_take(VocoderDecoder *decoder, FrameParams *frame, const uint16_t *codes,
                   int codebooks);
void decoder_run(VocoderDecoder *decoder, Hop *hops, const FrameParams *frames, int count);

#endif
