#include <zlib.h>

#include "src/base/clock.h"
#include "src/base/descriptor.h"
#include "src/formats/radio/kiss_file.h"
#include "src/formats/radio/packet.h"

typedef struct {
    FrameSink base;
    Output *output;
    RadioChannel channel;
    RadioPacket packet;
    int packet_frames;
    bool numbered, paced;
    double channel_free;
} KissWriter;

/* A TNC has room for a few packets, and no way to say that it is full. */
static void wait_for_channel(KissWriter *writer, double air_seconds)
{
    const double wait = writer->channel_free - clock_now();
    if (wait > 0)
        poll(NULL, 0, (int)(1000 * wait));
    writer->channel_free = clock_now() + air_seconds;
}

static int flush(KissWriter *writer)
{
    RadioPacket *packet = &writer->packet;
    /* Messages get different numbers, and yet the same input gives the same bytes. */
    if (!writer->numbered)
        packet->transmission =
            (int)(crc32_z(0, (uint8_t *)packet->codes, sizeof packet->codes) % RADIO_TRANSMISSIONS);
    writer->numbered = true;
    FramedPacket framed;
    packet_flush(packet, &framed, &writer->channel);
    if (writer->paced)
        wait_for_channel(writer, framed.air_seconds);
    return output_write(writer->output, framed.bytes, framed.size);
}

static int begin(FrameSink *base, const CodedStream *stream)
{
    KissWriter *writer = (KissWriter *)base;
    const PacketShape shape = channel_shape(&writer->channel, stream->codebooks);
    const double load = channel_load(&writer->channel, shape);
    if (writer->paced && load > 1)
        log_warning("%d codebooks need %.0f%% of the air time at %d bit/s, so listeners will hear "
                    "gaps; lower --codebooks, or correct radio.air_rate",
                    shape.codebooks, 100 * load, writer->channel.air_rate);
    writer->packet = (RadioPacket){.shape = {shape.codebooks, 0}};
    writer->packet_frames = shape.frames;
    writer->numbered = false;
    return 0;
}

/* A lost frame is left out of the numbering, so that listeners conceal it. */
static int frame(FrameSink *base, const uint16_t *codes)
{
    KissWriter *writer = (KissWriter *)base;
    RadioPacket *packet = &writer->packet;
    if (codes)
        return packet_add_frame(packet, codes) == writer->packet_frames ? flush(writer) : 0;
    if (packet->shape.frames > 0 && flush(writer) < 0)
        return -1;
    packet->first_frame = (packet->first_frame + 1) % RADIO_FRAME_NUMBERS;
    return 0;
}

static int end(FrameSink *base)
{
    KissWriter *writer = (KissWriter *)base;
    writer->packet.last = true;
    return flush(writer);
}

FrameSink *kiss_writer_create(Output *output, const SpeechcodecModel *model,
                              const RadioSettings *settings)
{
    RadioChannel channel;
    if (channel_init(&channel, settings, model, output->error) < 0)
        return NULL;
    KissWriter *writer = sink_create(
        sizeof *writer, (FrameSink){begin, frame, end, sink_do_nothing, sink_free}, output->error);
    if (writer) {
        writer->output = output;
        writer->channel = channel;
        writer->paced = is_raw_line(output->descriptor);
    }
    return (FrameSink *)writer;
}
