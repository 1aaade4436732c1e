#include "src/formats/coded/frame_sink.h"

#include "src/base/clock.h"
#include "src/base/descriptor.h"
#include "src/base/input.h"
#include "src/container/gaps.h"
#include "src/formats/radio/packer.h"
#include "src/formats/radio/unpacker.h"

typedef struct {
    const CodeSource *source;
    RadioChannel channel;
    Unpacker unpacker;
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
    file->stream = stream_of_codes(packet->model, packet->varies ? SPEECHCODEC_MAX_CODEBOOKS
                                                                 : packet->shape.codebooks);
    file->stream.varies = packet->varies;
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

static void note_refusal(KissFile *file, RadioStatus status)
{
    if (status != RADIO_FOREIGN && file->refused++ == 0)
        file->refusal = status;
}

static int take_packet(void *context, const RadioPacket *packet)
{
    KissFile *file = context;
    if (!packet) {
        note_refusal(file, RADIO_DAMAGED);
        return 0;
    }
    const Placement placement = sequence_place(&file->sequence, packet);
    if (placement.kind == PACKET_REPEATS)
        return 0;
    /* What parity has made good is no loss. */
    if (placement.missing > 0 || file->unpacker.recovered == 0)
        warn_of_refusals(file);
    if ((placement.kind == PACKET_STARTS && open_stream(file, packet) < 0) ||
        account_for_missing(file, packet, placement) < 0)
        return -1;
    file->refused = 0;
    sequence_advance(&file->sequence, packet, placement);
    for (int i = 0; i < packet->shape.frames; i++, file->frames++)
        if (file->source->sink->frame(file->source->sink, &packet->frames[i]) < 0)
            return -1;
    return packet->last ? close_stream(file) : 0;
}

/* The end of the input closes a frame too. */
static int read_frames(KissFile *file)
{
    KissReader kiss = {0};
    for (bool more = true; more;) {
        uint8_t byte = KISS_FEND;
        Bytes data;
        Payload payload;
        more = input_read(file->source->input, &byte, 1) == 1;
        if (!kiss_take(&kiss, byte, &data))
            continue;
        const RadioStatus status = payload_open(&payload, data, &file->channel);
        if (status != RADIO_GOOD)
            note_refusal(file, status);
        else if (unpacker_put(&file->unpacker, &payload) < 0)
            return -1;
    }
    return unpacker_flush(&file->unpacker);
}

int read_kiss(const CodeSource *source)
{
    Input *input = source->input;
    KissFile file = {.source = source, .unpacker = {.take = take_packet, .context = &file}};
    if (channel_init(&file.channel, source->radio, source->model, input->error) < 0)
        return -1;
    const int result = read_frames(&file);
    unpacker_release(&file.unpacker);
    if (result < 0)
        return -1;
    if (!file.heard_any && file.refused > 0)
        return INPUT_FAIL(input, "has no packet that can be played; as for the first, %s",
                          packet_refusal(file.refusal));
    if (!file.heard_any)
        return INPUT_FAIL(input, "holds no voice packets in KISS frames");
    if (!file.sequence.ended || !file.unpacker.first.model)
        warn_of_refusals(&file);
    return close_stream(&file);
}

bool starts_with_kiss(Bytes start)
{
    return start.size >= 2 && start.bytes[0] == KISS_FEND &&
           (start.bytes[1] % 16 == 0 || start.bytes[1] == KISS_FESC);
}

/* Looks for two places where one frame ends and a data frame begins. */
bool holds_kiss(Bytes start)
{
    int joints = 0;
    for (size_t i = 0; i + 3 <= start.size && i < 3 * (size_t)KISS_MAX_DATA; i++)
        joints += start.bytes[i] == KISS_FEND && start.bytes[i + 1] == KISS_FEND &&
                  start.bytes[i + 2] % 16 == 0 && start.bytes[i + 2] != KISS_FEND;
    return joints >= 2;
}

typedef struct {
    FrameSink base;
    Output *output;
    const RadioSettings *settings;
    RadioChannel channel;
    Purpose purpose;
    Packer packer;
    bool paced;
    double channel_free;
    double air_seconds, speech_seconds; /* of this transmission */
} KissWriter;

/* Paces the output, because a TNC buffers only a few packets and KISS has no flow control. */
static int send_packet(void *context, const KissPacket *packet)
{
    KissWriter *writer = context;
    const double wait = writer->channel_free - clock_now();
    if (writer->paced && wait > 0)
        poll(NULL, 0, (int)(1000 * wait));
    writer->channel_free = clock_now() + packet->air_seconds;
    writer->air_seconds += packet->air_seconds;
    return output_write(writer->output, packet->bytes, packet->size);
}

static int begin(FrameSink *base, const CodedStream *stream)
{
    KissWriter *writer = (KissWriter *)base;
    RadioChannel *channel = &writer->channel;
    if (channel_init(channel, writer->settings, stream->model, writer->output->error) < 0)
        return -1;
    const PacketPlan plan = plan_packets(channel, stream->codebooks, writer->purpose);
    if (plan.load > 1 + 1e-9)
        log_warning("%d codebooks need %.0f%% of the air time at %d bit/s, so listeners will hear "
                    "gaps; lower --codebooks, or correct radio.air_rate",
                    plan.shape.codebooks, 100 * plan.load, channel->air_rate);
    else if (plan.varies || plan.shape.codebooks < stream->codebooks)
        log_note("sending as many codebooks as %d bit/s carry; --codebooks sets a number",
                 channel->air_rate);
    writer->air_seconds = writer->speech_seconds = 0;
    packer_release(&writer->packer);
    writer->packer = (Packer){channel, plan, send_packet, writer, .transmission = -1};
    return 0;
}

static int write_frame(FrameSink *base, const SpeechcodecFrame *frame)
{
    KissWriter *writer = (KissWriter *)base;
    writer->speech_seconds += writer->channel.frame_seconds;
    return packer_add(&writer->packer, frame);
}

static int end(FrameSink *base)
{
    enum { NOTICED_SECONDS = 3 };
    KissWriter *writer = (KissWriter *)base;
    const int result = packer_end(&writer->packer);
    if (writer->packer.plan.parity > 0 &&
        writer->air_seconds > writer->speech_seconds + NOTICED_SECONDS)
        log_warning("with its parity, this %.0f s message keeps the transmitter on for %.0f s; "
                    "radio.parity sets how much",
                    writer->speech_seconds, writer->air_seconds);
    return result;
}

static void destroy(FrameSink *base)
{
    packer_release(&((KissWriter *)base)->packer);
    sink_free(base);
}

FrameSink *kiss_writer_create(Output *output, const RadioSettings *settings, bool exact, bool piped)
{
    KissWriter *writer =
        sink_create(sizeof *writer, (FrameSink){begin, write_frame, end, sink_do_nothing, destroy},
                    output->error);
    if (writer) {
        writer->output = output;
        writer->settings = settings;
        writer->paced = is_raw_line(output->descriptor);
        writer->purpose = (Purpose){.live = piped && writer->paced, .exact = exact};
    }
    return (FrameSink *)writer;
}
