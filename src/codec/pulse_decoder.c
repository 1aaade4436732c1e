/* The built-in family, from codes to samples: quantizer or concealer, staged decoder, synthesiser.
 */
#include "dsp/kernels/fixed.h"
#include "models/pulse/concealer.h"
#include "src/codec/internal.h"

typedef struct {
    SpeechcodecDecoder base;
    Concealer concealer;
    StagedDecoderState network;
    Synthesiser *synthesiser;
} PulseDecoder;

static bool init(SpeechcodecDecoder *base, unsigned flags)
{
    PulseDecoder *decoder = (PulseDecoder *)base;
    const PulseModel *pulse = &base->model->pulse;
    concealer_init(&decoder->concealer, &pulse->heads, flags & SPEECHCODEC_CONCEAL_REPEAT,
                   &base->arena);
    staged_decoder_state_init(&decoder->network, &pulse->decoder, &base->arena);
    decoder->synthesiser = synthesiser_create(&base->model->engine.kernels, pulse->noise);
    return decoder->synthesiser;
}

static void release(SpeechcodecDecoder *base)
{
    synthesiser_destroy(((PulseDecoder *)base)->synthesiser);
}

static int render(PulseDecoder *decoder, float *samples, const Frame *frame, float gain)
{
    float controls[FRAME_HOPS * HOP_CONTROLS], pitch[FRAME_HOPS];
    staged_decoder_step(&decoder->network, controls, frame);
    frame_pitch(frame, pitch);
    const float amplitude =
        frame->level > 0 ? gain * level_amplitude(fixed_to_float(frame->level)) : 0;
    return synthesise_frame(decoder->synthesiser, samples, controls, pitch, amplitude);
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
