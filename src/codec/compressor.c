/* Blocks of codes, range-coded with the heads' probabilities. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/range_coder.h"
#include "src/codec/internal.h"

static_assert(SPEECHCODEC_MAX_BLOCK_FRAMES <= HEADS_MAX_FRAMES,
              "a block needs a rotation per frame");

struct SpeechcodecCompressor {
    const SpeechcodecModel *model;
    Arena arena;
    HeadsState heads;
};

int speechcodec_compressor_create(SpeechcodecCompressor **result, const SpeechcodecModel *model)
{
    if (!result || !model)
        return SPEECHCODEC_BAD_ARGUMENT;
    *result = NULL;
    if (!model->properties[SPEECHCODEC_HAS_HEADS])
        return SPEECHCODEC_NOT_IN_MODEL;
    SpeechcodecCompressor *compressor = *result = calloc(1, sizeof *compressor);
    if (!compressor)
        return SPEECHCODEC_NO_MEMORY;
    compressor->model = model;
    heads_state_init(&compressor->heads, &model->pulse.heads, &compressor->arena);
    if (!compressor->arena.failed)
        return SPEECHCODEC_OK;
    speechcodec_compressor_destroy(compressor);
    *result = NULL;
    return SPEECHCODEC_NO_MEMORY;
}

void speechcodec_compressor_destroy(SpeechcodecCompressor *compressor)
{
    if (compressor)
        arena_release(&compressor->arena);
    free(compressor);
}

static bool valid_block(const SpeechcodecModel *model, int frames, int codebooks)
{
    return frames >= 0 && frames <= SPEECHCODEC_MAX_BLOCK_FRAMES &&
           valid_codebooks(model, codebooks);
}

/* Readies the heads for frame `index` of a block. */
static void read_previous(SpeechcodecCompressor *compressor, const uint16_t *codes, int index,
                          int codebooks)
{
    Frame previous;
    if (index > 0)
        dequantize_frame(&compressor->model->pulse.quantizer, &previous,
                         codes + (index - 1) * codebooks, codebooks);
    heads_read(&compressor->heads, index > 0 ? &previous : NULL);
}

/* The same where all `frames` are known, so that a batch reads the weights once. */
static void read_known(SpeechcodecCompressor *compressor, const uint16_t *codes, int index,
                       int frames, int codebooks)
{
    if (index == 0) {
        heads_read(&compressor->heads, NULL);
    } else if ((index - 1) % HEADS_BATCH) {
        compressor->heads.current++;
    } else {
        const int count = frames - index < HEADS_BATCH ? frames - index : HEADS_BATCH;
        Frame previous[HEADS_BATCH];
        for (int i = 0; i < count; i++)
            dequantize_frame(&compressor->model->pulse.quantizer, &previous[i],
                             codes + (index - 1 + i) * codebooks, codebooks);
        heads_read_ahead(&compressor->heads, previous, count);
    }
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

int speechcodec_compress(SpeechcodecCompressor *compressor, uint8_t *block, size_t capacity,
                         const uint16_t *codes, int frames, int codebooks)
{
    if (!compressor || !block || !codes || !valid_block(compressor->model, frames, codebooks) ||
        !valid_codes(codes, frames * codebooks))
        return SPEECHCODEC_BAD_ARGUMENT;
    RangeEncoder encoder;
    range_encoder_init(&encoder, block, capacity);
    for (int i = 0; i < frames; i++) {
        read_known(compressor, codes, i, frames, codebooks);
        heads_follow_codes(&compressor->heads, codes + i * codebooks, codebooks, write_field,
                           &encoder);
    }
    const size_t size = range_encoder_finish(&encoder);
    return size <= capacity ? (int)size : SPEECHCODEC_BUFFER_TOO_SMALL;
}

int speechcodec_decompress(SpeechcodecCompressor *compressor, uint16_t *codes, int frames,
                           int codebooks, const uint8_t *block, size_t size)
{
    if (!compressor || !codes || (size && !block) ||
        !valid_block(compressor->model, frames, codebooks))
        return SPEECHCODEC_BAD_ARGUMENT;
    RangeDecoder decoder;
    range_decoder_init(&decoder, block, size);
    for (int i = 0; i < frames; i++) {
        uint16_t frame[CODEBOOKS] = {0};
        read_previous(compressor, codes, i, codebooks);
        heads_choose_codes(&compressor->heads, frame, codebooks, read_field, &decoder);
        if (decoder.overrun)
            return i;
        memcpy(codes + i * codebooks, frame, codebooks * sizeof *frame);
    }
    return frames;
}
