/* Codes as int16 [frames, codebooks]. The header needs the count, so a pipe gets it all at the end.
 */
#include <stdlib.h>

#include "dsp/bytes.h"
#include "src/formats/coded/frame_sink.h"
#include "src/formats/coded/npy.h"

typedef struct {
    FrameSink base;
    Output *output, *array; /* `array` is `output`, or a temporary file */
    Output spool;
    int codebooks;
    int64_t frames;
} NpyWriter;

static int begin(FrameSink *base, const CodedStream *stream)
{
    NpyWriter *writer = (NpyWriter *)base;
    const uint8_t room[NPY_WRITTEN_SIZE] = {0};
    const size_t size = writer->codebooks ? 0 : sizeof room;
    return keep_codebooks(&writer->codebooks, stream, writer->output->error) < 0
               ? -1
               : output_write(writer->array, room, size);
}

/* A lost frame keeps its place as zeros, which the built-in model plays as silence. */
static int frame(FrameSink *base, const uint16_t *codes)
{
    NpyWriter *writer = (NpyWriter *)base;
    uint8_t row[2 * SPEECHCODEC_MAX_CODEBOOKS] = {0};
    for (int i = 0; codes && i < writer->codebooks; i++)
        put_le(row + 2 * i, codes[i], 2);
    writer->frames++;
    return output_write(writer->array, row, 2 * (size_t)writer->codebooks);
}

static int finish(FrameSink *base)
{
    NpyWriter *writer = (NpyWriter *)base;
    uint8_t header[NPY_WRITTEN_SIZE];
    npy_build_header(header, "<i2", writer->frames, writer->codebooks);
    return output_patch(writer->array, 0, header, sizeof header) < 0
               ? -1
               : output_copy_spool(writer->output, &writer->spool);
}

static void destroy(FrameSink *base)
{
    NpyWriter *writer = (NpyWriter *)base;
    output_close(&writer->spool);
    free(writer);
}

FrameSink *npy_writer_create(Output *output)
{
    NpyWriter *writer = sink_create(
        sizeof *writer, (FrameSink){begin, frame, sink_do_nothing, finish, destroy}, output->error);
    if (!writer)
        return NULL;
    writer->output = output;
    writer->array = output->seekable ? output : &writer->spool;
    writer->spool.descriptor = -1;
    if (output->seekable || output_open_spool(&writer->spool, output->error) == 0)
        return &writer->base;
    free(writer);
    return NULL;
}
