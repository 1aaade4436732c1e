/* Codes from an array of integers, [frames, codebooks]. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "src/formats/coded/frame_sink.h"
#include "src/formats/coded/npy.h"

enum { MAX_ITEM = 8, COLUMN_PIECE = 256 };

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
    uint16_t codes[SPEECHCODEC_MAX_CODEBOOKS];
    for (int i = 0; i < reader->stream.codebooks; i++) {
        const int64_t value = npy_integer(&reader->header, items + i * stride);
        if (value < 0 || value >= 1 << SPEECHCODEC_CODE_BITS)
            return INPUT_FAIL(reader->source->input,
                              "the code at [%" PRId64 ", %d] is %" PRId64 ", outside 0 to %d",
                              reader->delivered, i, value, (1 << SPEECHCODEC_CODE_BITS) - 1);
        codes[i] = (uint16_t)value;
    }
    reader->delivered++;
    return reader->source->sink->frame(reader->source->sink, codes);
}

static int begin(NpyReader *reader, int columns)
{
    reader->stream = stream_of_codes(reader->source, columns);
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

static int read_column_pieces(NpyReader *reader, int64_t origin)
{
    Input *input = reader->source->input;
    const int64_t item = reader->header.item_size, left = reader->frames - reader->delivered;
    const int64_t count = left < COLUMN_PIECE ? left : COLUMN_PIECE;
    uint8_t pieces[SPEECHCODEC_MAX_CODEBOOKS][COLUMN_PIECE * MAX_ITEM] = {0};
    for (int i = 0; i < reader->stream.codebooks; i++)
        if (pread(input->descriptor, pieces[i], count * item,
                  origin + (i * reader->frames + reader->delivered) * item) != count * item)
            return INPUT_FAIL(input, "cannot read: %s", strerror(errno));
    for (int64_t i = 0; i < count; i++)
        if (deliver_frame(reader, (const uint8_t *)pieces + i * item, sizeof *pieces) < 0)
            return -1;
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
    int result = begin(reader, whole < reader->columns ? (int)whole : reader->columns);
    while (result == 0 && reader->delivered < reader->frames)
        result = read_column_pieces(reader, origin);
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
