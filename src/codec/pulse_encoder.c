/* The built-in family, from samples to codes: high-pass, pitch, spectrogram, patch encoder,
 * quantizer. */
#include <stdlib.h>
#include <string.h>

#include "dsp/signal/biquad.h"
#include "dsp/vocoder/pitch.h"
#include "src/codec/internal.h"

#define RUMBLE_HZ 50.0

typedef struct {
    SpeechcodecEncoder base;
    Biquad highpass;
    PitchTracker *tracker;
    Analyser *analyser;
    PatchEncoderState network;
    StageState detector;
    Guide guide; /* if the model denoises */
    bool started;
    int uncoded; /* samples taken that no frame covers yet */
    /* The margin before the next frame, then the uncoded samples. */
    float span[ANALYSIS_SPAN + FRAME];
} PulseEncoder;

static bool init(SpeechcodecEncoder *base)
{
    PulseEncoder *encoder = (PulseEncoder *)base;
    const SpeechcodecModel *model = base->model;
    encoder->highpass = biquad_highpass(RUMBLE_HZ / SPEECH_RATE, BIQUAD_BUTTERWORTH_Q);
    encoder->tracker = pitch_tracker_create(&model->engine.kernels);
    encoder->analyser = analyser_create(&model->engine.kernels);
    patch_encoder_state_init(&encoder->network, &model->pulse.encoder, &base->arena);
    base->embedding = (const float *)encoder->network.frame.out;
    stage_state_init(&encoder->detector, &model->pulse.detector, 1, &base->arena);
    if (model->denoises)
        guide_init(&encoder->guide, &model->pulse.guide, &base->arena);
    return encoder->tracker && encoder->analyser;
}

static void release(SpeechcodecEncoder *base)
{
    free(((PulseEncoder *)base)->tracker);
    analyser_destroy(((PulseEncoder *)base)->analyser);
}

/* Measures the power plane, which the guide needs, and finds the pitch. */
static void find_pitch(PulseEncoder *encoder, Spectrogram *spectrogram, float pitch[FRAME_HOPS],
                       float weight[FRAME_HOPS])
{
    Hearing hearing;
    analyse_power(encoder->analyser, spectrogram, hearing.spectra, encoder->span);
    if (!encoder->base.model->denoises) {
        pitch_track(encoder->tracker, encoder->span, pitch, weight);
        return;
    }
    pitch_correlate(encoder->tracker, encoder->span, hearing.correlation);
    guide_listen(&encoder->guide, &hearing, spectrogram);
    guide_pitch(&encoder->guide, spectrogram, pitch, weight);
}

static void code_span(PulseEncoder *encoder, uint16_t codes[CODEBOOKS])
{
    const Quantizer *quantizer = &encoder->base.model->pulse.quantizer;
    Spectrogram spectrogram;
    float pitch[FRAME_HOPS], weight[FRAME_HOPS];
    find_pitch(encoder, &spectrogram, pitch, weight);
    quantize_pitch(quantizer, codes, pitch, weight);

    /* The rest of the analysis uses the pitch that the decoder will have. */
    Frame frame;
    dequantize_frame(quantizer, &frame, codes, PROSODY_CODES);
    frame_pitch(&frame, pitch);
    analyse_harmonics(encoder->analyser, &spectrogram, encoder->span, pitch);
    if (encoder->base.model->denoises)
        guide_clean(&encoder->guide, &spectrogram);
    normalise_spectrogram(encoder->analyser, &spectrogram);
    codes[1] += spectrogram.level;
    dequantize_frame(quantizer, &frame, codes, PROSODY_CODES);
    patch_encoder_step(&encoder->network, codes, &spectrogram, &frame);
    if (encoder->base.activity >= 0)
        encoder->base.activity = fmaxf(detector_step(&encoder->detector, &encoder->network), 0);
}

static void emit_frame(PulseEncoder *encoder, uint16_t *codes, int codebooks)
{
    uint16_t all[CODEBOOKS];
    code_span(encoder, all);
    memcpy(codes, all, codebooks * sizeof *codes);
    memmove(encoder->span, encoder->span + FRAME, ANALYSIS_SPAN * sizeof *encoder->span);
    encoder->uncoded -= FRAME;
}

static void take_samples(PulseEncoder *encoder, const float *samples, size_t count)
{
    float *end = encoder->span + ANALYSIS_MARGIN + encoder->uncoded;
    for (size_t i = 0; i < count; i++)
        end[i] = limit_sample(samples[i]);
    if (!encoder->started && count > 0) {
        /* Otherwise a DC offset would begin with a click. */
        biquad_settle_highpass(&encoder->highpass, end[0]);
        encoder->started = true;
    }
    biquad_run(&encoder->highpass, end, end, count);
    encoder->uncoded += (int)count;
}

static int encode(SpeechcodecEncoder *base, const float *samples, size_t count, uint16_t *codes,
                  int codebooks)
{
    PulseEncoder *encoder = (PulseEncoder *)base;
    take_samples(encoder, samples, count);
    if (encoder->uncoded < FRAME + ANALYSIS_MARGIN)
        return 0;
    emit_frame(encoder, codes, codebooks);
    return 1;
}

static int finish(SpeechcodecEncoder *base, uint16_t *codes, int codebooks)
{
    PulseEncoder *encoder = (PulseEncoder *)base;
    if (encoder->uncoded <= 0)
        return 0;
    const int filled = ANALYSIS_MARGIN + encoder->uncoded;
    memset(encoder->span + filled, 0, (ANALYSIS_SPAN - filled) * sizeof *encoder->span);
    emit_frame(encoder, codes, codebooks);
    return 1;
}

const EncoderMethods pulse_encoder_methods = {sizeof(PulseEncoder), init, release, encode, finish};
