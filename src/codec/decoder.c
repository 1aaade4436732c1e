/* Codes to samples: quantizer or concealer, staged decoder, synthesiser. */
#include <stdlib.h>

#include "dsp/fixed.h"
#include "models/concealer.h"
#include "src/codec/internal.h"

struct SpeechcodecDecoder {
    const PulseModel *model;
    Arena arena;
    Concealer concealer;
    StagedDecoderState network;
    Synthesiser *synthesiser;
    bool finished;
};

int speechcodec_decoder_create(SpeechcodecDecoder **result, const SpeechcodecModel *model,
                               unsigned flags)
{
    if (!result || !model || flags & ~(unsigned)SPEECHCODEC_CONCEAL_REPEAT)
        return SPEECHCODEC_BAD_ARGUMENT;
    SpeechcodecDecoder *decoder = *result = calloc(1, sizeof *decoder);
    if (!decoder)
        return SPEECHCODEC_NO_MEMORY;
    const PulseModel *pulse = decoder->model = &model->pulse;
    concealer_init(&decoder->concealer, &pulse->heads, flags & SPEECHCODEC_CONCEAL_REPEAT,
                   &decoder->arena);
    staged_decoder_state_init(&decoder->network, &pulse->decoder, &decoder->arena);
    decoder->synthesiser = synthesiser_create(&pulse->kernels, pulse->noise);
    if (decoder->synthesiser && !decoder->arena.failed)
        return SPEECHCODEC_OK;
    speechcodec_decoder_destroy(decoder);
    *result = NULL;
    return SPEECHCODEC_NO_MEMORY;
}

void speechcodec_decoder_destroy(SpeechcodecDecoder *decoder)
{
    if (!decoder)
        return;
    synthesiser_destroy(decoder->synthesiser);
    arena_release(&decoder->arena);
    free(decoder);
}

static int render(SpeechcodecDecoder *decoder, float *samples, const Frame *frame, float gain)
{
    float controls[FRAME_HOPS * HOP_CONTROLS], pitch[FRAME_HOPS];
    staged_decoder_step(&decoder->network, controls, frame);
    frame_pitch(frame, pitch);
    const float amplitude =
        frame->level > 0 ? gain * level_amplitude(fixed_to_float(frame->level)) : 0;
    return synthesise_frame(decoder->synthesiser, samples, controls, pitch, amplitude);
}

int speechcodec_decode(SpeechcodecDecoder *decoder, const uint16_t *codes, int codebooks,
                       float *samples)
{
    if (!decoder || !samples ||
        (codes && !(valid_codebooks(codebooks) && valid_codes(codes, codebooks))))
        return SPEECHCODEC_BAD_ARGUMENT;
    if (decoder->finished)
        return SPEECHCODEC_FINISHED;
    Frame frame;
    float gain = 1;
    if (codes) {
        dequantize_frame(&decoder->model->quantizer, &frame, codes, codebooks);
        concealer_hear(&decoder->concealer, &frame);
    } else {
        gain = concealer_invent(&decoder->concealer, &frame);
    }
    return render(decoder, samples, &frame, gain);
}

int speechcodec_decode_finish(SpeechcodecDecoder *decoder, float *samples)
{
    if (!decoder || !samples)
        return SPEECHCODEC_BAD_ARGUMENT;
    decoder->finished = true;
    return synthesise_tail(decoder->synthesiser, samples);
}
