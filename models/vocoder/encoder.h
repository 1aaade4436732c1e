/*
 * The encoder: the analysis of a frame, a stage over four patches of its spectrogram, and a stage
 * over frames. The speech detector is a further small stage over the same patches.
 */
#ifndef MODELS_VOCODER_ENCODER_H
#define MODELS_VOCODER_ENCODER_H

#include "models/vocoder/guide.h"
#include "models/vocoder/model.h"

/* Loads what both encoders share. It must come before the other two. */
void encoder_load_patches(VocoderModel *model, const Loader *loader);
void encoder_load_plain(VocoderModel *model, const Loader *loader);
void encoder_load_denoising(VocoderModel *model, const Loader *loader);

/* Starts as all zeros. */
typedef struct {
    const VocoderModel *model;
    bool denoises, detects;
    /* The analysis and the networks may run on different threads, and share none of these. */
    PitchTracker *tracker;
    Analyser *analyser;
    Guide guide;
    Prosody prosody;
    StageState patches, frame, detector;
} VocoderEncoder;

/* Set the first three members first. For up to `frames` at once. False when memory runs out. */
bool encoder_init(VocoderEncoder *encoder, int frames, Arena *arena);
void encoder_release(VocoderEncoder *encoder);

/* A frame takes these two steps in order. `span` holds ANALYSIS_SPAN samples. */
void encoder_analyse(VocoderEncoder *encoder, EncoderFrame *frame, const float *span);
void encoder_run(VocoderEncoder *encoder, EncoderFrame *frames, int count);

#endif
