#include "src/formats/coded/frame_sink.h"

#include <zlib.h>

#include "src/base/clock.h"
#include "src/base/descriptor.h"
#include "src/base/input.h"
#include "src/container/gaps.h"
#include "src/formats/radio/packet.h"

typedef struct {
    const CodeSource *source;
    RadioChannel channel;
    RadioSequence sequence;
    CodedStream stream;
    GapBudget gaps;
    bool open, heard_any;
    int64_t frames;
    int64_t refused; /* packets since the last good one */
    RadioStatus refusal;
} KissFile;

static double seconds_of(const KissFile *file, int64_t frames)
{
    return (double)frames * file->channel.frame_seconds;
}

static int close_stream(KissFile *file)
{
    if (!file->open)
        return 0;
    if (!file->sequence.ended)
        input_warn(file->source->input, "the transmission breaks off at %.2f s, without its end",
                   seconds_of(file, file->frames));
    file->open = false;
    return file->source->sink->end(file->source->sink);
}

static int conceal(KissFile *file, int missing)
{
    Input *input = file->source->input;
    const bool concealed =
        gap_budget_spend(&file->gaps, input_lookahead(input), seconds_of(file, missing));
    input_warn(input, "packets are lost at %.2f s; the %.2f s that are missing are %s",
               seconds_of(file, file->frames), seconds_of(file, missing),
               concealed ? "concealed" : "left out, being too long for the stream's size");
    for (int i = 0; concealed && i < missing; i++, file->frames++)
        if (file->source->sink->frame(file->source->sink, &(SpeechcodecFrame){0}) < 0)
            return -1;
    return 0;
}

static int open_stream(KissFile *file, const RadioPacket *packet)
{
    if (close_stream(file) < 0)
        return -1;
    file->stream = stream_of_codes(packet->model, packet->shape.codebooks);
    file->open = file->heard_any = true;
    return file->source->sink->begin(file->source->sink, &file->stream);
}

/* Conceals the frames of lost or damaged packets, but not those from before the capture began. */
static int account_for_missing(KissFile *file, const RadioPacket *packet, Placement placement)
{
    if (placement.missing == 0)
        return 0;
    if (placement.kind == PACKET_CONTINUES ||
        placement.missing <= file->refused * packet->shape.frames)
        return conceal(file, placement.missing);
    input_warn(file->source->input, "the transmission at %.2f s lacks its first %.2f s",
               seconds_of(file, file->frames), seconds_of(file, placement.missing));
    return 0;
}

static void warn_of_refusals(KissFile *file)
{
    if (file->refused > 0)
        input_warn(file->source->input, "dropped a packet at %.2f s%s: %s",
                   seconds_of(file, file->frames), file->refused > 1 ? ", and more after it" : "",
                   packet_refusal(file->refusal));
}

static int take_packet(KissFile *file, Bytes data)
{
    RadioPacket packet;
    const RadioStatus status = packet_read(&packet, data, &file->channel);
    if (status != RADIO_GOOD) {
        if (status != RADIO_FOREIGN && file->refused++ == 0)
            file->refusal = status;
        return 0;
    }
    const Placement placement = sequence_place(&file->sequence, &packet);
    if (placement.kind == PACKET_REPEATS)
        return 0;
    warn_of_refusals(file);
    if ((placement.kind == PACKET_STARTS && open_stream(file, &packet) < 0) ||
        account_for_missing(file, &packet, placement) < 0)
        return -1;
    file->refused = 0;
    sequence_advance(&file->sequence, &packet, placement);
    for (int i = 0; i < packet.shape.frames; i++, file->frames++) {
        const SpeechcodecFrame frame = packet_frame(&packet, i);
        if (file->source->sink->frame(file->source->sink, &frame) < 0)
            return -1;
    }
    return packet.last ? close_stream(file) : 0;
}

int read_kiss(const CodeSource *source)
{
    Input *input = source->input;
    KissFile file = {.source = source};
    if (channel_init(&file.channel, source->radio, source->model, input->error) < 0)
        return -1;
    KissReader kiss = {0};
    /* The end of the input closes a frame too. */
    for (bool more = true; more;) {
        uint8_t byte = KISS_FEND;
        Bytes data;
        more = input_read(input, &byte, 1) == 1;
        if (kiss_take(&kiss, byte, &data) && take_packet(&file, data) < 0)
            return -1;
    }
    if (!file.heard_any && file.refused > 0)
        return INPUT_FAIL(input, "has no packet that can be played; as for the first, %s",
                          packet_refusal(file.refusal));
    if (!file.heard_any)
        return INPUT_FAIL(input, "holds no voice packets in KISS frames");
    warn_of_refusals(&file);
    return close_stream(&file);
}

bool starts_with_kiss(Bytes start)
{
    return start.size >= 2 && start.bytes[0] == KISS_FEND &&
           (start.bytes[1] == 0 || start.bytes[1] == KISS_FEND);
}

/* Looks for two places where one frame ends and a data frame begins. */
bool holds_kiss(Bytes start)
{
    int joints = 0;
    for (size_t i = 0; i + 3 <= start.size && i < 3 * (size_t)KISS_MAX_DATA; i++)
        joints += start.bytes[i] == KISS_FEND && start.bytes[i + 1] == KISS_FEND &&
                  start.bytes[i + 2] == 0;
    return joints >= 2;
}

typedef struct {
    FrameSink base;
    Output *output;
    const RadioSettings *settings;
    RadioChannel channel;
    RadioPacket packet;
    int packet_frames;
    bool numbered, paced;
    double channel_free;
} KissWriter;

/* Paces the output, because a TNC buffers only a few packets and KISS has no flow control. */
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
    /* The transmission's number is a hash, so it varies by message but is reproducible. */
    if (!writer->numbered)
        packet->transmission =
            (int)(crc32_z(0, (uint8_t *)packet->codes, sizeof packet->codes) % RADIO_TRANSMISSIONS);
    writer->numbered = true;
    KissPacket framed;
    packet_flush(packet, &framed, &writer->channel);
    if (writer->paced)
        wait_for_channel(writer, framed.air_seconds);
    return output_write(writer->output, framed.bytes, framed.size);
}

static int begin(FrameSink *base, const CodedStream *stream)
{
    KissWriter *writer = (KissWriter *)base;
    if (channel_init(&writer->channel, writer->settings, stream->model, writer->output->error) < 0)
        return -1;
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

/* A lost frame leaves a gap in the frame numbers, so that receivers conceal it. */
static int write_frame(FrameSink *base, const SpeechcodecFrame *frame)
{
    KissWriter *writer = (KissWriter *)base;
    RadioPacket *packet = &writer->packet;
    if (frame->codebooks)
        return packet_add_frame(packet, frame->codes) == writer->packet_frames ? flush(writer) : 0;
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

FrameSink *kiss_writer_create(Output *output, const RadioSettings *settings)
{
    KissWriter *writer = sink_create(
        sizeof *writer, (FrameSink){begin, write_frame, end, sink_do_nothing, sink_free},
        output->error);
    if (writer) {
        writer->output = output;
        writer->settings = settings;
        writer->paced = is_raw_line(output->descriptor);
    }
    return (FrameSink *)writer;
}
