/*
 * Codes that name no model, rate or length: an array of integers, [frames, codebooks], or packets
 * one after another for serial lines.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "src/formats/coded/frame_sink.h"
#include "src/formats/coded/npy.h"

enum { MAX_ITEM = 8, EVICTED_FRAMES = 1 << 14 };

typedef struct {
    const CodeSource *source;
    NpyHeader header;
    int64_t frames, delivered;
    int columns;
    CodedStream stream;
} NpyReader;

static int check_header(NpyReader *reader)
{
    const NpyHeader *header = &reader->header;
    Input *input = reader->source->input;
    const int fewest = speechcodec_model_get(reader->source->model, SPEECHCODEC_FEWEST_CODEBOOKS);
    const int most = speechcodec_model_get(reader->source->model, SPEECHCODEC_MOST_CODEBOOKS);
    if ((header->kind != 'i' && header->kind != 'u') || header->item_size < 1 ||
        header->item_size > MAX_ITEM)
        return INPUT_FAIL(input, "codes must be integers, but the array holds %s",
                          header->kind == 'f' ? "floats" : "something else");
    const int batch = header->dimensions == 3 && header->shape[0] == 1;
    if (header->dimensions != 2 + batch)
        return INPUT_FAIL(
            input, "codes must have the shape [frames, codebooks], but the array is %d-dimensional",
            header->dimensions);
    const int64_t rows = header->shape[batch], columns = header->shape[batch + 1];
    if (columns < fewest || columns > most)
        return INPUT_FAIL(input,
                          "codes must have the shape [frames, %d to %d codebooks], not [%" PRId64
                          ", %" PRId64 "]",
                          fewest, most, rows, columns);
    reader->frames = rows;
    reader->columns = (int)columns;
    return 0;
}

/* A frame's items are `stride` bytes apart. */
static int deliver_frame(NpyReader *reader, const uint8_t *items, size_t stride)
{
    SpeechcodecFrame frame = {.codebooks = reader->stream.codebooks};
    for (int i = 0; i < reader->stream.codebooks; i++) {
        const int64_t value = npy_integer(&reader->header, items + i * stride);
        if (value < 0 || value >= 1 << SPEECHCODEC_CODE_BITS)
            return INPUT_FAIL(reader->source->input,
                              "the code at [%" PRId64 ", %d] is %" PRId64 ", outside 0 to %d",
                              reader->delivered, i, value, (1 << SPEECHCODEC_CODE_BITS) - 1);
        frame.codes[i] = (uint16_t)value;
    }
    reader->delivered++;
    return reader->source->sink->frame(reader->source->sink, &frame);
}

static int begin(NpyReader *reader, int columns)
{
    reader->stream = stream_of_codes(reader->source->model, columns);
    return reader->source->sink->begin(reader->source->sink, &reader->stream);
}

static int read_by_rows(NpyReader *reader)
{
    Input *input = reader->source->input;
    const size_t item = reader->header.item_size, size = item * reader->columns;
    if (begin(reader, reader->columns) < 0)
        return -1;
    uint8_t row[MAX_ITEM * SPEECHCODEC_MAX_CODEBOOKS];
    while (reader->delivered < reader->frames && input_read(input, row, size) == size)
        if (deliver_frame(reader, row, item) < 0)
            return -1;
    if (reader->delivered == 0 && reader->frames > 0)
        return INPUT_FAIL(input, "truncated before its first frame");
    if (reader->delivered < reader->frames)
        input_warn(input, "truncated; kept %" PRId64 " of %" PRId64 " frames", reader->delivered,
                   reader->frames);
    else if (input_peek(input, 1).size > 0)
        input_warn(input, "ignored what follows the array");
    return 0;
}

/* A Fortran-order array is saved column by column, so truncation loses codebooks, not frames. */
static int read_by_columns(NpyReader *reader)
{
    Input *input = reader->source->input;
    const int64_t origin = input_make_seekable(input);
    if (origin < 0)
        return -1;
    const int64_t whole =
        (input->status.st_size - origin) / (reader->frames * reader->header.item_size);
    if (whole < speechcodec_model_get(reader->source->model, SPEECHCODEC_FEWEST_CODEBOOKS))
        return INPUT_FAIL(input, "truncated, with too few codebooks left to decode");
    if (whole < reader->columns)
        input_warn(input, "truncated; kept %" PRId64 " of %d codebooks", whole, reader->columns);
    Array array = {.input = input,
                   .header = reader->header,
                   .rows = reader->frames,
                   .columns = whole < reader->columns ? (int)whole : reader->columns};
    int result = array_map(&array, origin) < 0 ? -1 : begin(reader, array.columns);
    for (int64_t item = array.header.item_size; result == 0 && reader->delivered < array.rows;) {
        result = deliver_frame(reader, array.items + reader->delivered * item, array.rows * item);
        if (reader->delivered % EVICTED_FRAMES == 0)
            mapping_evict(&array.file);
    }
    array_close(&array);
    return result;
}

int read_npy(const CodeSource *source)
{
    NpyReader reader = {.source = source};
    if (npy_read_header(&reader.header, source->input) < 0 || check_header(&reader) < 0)
        return -1;
    const bool by_columns = reader.header.fortran_order && reader.frames > 1;
    return (by_columns ? read_by_columns : read_by_rows)(&reader) < 0
               ? -1
               : source->sink->end(source->sink);
}

int read_packets(const CodeSource *source)
{
    FrameSink *sink = source->sink;
    const CodedStream stream = stream_of_codes(source->model, source->codebooks);
    const size_t size = SPEECHCODEC_PACKET_SIZE(stream.codebooks);
    if (sink->begin(sink, &stream) < 0)
        return -1;
    uint8_t packet[SPEECHCODEC_PACKET_SIZE(SPEECHCODEC_MAX_CODEBOOKS)];
    size_t got;
    while ((got = input_read(source->input, packet, size)) == size) {
        SpeechcodecFrame frame = {.codebooks = stream.codebooks};
        speechcodec_unpack(frame.codes, packet, stream.codebooks);
        if (sink->frame(sink, &frame) < 0)
            return -1;
    }
    if (got > 0 && source->input->position < (int64_t)size)
        return INPUT_FAIL(source->input, "truncated inside its first packet of %zu bytes", size);
    if (got > 0)
        input_warn(source->input,
                   "ends inside a packet of %zu bytes: it is truncated, or --codebooks is not %d",
                   size, stream.codebooks);
    return sink->end(sink);
}

typedef struct {
    FrameSink base;
    Output *output, *codes; /* `codes` is `output`, or a temporary file */
    Output spool;
    bool is_array;
    int codebooks;
    int64_t frames;
} BareWriter;

static int begin_writing(FrameSink *base, const CodedStream *stream)
{
    BareWriter *writer = (BareWriter *)base;
    const uint8_t room[NPY_WRITTEN_SIZE] = {0};
    const size_t size = writer->is_array && !writer->codebooks ? sizeof room : 0;
    return keep_codebooks(&writer->codebooks, stream, writer->output->error) < 0
               ? -1
               : output_write(writer->codes, room, size);
}

/* A lost frame keeps its place as zeros, which the built-in models play as silence. */
static int write_frame(FrameSink *base, const SpeechcodecFrame *frame)
{
    static const uint16_t zeros[SPEECHCODEC_MAX_CODEBOOKS];
    BareWriter *writer = (BareWriter *)base;
    const uint16_t *codes = frame->codebooks ? frame->codes : zeros;
    uint8_t bytes[sizeof zeros], *end = bytes;
    if (!writer->is_array)
        end += speechcodec_pack(bytes, codes, writer->codebooks);
    for (int i = 0; writer->is_array && i < writer->codebooks; i++)
        end = put_le(end, codes[i], sizeof *codes);
    writer->frames++;
    return output_write(writer->codes, bytes, end - bytes);
}

/* An array's header needs the count of frames, so a pipe gets it all at the end. */
static int finish(FrameSink *base)
{
    BareWriter *writer = (BareWriter *)base;
    if (!writer->is_array)
        return 0;
    uint8_t header[NPY_WRITTEN_SIZE];
    npy_build_header(header, "<i2", writer->frames, writer->codebooks);
    return output_patch(writer->codes, 0, header, sizeof header) < 0
               ? -1
               : output_copy_spool(writer->output, &writer->spool);
}

static void destroy(FrameSink *base)
{
    output_close(&((BareWriter *)base)->spool);
    free(base);
}

FrameSink *bare_writer_create(Output *output, bool is_array)
{
    BareWriter *writer = sink_create(
        sizeof *writer, (FrameSink){begin_writing, write_frame, sink_do_nothing, finish, destroy},
        output->error);
    if (!writer)
        return NULL;
    const bool spooled = is_array && !output->seekable;
    writer->output = output;
    writer->is_array = is_array;
    writer->codes = spooled ? &writer->spool : output;
    writer->spool.descriptor = -1;
    if (!spooled || output_open_spool(&writer->spool, output->error) == 0)
        return &writer->base;
    free(writer);
    return NULL;
}
