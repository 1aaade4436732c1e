/* The networks of a built-in family's model, and the Scheme that holds what differs by family. */
#ifndef MODELS_VOCODER_MODEL_H
#define MODELS_VOCODER_MODEL_H

#include "dsp/vocoder/analysis.h"
#include "dsp/vocoder/synthesis.h"
#include "models/nn/cascade.h"
#include "models/vocoder/heads.h"

enum { MAX_MODEL_NAME = 31, MAX_ENCODER_CONTEXT = PROSODY_FEATURES + 2 * FRAME_HOPS };

/* A frame on its way through the encoder. */
typedef struct {
    Spectrogram spectrogram;
    float pitch[FRAME_HOPS];           /* log2 Hz */
    Cell context[MAX_ENCODER_CONTEXT]; /* the frame stage's inputs beside the patches */
    float depth;                       /* in levels, below the recent peak */
    uint16_t codes[CODEBOOKS];
    float embedding[MAX_VALUES]; /* the values before rounding */
    float activity;              /* the probability of speech */
} EncoderFrame;

/* `tables` are what load_tables() returned. A function that a family has no use for is NULL. */
typedef struct {
    HeadsLayout heads;
    const void *(*load_tables)(const Loader *loader);
    void (*dequantize)(const void *tables, FrameParams *frame, const uint16_t *codes,
                       int codebooks);

    int context_size;
    /* Runs before the harmonics are measured, and may change the pitch that they are measured at.
     */
    void (*code_pitch)(const void *tables, EncoderFrame *frame, const float weight[FRAME_HOPS]);
    /* Runs once the level is known. Completes the prosody's codes, and sets the context. */
    void (*code_prosody)(const void *tables, EncoderFrame *frame, Prosody *prosody);
    /* May overrule the later codes. */
    void (*revise_codes)(EncoderFrame *frame);

    /* The first decoder stage's inputs, after the values and the flags for absent codes. */
    int decoder_features;
    void (*describe)(Cell *features, const FrameParams *frame, Prosody *prosody);
    int pitch_outputs; /* FRAME_HOPS if that stage corrects each hop's pitch, or else 0 */
    /* Replaces `frame`, a copy of the last of `count` earlier ones, by the stand-in for a loss. */
    void (*conceal)(FrameParams *frame, const FrameParams *history, int count, HeadsState *heads);
} Scheme;

typedef struct {
    const Scheme *scheme;
    const void *tables;
    Heads heads;
    Stage patches, detector;
    const float *feedback; /* for quantize_values() */
    Stage frame, denoising_frame, guide;
    Cascade reference, natural;
    const PhaseMap *reference_phases, *natural_phases;
    const float *noise; /* the reference decoder's */
    Stage treble;
} VocoderModel;

static inline int scheme_values(const Scheme *scheme)
{
    return (CODEBOOKS - scheme->heads.prosody_codes) * DIGITS;
}

/* Loads the tables and the heads, which define the codes. */
void vocoder_load_codes(VocoderModel *model, const Scheme *scheme, const Loader *loader);

void load_model_name(char to[MAX_MODEL_NAME + 1], const Loader *loader);
/*
 * For further weights: refuses a file that is not of `type`, or was trained for another model than
 * the one with the hexadecimal `id`.
 */
void check_addition(const Loader *loader, const char *type, const char *id);

#endif
