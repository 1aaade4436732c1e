/* The built-in families: models/vocoder/ between streams of samples, frames and coded blocks. */
#include <limits.h>
#include <string.h>

#include "dsp/signal/biquad.h"
#include "models/pulse1/pulse1.h"
#include "models/pulse2/pulse2.h"
#include "models/vocoder/decoder.h"
#include "models/vocoder/encoder.h"
#include "src/codec/internal.h"

#define RUMBLE_HZ 50.0

static void load(void *networks, const SpeechcodecModel *model, Part part, const Loader *loader)
{
    static void (*const loaders[PARTS])(VocoderModel *, const Loader *) = {
        [PART_PATCHES] = encoder_load_patches,    [PART_ENCODER] = encoder_load_plain,
        [PART_DENOISER] = encoder_load_denoising, [PART_REFERENCE] = decoder_load_reference,
        [PART_NATURAL] = decoder_load_natural,
    };
    if (part == PART_CODES)
        vocoder_load_codes(networks, model->family->scheme, loader);
    else
        loaders[part](networks, loader);
}

/* Loads a part after those that it builds on. */
static int load_with_basis(const SpeechcodecModel *model, Part part)
{
    int result = model_load(model, PART_CODES);
    if (result == 0 && (part == PART_ENCODER || part == PART_DENOISER))
        result = model_load(model, PART_PATCHES);
    return result < 0 ? result : model_load(model, part);
}

/* These families' matrices are too small to share, so a second thread runs whole batches. */
static PipelineMode pipeline_mode(const Coder *coder)
{
    return !(coder->flags & SPEECHCODEC_BATCH)                 ? PIPELINE_AT_ONCE
           : usable_threads(coder->model->options.threads) > 1 ? PIPELINE_THREADED
                                                               : PIPELINE_BATCHED;
}

typedef struct {
    SpeechcodecEncoder base;
    Biquad highpass;
    VocoderEncoder vocoder;
    Pipeline pipeline;    /* around the networks */
    EncoderFrame *frames; /* one for each slot */
    bool started;
    int uncoded; /* samples taken that no frame covers yet */
    /* The margin before the next frame, then the uncoded samples. */
    float span[ANALYSIS_SPAN + FRAME];
} Encoder;

static void run_encoder(void *context, int first, int count)
{
    Encoder *encoder = context;
    encoder_run(&encoder->vocoder, encoder->frames + first, count);
}

static int init_encoder(void *self)
{
    Encoder *encoder = self;
    Coder *coder = self;
    const bool denoises = coder->flags & SPEECHCODEC_DENOISE;
    const int result = load_with_basis(coder->model, denoises ? PART_DENOISER : PART_ENCODER);
    if (result < 0)
        return result;
    encoder->highpass = biquad_highpass(RUMBLE_HZ / SPEECH_RATE, BIQUAD_BUTTERWORTH_Q);
    pipeline_init(&encoder->pipeline, pipeline_mode(coder), run_encoder, encoder);
    encoder->frames = arena_alloc(&coder->arena, encoder->pipeline.slots, sizeof(EncoderFrame));
    encoder->vocoder.model = coder->model->networks;
    encoder->vocoder.denoises = denoises;
    encoder->vocoder.detects = coder->flags & SPEECHCODEC_DETECT_SPEECH;
    return encoder_init(&encoder->vocoder, encoder->pipeline.batch, &coder->arena)
               ? SPEECHCODEC_OK
               : SPEECHCODEC_NO_MEMORY;
}

static void release_encoder(void *self)
{
    Encoder *encoder = self;
    pipeline_release(&encoder->pipeline);
    encoder_release(&encoder->vocoder);
}

/* Returns the slot of a finished frame, or -1. */
static int push_frame(Encoder *encoder)
{
    encoder_analyse(&encoder->vocoder, &encoder->frames[pipeline_free_slot(&encoder->pipeline)],
                    encoder->span);
    memmove(encoder->span, encoder->span + FRAME, ANALYSIS_SPAN * sizeof *encoder->span);
    encoder->uncoded -= FRAME;
    return pipeline_push(&encoder->pipeline);
}

static int give_frame(Encoder *encoder, int slot, uint16_t *codes, int codebooks)
{
    if (slot < 0)
        return 0;
    const EncoderFrame *frame = &encoder->frames[slot];
    memcpy(codes, frame->codes, codebooks * sizeof *codes);
    encoder->base.embedding = frame->embedding;
    encoder->base.activity = fmaxf(frame->activity, 0);
    return 1;
}

static void take_samples(Encoder *encoder, const float *samples, size_t count)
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
    Encoder *encoder = (Encoder *)base;
    take_samples(encoder, samples, count);
    if (encoder->uncoded < FRAME + ANALYSIS_MARGIN)
        return 0;
    return give_frame(encoder, push_frame(encoder), codes, codebooks);
}

static int finish_encoding(SpeechcodecEncoder *base, uint16_t *codes, int codebooks)
{
    Encoder *encoder = (Encoder *)base;
    int slot = -1;
    while (slot < 0 && encoder->uncoded > 0) {
        const int filled = ANALYSIS_MARGIN + encoder->uncoded;
        memset(encoder->span + filled, 0, (ANALYSIS_SPAN - filled) * sizeof *encoder->span);
        slot = push_frame(encoder);
    }
    return give_frame(encoder, slot < 0 ? pipeline_drain(&encoder->pipeline) : slot, codes,
                      codebooks);
}

typedef struct {
    SpeechcodecDecoder base;
    VocoderDecoder vocoder;
    Synthesiser *synthesiser;
    Pipeline pipeline;   /* around the networks */
    FrameParams *frames; /* one for each slot */
    Hop *hops;           /* FRAME_HOPS for each slot */
} Decoder;

static void run_decoder(void *context, int first, int count)
{
    Decoder *decoder = context;
    decoder_run(&decoder->vocoder, decoder->hops + first * FRAME_HOPS, decoder->frames + first,
                count);
}

static int init_decoder(void *self)
{
    Decoder *decoder = self;
    Coder *coder = self;
    VocoderDecoder *vocoder = &decoder->vocoder;
    const Kernels *kernels = &coder->model->engine.kernels;
    vocoder->natural = plays_natural(coder->model, coder->flags);
    vocoder->full_band = coder->flags & SPEECHCODEC_FULL_BAND;
    vocoder->repeats = coder->flags & SPEECHCODEC_CONCEAL_REPEAT;
    const int result =
        load_with_basis(coder->model, vocoder->natural ? PART_NATURAL : PART_REFERENCE);
    if (result < 0)
        return result;
    vocoder->model = coder->model->networks;
    pipeline_init(&decoder->pipeline, pipeline_mode(coder), run_decoder, decoder);
    decoder->frames = arena_alloc(&coder->arena, decoder->pipeline.slots, sizeof(FrameParams));
    decoder->hops = arena_alloc(&coder->arena, decoder->pipeline.slots, sizeof(Hop[FRAME_HOPS]));
    decoder_init(vocoder, decoder->pipeline.batch, &coder->arena);
    decoder->synthesiser =
        vocoder->natural ? natural_synthesiser_create(kernels, vocoder->model->natural_phases,
                                                      vocoder->full_band)
                         : reference_synthesiser_create(kernels, vocoder->model->reference_phases,
                                                        vocoder->model->noise);
    return decoder->synthesiser ? SPEECHCODEC_OK : SPEECHCODEC_NO_MEMORY;
}

static void release_decoder(void *self)
{
    Decoder *decoder = self;
    pipeline_release(&decoder->pipeline);
    synthesiser_destroy(decoder->synthesiser);
}

static int render(Decoder *decoder, float *samples, int slot)
{
    return slot < 0
               ? 0
               : synthesise_frame(decoder->synthesiser, samples, decoder->hops + slot * FRAME_HOPS);
}

static int decode(SpeechcodecDecoder *base, const uint16_t *codes, int codebooks, float *samples)
{
    Decoder *decoder = (Decoder *)base;
    const int slot = pipeline_free_slot(&decoder->pipeline);
    const Hop hop = {.bandwidth = base->bandwidth ? base->bandwidth : INT_MAX,
                     .amplitude =
                         decoder_take(&decoder->vocoder, &decoder->frames[slot], codes, codebooks)};
    if (codes && base->embedding)
        embed_values(decoder->frames[slot].values, base->embedding,
                     (codebooks - decoder->vocoder.model->scheme->heads.prosody_codes) * DIGITS);
    for (int i = 0; i < FRAME_HOPS; i++)
        decoder->hops[slot * FRAME_HOPS + i] = hop;
    return render(decoder, samples, pipeline_push(&decoder->pipeline));
}

static int finish_decoding(SpeechcodecDecoder *base, float *samples)
{
    Decoder *decoder = (Decoder *)base;
    const int count = render(decoder, samples, pipeline_drain(&decoder->pipeline));
    return count > 0 ? count : synthesise_tail(decoder->synthesiser, samples);
}

typedef struct {
    SpeechcodecCompressor base;
    const VocoderModel *model;
    HeadsState heads;
} Compressor;

static int init_compressor(void *self)
{
    Compressor *compressor = self;
    Coder *coder = self;
    const int result = model_load(coder->model, PART_CODES);
    if (result == 0) {
        compressor->model = coder->model->networks;
        heads_state_init(&compressor->heads, &compressor->model->heads, &coder->arena);
    }
    return result;
}

/* Feeds the heads `count` frames at once, so that a batch reads their weights once. */
static void read_frames(Compressor *compressor, const uint16_t *codes, int count, int codebooks)
{
    const VocoderModel *model = compressor->model;
    FrameParams frames[HEADS_BATCH];
    for (int i = 0; i < count; i++)
        model->scheme->dequantize(model->tables, &frames[i], codes + i * codebooks, codebooks);
    heads_read_ahead(&compressor->heads, frames, count);
}

static int write_field(void *encoder, const uint32_t *cumulative, int count, int known)
{
    range_encode(encoder, cumulative, count, known);
    return known;
}

static int read_field(void *decoder, const uint32_t *cumulative, int count, int known)
{
    (void)known;
    return range_decode(decoder, cumulative, count);
}

static void compress(SpeechcodecCompressor *base, RangeEncoder *out, const uint16_t *codes,
                     int frames, int codebooks)
{
    Compressor *compressor = (Compressor *)base;
    for (int i = 0; i < frames; i++, codes += codebooks) {
        const int known = i % HEADS_MAX_FRAMES, room = HEADS_MAX_FRAMES - known,
                  left = frames - i < room ? frames - i : room;
        if (known == 0)
            heads_read(&compressor->heads, NULL);
        else if ((known - 1) % HEADS_BATCH)
            compressor->heads.current++;
        else
            read_frames(compressor, codes - codebooks, left < HEADS_BATCH ? left : HEADS_BATCH,
                        codebooks);
        heads_follow_codes(&compressor->heads, codes, codebooks, write_field, out);
    }
}

static int decompress(SpeechcodecCompressor *base, RangeDecoder *in, uint16_t *codes, int frames,
                      int codebooks)
{
    Compressor *compressor = (Compressor *)base;
    for (int i = 0; i < frames; i++, codes += codebooks) {
        uint16_t frame[CODEBOOKS] = {0};
        if (i % HEADS_MAX_FRAMES == 0)
            heads_read(&compressor->heads, NULL);
        else
            read_frames(compressor, codes - codebooks, 1, codebooks);
        heads_choose_codes(&compressor->heads, frame, codebooks, read_field, in);
        if (in->overrun)
            return i;
        memcpy(codes, frame, codebooks * sizeof *frame);
    }
    return frames;
}

#define VOCODER_FAMILY(fewest_codebooks, values)                                                   \
    .properties = {[SPEECHCODEC_RATE] = SPEECH_RATE,                                               \
                   [SPEECHCODEC_CHANNELS] = 1,                                                     \
                   [SPEECHCODEC_FRAME_SAMPLES] = FRAME,                                            \
                   [SPEECHCODEC_FEWEST_CODEBOOKS] = (fewest_codebooks),                            \
                   [SPEECHCODEC_MOST_CODEBOOKS] = CODEBOOKS,                                       \
                   [SPEECHCODEC_ENCODER_LOOKAHEAD] = ANALYSIS_MARGIN,                              \
                   [SPEECHCODEC_DECODER_HOLDBACK] = SYNTHESIS_DELAY,                               \
                   [SPEECHCODEC_HAS_DETECTOR] = true,                                              \
                   [SPEECHCODEC_HAS_HEADS] = true,                                                 \
                   [SPEECHCODEC_EMBEDDING_VALUES] = (values),                                      \
                   [SPEECHCODEC_SPEECH_ONLY] = true},                                              \
    .networks_size = sizeof(VocoderModel), .load = load,                                           \
    .encoder = {WITH_ENCODER ? sizeof(Encoder) : 0, init_encoder, release_encoder},                \
    .decoder = {sizeof(Decoder), init_decoder, release_decoder},                                   \
    .compressor = {sizeof(Compressor), init_compressor, NULL}, .encode = encode,                   \
    .finish_encoding = finish_encoding, .decode = decode, .finish_decoding = finish_decoding,      \
    .compress = compress, .decompress = decompress

const Family pulse1_family = {VOCODER_FAMILY(4, SPEECHCODEC_EMBEDDING_SIZE),
                              .type = TYPE_PULSE1,
                              .has_reference = true,
                              .level_code = 1,
                              .encoder_file = FILE_MODEL,
                              .scheme = &pulse1_scheme};
const Family pulse2_family = {VOCODER_FAMILY(3, MAX_VALUES), .type = TYPE_PULSE2,
                              .long_blocks = true, .encoder_file = FILE_ENCODER,
                              .scheme = &pulse2_scheme};
