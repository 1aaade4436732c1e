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
    Guide guide;          /* if the model denoises */
    Pipeline pipeline;    /* around the network and the detector */
    EncoderFrame *frames; /* one for each slot */
    bool started;
    int uncoded; /* samples taken that no frame covers yet */
    /* The margin before the next frame, then the uncoded samples. */
    float span[ANALYSIS_SPAN + FRAME];
} PulseEncoder;

static void run_networks(void *context, int first, int count)
{
    PulseEncoder *encoder = context;
    patch_encoder_step(&encoder->network, encoder->frames + first, count);
    if (encoder->base.flags & SPEECHCODEC_DETECT_SPEECH)
        detector_step(&encoder->detector, &encoder->network, encoder->frames + first);
}

static bool init(SpeechcodecEncoder *base)
{
    PulseEncoder *encoder = (PulseEncoder *)base;
    const SpeechcodecModel *model = base->model;
    encoder->highpass = biquad_highpass(RUMBLE_HZ / SPEECH_RATE, BIQUAD_BUTTERWORTH_Q);
    encoder->tracker = pitch_tracker_create(&model->engine.kernels);
    encoder->analyser = analyser_create(&model->engine.kernels);
    Pipeline *pipeline = &encoder->pipeline;
    pipeline_init(pipeline, pipeline_mode(model, base->flags), run_networks, encoder);
    encoder->frames = arena_alloc(&base->arena, pipeline->slots, sizeof(EncoderFrame));
    base->embedding = encoder->frames ? encoder->frames->embedding : NULL;
    patch_encoder_state_init(&encoder->network, &model->pulse.encoder, pipeline->batch,
                             &base->arena);
    stage_batch_init(&encoder->detector, &model->pulse.detector, 1, pipeline->batch, &base->arena);
    if (model->denoises)
        guide_init(&encoder->guide, &model->pulse.guide, &base->arena);
    return encoder->tracker && encoder->analyser;
}

static void release(SpeechcodecEncoder *base)
{
    pipeline_release(&((PulseEncoder *)base)->pipeline);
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

static void analyse_span(PulseEncoder *encoder, EncoderFrame *frame)
{
    const Quantizer *quantizer = &encoder->base.model->pulse.quantizer;
    Spectrogram *spectrogram = &frame->spectrogram;
    float pitch[FRAME_HOPS], weight[FRAME_HOPS];
    find_pitch(encoder, spectrogram, pitch, weight);
    quantize_pitch(quantizer, frame->codes, pitch, weight);

    /* The rest of the analysis uses the pitch that the decoder will have. */
    dequantize_frame(quantizer, &frame->prosody, frame->codes, PROSODY_CODES);
    frame_pitch(&frame->prosody, pitch);
    analyse_harmonics(encoder->analyser, spectrogram, encoder->span, pitch);
    if (encoder->base.model->denoises)
        guide_clean(&encoder->guide, spectrogram);
    normalise_spectrogram(encoder->analyser, spectrogram);
    frame->codes[1] += spectrogram->level;
    dequantize_frame(quantizer, &frame->prosody, frame->codes, PROSODY_CODES);
}

/* Returns the slot of a finished frame, or -1. */
static int push_frame(PulseEncoder *encoder)
{
    analyse_span(encoder, &encoder->frames[pipeline_free_slot(&encoder->pipeline)]);
    memmove(encoder->span, encoder->span + FRAME, ANALYSIS_SPAN * sizeof *encoder->span);
    encoder->uncoded -= FRAME;
    return pipeline_push(&encoder->pipeline);
}

static int give_frame(PulseEncoder *encoder, int slot, uint16_t *codes, int codebooks)
{
    if (slot < 0)
        return 0;
    const EncoderFrame *frame = &encoder->frames[slot];
    memcpy(codes, frame->codes, codebooks * sizeof *codes);
    encoder->base.embedding = frame->embedding;
    if (encoder->base.flags & SPEECHCODEC_DETECT_SPEECH)
        encoder->base.activity = fmaxf(frame->activity, 0);
    return 1;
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
    return give_frame(encoder, push_frame(encoder), codes, codebooks);
}

static int finish(SpeechcodecEncoder *base, uint16_t *codes, int codebooks)
{
    PulseEncoder *encoder = (PulseEncoder *)base;
    int slot = -1;
    while (slot < 0 && encoder->uncoded > 0) {
        const int filled = ANALYSIS_MARGIN + encoder->uncoded;
        memset(encoder->span + filled, 0, (ANALYSIS_SPAN - filled) * sizeof *encoder->span);
        slot = push_frame(encoder);
    }
    return give_frame(encoder, slot < 0 ? pipeline_drain(&encoder->pipeline) : slot, codes,
                      codebooks);
}

const EncoderMethods pulse_encoder_methods = {sizeof(PulseEncoder), init, release, encode, finish};
