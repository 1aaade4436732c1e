/* Samples to codes: high-pass, pitch, spectrogram, patch encoder, quantizer. */
#include <stdlib.h>
#include <string.h>

#include "dsp/biquad.h"
#include "dsp/pitch.h"
#include "src/codec/internal.h"

#define RUMBLE_HZ 50.0
/* Float audio may pass full scale. Beyond this it is clipped, so that no power overflows. */
#define SAMPLE_LIMIT 8.0f

struct SpeechcodecEncoder {
    const PulseModel *model;
    Arena arena;
    Biquad highpass;
    PitchTracker *tracker;
    Analyser *analyser;
    PatchEncoderState network;
    StageState detector;
    float activity; /* negative if the detector is off */
    bool started, finished;
    int uncoded; /* samples taken that no frame covers yet */
    /* The margin before the next frame, then the uncoded samples. */
    float span[ANALYSIS_SPAN + FRAME];
};

int speechcodec_encoder_create(SpeechcodecEncoder **result, const SpeechcodecModel *model,
                               unsigned flags)
{
    if (!result || !model || flags & ~(unsigned)SPEECHCODEC_DETECT_SPEECH)
        return SPEECHCODEC_BAD_ARGUMENT;
    SpeechcodecEncoder *encoder = *result = calloc(1, sizeof *encoder);
    if (!encoder)
        return SPEECHCODEC_NO_MEMORY;
    encoder->model = &model->pulse;
    encoder->highpass = biquad_highpass(RUMBLE_HZ / SPEECH_RATE, BIQUAD_BUTTERWORTH_Q);
    encoder->tracker = pitch_tracker_create(&model->pulse.kernels);
    encoder->analyser = analyser_create(&model->pulse.kernels);
    patch_encoder_state_init(&encoder->network, &model->pulse.encoder, &encoder->arena);
    stage_state_init(&encoder->detector, &model->pulse.detector, 1, &encoder->arena);
    encoder->activity = flags & SPEECHCODEC_DETECT_SPEECH ? 0 : -1;
    if (encoder->tracker && encoder->analyser && !encoder->arena.failed)
        return SPEECHCODEC_OK;
    speechcodec_encoder_destroy(encoder);
    *result = NULL;
    return SPEECHCODEC_NO_MEMORY;
}

void speechcodec_encoder_destroy(SpeechcodecEncoder *encoder)
{
    if (!encoder)
        return;
    free(encoder->tracker);
    analyser_destroy(encoder->analyser);
    arena_release(&encoder->arena);
    free(encoder);
}

static void code_span(SpeechcodecEncoder *encoder, uint16_t codes[CODEBOOKS])
{
    const Quantizer *quantizer = &encoder->model->quantizer;
    float pitch[FRAME_HOPS], weight[FRAME_HOPS];
    pitch_track(encoder->tracker, encoder->span, pitch, weight);
    quantize_pitch(quantizer, codes, pitch, weight);

    /* The rest of the analysis uses the pitch that the decoder will have. */
    Frame frame;
    dequantize_frame(quantizer, &frame, codes, PROSODY_CODES);
    frame_pitch(&frame, pitch);
    Spectrogram spectrogram;
    analyse_frame(encoder->analyser, &spectrogram, encoder->span, pitch);
    codes[1] += spectrogram.level;
    dequantize_frame(quantizer, &frame, codes, PROSODY_CODES);
    quantize_values(codes, patch_encoder_step(&encoder->network, &spectrogram, &frame));
    if (encoder->activity >= 0)
        encoder->activity = fmaxf(detector_step(&encoder->detector, &encoder->network), 0);
}

static void emit_frame(SpeechcodecEncoder *encoder, uint16_t *codes, int codebooks)
{
    uint16_t all[CODEBOOKS];
    code_span(encoder, all);
    memcpy(codes, all, codebooks * sizeof *codes);
    memmove(encoder->span, encoder->span + FRAME, ANALYSIS_SPAN * sizeof *encoder->span);
    encoder->uncoded -= FRAME;
}

static void take_samples(SpeechcodecEncoder *encoder, const float *samples, size_t count)
{
    float *end = encoder->span + ANALYSIS_MARGIN + encoder->uncoded;
    for (size_t i = 0; i < count; i++)
        end[i] = samples[i] > SAMPLE_LIMIT    ? SAMPLE_LIMIT
                 : samples[i] < -SAMPLE_LIMIT ? -SAMPLE_LIMIT
                                              : samples[i];
    if (!encoder->started && count > 0) {
        /* Otherwise a DC offset would begin with a click. */
        biquad_settle_highpass(&encoder->highpass, end[0]);
        encoder->started = true;
    }
    biquad_run(&encoder->highpass, end, end, count);
    encoder->uncoded += (int)count;
}

int speechcodec_encode(SpeechcodecEncoder *encoder, const float *samples, size_t count,
                       uint16_t *codes, int codebooks)
{
    if (!encoder || (count && !samples) || count > FRAME || !codes || !valid_codebooks(codebooks))
        return SPEECHCODEC_BAD_ARGUMENT;
    if (encoder->finished)
        return SPEECHCODEC_FINISHED;
    for (size_t i = 0; i < count; i++)
        if (!isfinite(samples[i]))
            return SPEECHCODEC_NOT_FINITE;
    take_samples(encoder, samples, count);
    if (encoder->uncoded < FRAME + ANALYSIS_MARGIN)
        return 0;
    emit_frame(encoder, codes, codebooks);
    return 1;
}

int speechcodec_encode_finish(SpeechcodecEncoder *encoder, uint16_t *codes, int codebooks)
{
    if (!encoder || !codes || !valid_codebooks(codebooks))
        return SPEECHCODEC_BAD_ARGUMENT;
    encoder->finished = true;
    if (encoder->uncoded <= 0)
        return 0;
    const int filled = ANALYSIS_MARGIN + encoder->uncoded;
    memset(encoder->span + filled, 0, (ANALYSIS_SPAN - filled) * sizeof *encoder->span);
    emit_frame(encoder, codes, codebooks);
    return 1;
}

float speechcodec_encoder_activity(const SpeechcodecEncoder *encoder)
{
    return encoder ? encoder->activity : -1;
}
