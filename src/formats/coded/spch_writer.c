/* Writes a .spch stream, one packet to a page. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/vocoder/grid.h"
#include "src/formats/coded/spch.h"

enum { MAX_PAYLOAD = SPCH_BLOCK_FRAMES * SPEECHCODEC_PACKET_SIZE(SPEECHCODEC_MAX_CODEBOOKS) };

typedef struct {
    FrameSink base;
    Output *output;
    const SpeechcodecModel *model;
    SpeechcodecCompressor *compressor; /* NULL for a model without heads */
    int version;
    ogg_stream_state pages;
    const CodedStream *stream;
    SpchBlock block;
    int64_t frames; /* lost ones included */
    uint16_t codes[SPCH_BLOCK_FRAMES * SPEECHCODEC_MAX_CODEBOOKS];
} SpchWriter;

static int write_page(SpchWriter *writer, ogg_packet packet)
{
    ogg_page page;
    if (ogg_stream_packetin(&writer->pages, &packet) != 0 ||
        !ogg_stream_flush(&writer->pages, &page))
        return FAIL_NO_MEMORY(writer->output->error);
    if (output_write(writer->output, page.header, page.header_len) < 0)
        return -1;
    return output_write(writer->output, page.body, page.body_len);
}

static int begin(FrameSink *base, const CodedStream *stream)
{
    SpchWriter *writer = (SpchWriter *)base;
    SpchHeader header = {
        .version = writer->version, .codebooks = stream->codebooks, .format = stream->format};
    memcpy(header.hash, speechcodec_model_hash(writer->model), SPCH_HASH_SIZE);
    snprintf(header.model, sizeof header.model, "%s", speechcodec_model_name(writer->model));
    ogg_stream_clear(&writer->pages);
    if (ogg_stream_init(&writer->pages, spch_serial(header.hash)) != 0)
        return FAIL_NO_MEMORY(writer->output->error);
    writer->stream = stream;
    writer->block = (SpchBlock){.version = writer->version, .codebooks = stream->codebooks};
    writer->frames = 0;
    uint8_t bytes[SPCH_MAX_HEADER];
    return write_page(
        writer,
        (ogg_packet){.packet = bytes, .bytes = (long)spch_put_header(bytes, &header), .b_o_s = 1});
}

static int build_payload(SpchWriter *writer, uint8_t *payload)
{
    SpchBlock *block = &writer->block;
    const int codebooks = block->codebooks,
              packed_size = block->frames * SPEECHCODEC_PACKET_SIZE(codebooks);
    const int size = speechcodec_compress(writer->compressor, payload, packed_size, writer->codes,
                                          block->frames, codebooks);
    block->packed = size < 0;
    for (int i = 0; block->packed && i < block->frames; i++)
        payload += speechcodec_pack(payload, writer->codes + i * codebooks, codebooks);
    return block->packed ? packed_size : size;
}

static int write_block(SpchWriter *writer, bool last)
{
    SpchBlock *block = &writer->block;
    uint8_t payload[MAX_PAYLOAD], bytes[SPCH_MAX_BLOCK_HEADER + MAX_PAYLOAD];
    const int payload_size = build_payload(writer, payload);
    const size_t header_size = spch_put_block_header(bytes, block);
    memcpy(bytes + header_size, payload, payload_size);
    int64_t end = frames_to_samples(writer->model, block->first_frame + block->frames,
                                    writer->stream->format.rate);
    if (last && writer->stream->length >= 0)
        end = writer->stream->length;
    block->frames = 0;
    return write_page(writer, (ogg_packet){.packet = bytes,
                                           .bytes = (long)header_size + payload_size,
                                           .e_o_s = last,
                                           .granulepos = end});
}

/* A decoder has no use for changes within the band that the codes hold, so they are not stored. */
static void note_bandwidth(SpchBlock *block, int bandwidth)
{
    int *noted = block->bandwidths;
    noted[block->frames] = bandwidth;
    for (int i = block->frames - 1;
         i >= 0 && noted[i] > 0 && noted[i] < bandwidth && bandwidth <= SPEECH_RATE / 2; i--)
        noted[i] = bandwidth;
}

/* A full block waits for one more frame, so that the last frame is always on the last page. */
static int frame(FrameSink *base, const uint16_t *codes)
{
    SpchWriter *writer = (SpchWriter *)base;
    SpchBlock *block = &writer->block;
    if ((codes ? block->frames == SPCH_BLOCK_FRAMES : block->frames > 0) &&
        write_block(writer, false) < 0)
        return -1;
    writer->frames++;
    if (codes) {
        note_bandwidth(block, writer->stream->bandwidth);
        memcpy(writer->codes + block->frames++ * block->codebooks, codes,
               block->codebooks * sizeof *codes);
    }
    block->first_frame = writer->frames - block->frames;
    return 0;
}

static int end(FrameSink *base)
{
    return write_block((SpchWriter *)base, true);
}

static void destroy(FrameSink *base)
{
    SpchWriter *writer = (SpchWriter *)base;
    speechcodec_compressor_destroy(writer->compressor);
    ogg_stream_clear(&writer->pages);
    free(writer);
}

FrameSink *spch_writer_create(Output *output, const SpeechcodecModel *model, int version)
{
    SpchWriter *writer = sink_create(
        sizeof *writer, (FrameSink){begin, frame, end, sink_do_nothing, destroy}, output->error);
    if (!writer)
        return NULL;
    writer->output = output;
    writer->model = model;
    writer->version = version ? version : SPCH_VERSION;
    if (speechcodec_compressor_create(&writer->compressor, model) != SPEECHCODEC_NO_MEMORY)
        return &writer->base;
    error_describe(output->error, "out of memory");
    free(writer);
    return NULL;
}
