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
    Pipeline pipeline; /* around the networks */
    Frame *frames;     /* one for each slot */
    Hop *hops;         /* FRAME_HOPS for each slot */
} PulseDecoder;

static void run_networks(void *context, int first, int count)
{
    PulseDecoder *decoder = context;
    Hop *hops = decoder->hops + first * FRAME_HOPS;
    staged_decoder_step(&decoder->network, hops, decoder->frames + first, count);
    if (decoder->base.flags & SPEECHCODEC_FULL_BAND)
        guess_treble(&decoder->treble, hops, count);
}

static bool init(SpeechcodecDecoder *base)
{
    PulseDecoder *decoder = (PulseDecoder *)base;
    const PulseModel *pulse = &base->model->pulse;
    const Kernels *kernels = &base->model->engine.kernels;
    const bool natural = base->flags & SPEECHCODEC_NATURAL,
               full_band = base->flags & SPEECHCODEC_FULL_BAND;
    Pipeline *pipeline = &decoder->pipeline;
    pipeline_init(pipeline, pipeline_mode(base->model, base->flags), run_networks, decoder);
    decoder->frames = arena_alloc(&base->arena, pipeline->slots, sizeof(Frame));
    decoder->hops = arena_alloc(&base->arena, pipeline->slots, sizeof(Hop[FRAME_HOPS]));
    concealer_init(&decoder->concealer, &pulse->heads, base->flags & SPEECHCODEC_CONCEAL_REPEAT,
                   &base->arena);
    staged_decoder_state_init(&decoder->network,
                              natural ? &pulse->natural.decoder : &pulse->decoder, pipeline->batch,
                              &base->arena);
    if (full_band)
        stage_batch_init(&decoder->treble, &pulse->natural.treble, FRAME_HOPS, pipeline->batch,
                         &base->arena);
    decoder->synthesiser = natural ? natural_synthesiser_create(kernels, full_band)
                                   : reference_synthesiser_create(kernels, pulse->noise);
    return decoder->synthesiser;
}

static void release(SpeechcodecDecoder *base)
{
    pipeline_release(&((PulseDecoder *)base)->pipeline);
    synthesiser_destroy(((PulseDecoder *)base)->synthesiser);
}

static void begin_hops(const PulseDecoder *decoder, Hop hops[FRAME_HOPS], const Frame *frame,
                       float gain)
{
    const int bandwidth = decoder->base.bandwidth ? decoder->base.bandwidth : INT_MAX;
    const float amplitude =
        frame->level > 0 ? gain * level_amplitude(fixed_to_float(frame->level)) : 0;
    float pitch[FRAME_HOPS];
    frame_pitch(frame, pitch);
    for (int i = 0; i < FRAME_HOPS; i++)
        hops[i] = (Hop){.bandwidth = bandwidth, .pitch = pitch[i], .amplitude = amplitude};
}

static int render(PulseDecoder *decoder, float *samples, int slot)
{
    return slot < 0
               ? 0
               : synthesise_frame(decoder->synthesiser, samples, decoder->hops + slot * FRAME_HOPS);
}

static int decode(SpeechcodecDecoder *base, const uint16_t *codes, int codebooks, float *samples)
{
    PulseDecoder *decoder = (PulseDecoder *)base;
    const int slot = pipeline_free_slot(&decoder->pipeline);
    Frame *frame = &decoder->frames[slot];
    float gain = 1;
    if (codes) {
        dequantize_frame(&base->model->pulse.quantizer, frame, codes, codebooks);
        concealer_hear(&decoder->concealer, frame);
    } else {
        gain = concealer_invent(&decoder->concealer, frame);
    }
    begin_hops(decoder, decoder->hops + slot * FRAME_HOPS, frame, gain);
    return render(decoder, samples, pipeline_push(&decoder->pipeline));
}

static int finish(SpeechcodecDecoder *base, float *samples)
{
    PulseDecoder *decoder = (PulseDecoder *)base;
    const int count = render(decoder, samples, pipeline_drain(&decoder->pipeline));
    return count > 0 ? count : synthesise_tail(decoder->synthesiser, samples);
}

const DecoderMethods pulse_decoder_methods = {sizeof(PulseDecoder), init, release, decode, finish};
