/* Bare frames, one after another, for radios and serial lines. */
#include "src/formats/coded/frame_sink.h"

typedef struct {
    FrameSink base;
    Output *output;
    int codebooks;
} PacketWriter;

static int begin(FrameSink *base, const CodedStream *stream)
{
    PacketWriter *writer = (PacketWriter *)base;
    return keep_codebooks(&writer->codebooks, stream, writer->output->error);
}

/* A lost frame keeps its place as zeros, which the built-in model plays as silence. */
static int frame(FrameSink *base, const uint16_t *codes)
{
    PacketWriter *writer = (PacketWriter *)base;
    uint8_t packet[SPEECHCODEC_PACKET_SIZE(SPEECHCODEC_MAX_CODEBOOKS)] = {0};
    if (codes)
        speechcodec_pack(packet, codes, writer->codebooks);
    return output_write(writer->output, packet, SPEECHCODEC_PACKET_SIZE(writer->codebooks));
}

FrameSink *packet_writer_create(Output *output)
{
    PacketWriter *writer = sink_create(
        sizeof *writer, (FrameSink){begin, frame, sink_do_nothing, sink_do_nothing, sink_free},
        output->error);
    if (writer)
        writer->output = output;
    return (FrameSink *)writer;
}

int read_packets(const CodeSource *source)
{
    FrameSink *sink = source->sink;
    const CodedStream stream = stream_of_codes(source, source->codebooks);
    const size_t size = SPEECHCODEC_PACKET_SIZE(stream.codebooks);
    if (sink->begin(sink, &stream) < 0)
        return -1;
    uint8_t packet[SPEECHCODEC_PACKET_SIZE(SPEECHCODEC_MAX_CODEBOOKS)];
    size_t got;
    while ((got = input_read(source->input, packet, size)) == size) {
        uint16_t codes[SPEECHCODEC_MAX_CODEBOOKS];
        speechcodec_unpack(codes, packet, stream.codebooks);
        if (sink->frame(sink, codes) < 0)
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
