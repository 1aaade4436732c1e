/* The built-in family, from codes to samples: quantizer or concealer, staged decoder, synthesiser.
 */
#include <limits.h>

#include "dsp/kernels/fixed.h"
#include "models/pulse/concealer.h"
#include "src/codec/internal.h"

typedef struct {
    SpeechcodecDecoder base;
    Concealer concealer;
    StagedDecoderState network;
    StageState treble; /* in full band */
    Synthesiser *synthesiser;
} PulseDecoder;

static bool init(SpeechcodecDecoder *base)
{
    PulseDecoder *decoder = (PulseDecoder *)base;
    const PulseModel *pulse = &base->model->pulse;
    const Kernels *kernels = &base->model->engine.kernels;
    const bool natural = base->flags & SPEECHCODEC_NATURAL,
               full_band = base->flags & SPEECHCODEC_FULL_BAND;
    concealer_init(&decoder->concealer, &pulse->heads, base->flags & SPEECHCODEC_CONCEAL_REPEAT,
                   &base->arena);
    staged_decoder_state_init(&decoder->network,
                              natural ? &pulse->natural.decoder : &pulse->decoder, &base->arena);
    if (full_band)
        stage_state_init(&decoder->treble, &pulse->natural.treble, FRAME_HOPS, &base->arena);
    decoder->synthesiser = natural ? natural_synthesiser_create(kernels, full_band)
                                   : reference_synthesiser_create(kernels, pulse->noise);
    return decoder->synthesiser;
}

static void release(SpeechcodecDecoder *base)
{
    synthesiser_destroy(((PulseDecoder *)base)->synthesiser);
}

static int render(PulseDecoder *decoder, float *samples, const Frame *frame, float gain)
{
    const int bandwidth = decoder->base.bandwidth ? decoder->base.bandwidth : INT_MAX;
    const float amplitude =
        frame->level > 0 ? gain * level_amplitude(fixed_to_float(frame->level)) : 0;
    float pitch[FRAME_HOPS];
    frame_pitch(frame, pitch);
    Hop hops[FRAME_HOPS];
    for (int i = 0; i < FRAME_HOPS; i++)
        hops[i] = (Hop){.bandwidth = bandwidth, .pitch = pitch[i], .amplitude = amplitude};
    staged_decoder_step(&decoder->network, hops, frame);
    if (decoder->base.flags & SPEECHCODEC_FULL_BAND && has_treble(bandwidth))
        guess_treble(&decoder->treble, hops);
    return synthesise_frame(decoder->synthesiser, samples, hops);
}

static int decode(SpeechcodecDecoder *base, const uint16_t *codes, int codebooks, float *samples)
{
    PulseDecoder *decoder = (PulseDecoder *)base;
    Frame frame;
    float gain = 1;
    if (codes) {
        dequantize_frame(&base->model->pulse.quantizer, &frame, codes, codebooks);
        concealer_hear(&decoder->concealer, &frame);
    } else {
        gain = concealer_invent(&decoder->concealer, &frame);
    }
    return render(decoder, samples, &frame, gain);
}

static int finish(SpeechcodecDecoder *base, float *samples)
{
    return synthesise_tail(((PulseDecoder *)base)->synthesiser, samples);
}

const DecoderMethods pulse_decoder_methods = {sizeof(PulseDecoder), init, release, decode, finish};
