#include "src/live/radio/station.h"

#include <math.h>
#include <string.h>

#include "src/base/json.h"

#define AIR_SECONDS 10.0
#define CAPTURE_GAP_SECONDS 1.0
#define NOTE_SECONDS 1.0

/* The frame in progress, the encoder's look-ahead and the decoder's holdback. */
enum { CODEC_TAIL_FRAMES = 3 };

static void fit_to_channel(Station *station, int codebooks)
{
    const RadioChannel *channel = &station->channel;
    const PacketShape asked = channel_shape(channel, codebooks),
                      shape = station->shape = channel_fit(channel, codebooks);
    const double frame_ms = 1000 * channel->frame_seconds;
    if (channel_load(channel, asked) > 1)
        error_describe(&station->misfit,
                       "the channel cannot carry %d codebooks in packets of %.0f ms, which need "
                       "%.0f%% of the air time at radio.air_rate = %d; sending %d in %.0f ms%s",
                       asked.codebooks, asked.frames * frame_ms, 100 * channel_load(channel, asked),
                       channel->air_rate, shape.codebooks, shape.frames * frame_ms,
                       channel_load(channel, shape) > 1 ? ", and dropping what is left over" : "");
}

int station_init(Station *station, const Settings *settings, const SpeechcodecModel *model,
                 Error *error)
{
    const RadioSettings *radio = &settings->radio;
    memset(station, 0, sizeof *station);
    if (tnc_init(&station->tnc, radio, error) < 0 ||
        channel_init(&station->channel, radio, model, error) < 0)
        return -1;
    const double frame = station->channel.frame_seconds;
    fit_to_channel(station, settings->codec.codebooks);
    transmitter_init(&station->transmitter, &station->channel, station->shape);
    station->ptt = (Ptt){.vox = radio->ptt == PTT_VOX,
                         .limit_frames = (int)(radio->limit_s / frame),
                         .tail_frames = CODEC_TAIL_FRAMES +
                                        (int)lround(settings->audio.latency_ms / (1000 * frame))};
    const double round_trip_ms = 2 * settings->audio.latency_ms + settings->audio.margin_ms;
    station->ptt.echo_frames = (int)ceil(round_trip_ms / (1000 * frame));
    station->muted = !station->ptt.vox;
    station->receiver.frame_seconds = frame;
    station->problem.subject = "radio";
    return 0;
}

static double air_share(AirMeter meter, double now)
{
    return meter.share * exp((meter.updated - now) / AIR_SECONDS);
}

static void add_air_time(AirMeter *meter, double seconds, double now)
{
    *meter = (AirMeter){air_share(*meter, now) + seconds / AIR_SECONDS, now};
}

void station_hear(Station *station, const SpeechcodecFrame *frame, bool speaking, double now)
{
    const PttStep step = ptt_step(&station->ptt, (PttInput){frame->activity, station->muted,
                                                            speaking || station->receiver.playing});
    transmitter_hear(&station->transmitter, frame->codes, step, now);
    station->last_frame = now;
    if (!step.timed_out)
        return;
    problem_report(&station->problem, now, "stopped sending at radio.limit_s, until %s",
                   station->ptt.vox ? "the next pause" : "the next speechctl unmute");
    if (!station->ptt.vox)
        station->muted = true;
}

static const char *name_of(const Callsign *source)
{
    return *source->text ? source->text : "a station without a call sign";
}

static void take_packet(Station *station, const RadioPacket *packet, double now)
{
    const Reception reception = receiver_put(&station->receiver, packet, now);
    station->rejected += reception == RECEIVED_DOUBLE;
    if (reception == RECEIVED_DOUBLE)
        problem_report(&station->problem, now, "%s is talking over %s, and is not played",
                       name_of(&packet->source), name_of(&station->receiver.sequence.source));
    if (reception == RECEIVED_OVERRUN)
        problem_report(&station->problem, now, "speech comes faster than it plays; dropping some");
    if (reception == RECEIVED_START && now - station->last_noted >= NOTE_SECONDS) {
        log_note("radio: hearing %s", name_of(&packet->source));
        station->last_noted = now;
    }
}

void station_receive(void *context, Bytes data)
{
    Station *station = context;
    const double now = station->now;
    RadioPacket packet;
    const RadioStatus status = packet_read(&packet, data, &station->channel);
    if (status == RADIO_GOOD && transmitter_is_echo(&station->transmitter, &packet, now))
        return;
    add_air_time(&station->air_heard, channel_air_seconds(&station->channel, data.size), now);
    if (status == RADIO_GOOD) {
        take_packet(station, &packet, now);
    } else if (status == RADIO_FOREIGN) {
        station->foreign++;
    } else {
        station->rejected++;
        problem_report(&station->problem, now, "dropped a packet from %s: %s",
                       name_of(&packet.source), packet_refusal(status));
    }
}

static void send_what_is_due(Station *station, double now)
{
    Transmitter *transmitter = &station->transmitter;
    const int64_t dropped = transmitter->dropped;
    const bool ready = transmitter->waiting > 0 && tnc_is_ready(&station->tnc);
    const KissPacket *packet = transmitter_take(transmitter, ready, now);
    if (packet) {
        tnc_send(&station->tnc, packet);
        add_air_time(&station->air_sent, packet->air_seconds, now);
    }
    if (transmitter->dropped > dropped)
        problem_report(&station->problem, now, "dropping speech, since %s",
                       ready                    ? "the channel cannot carry it"
                       : station->tnc.connected ? "the TNC does not take it"
                                                : "there is no TNC");
}

void station_poll(Station *station, double now)
{
    station->now = now;
    problem_age(&station->problem, now);
    tnc_poll(&station->tnc, now, station_receive, station);
    if (station->ptt.keyed && now - station->last_frame > CAPTURE_GAP_SECONDS) {
        ptt_release(&station->ptt);
        transmitter_end(&station->transmitter, now);
    }
    send_what_is_due(station, now);
}

static json_t *describe_heard(const Station *station)
{
    const Receiver *receiver = &station->receiver;
    if (receiver->received == 0)
        return json_null();
    return json_pack("{s:o, s:s, s:i, s:o}", "callsign",
                     json_text_or_null(receiver->sequence.source.text), "model",
                     speechcodec_model_name(receiver->sequence.model), "codebooks",
                     receiver->sequence.codebooks, "seconds_ago",
                     json_rounded(station->now - receiver->last_heard, 1));
}

static json_t *describe_air_time(const Station *station)
{
    return json_pack("{s:o, s:o, s:o}", "needed",
                     json_rounded(channel_load(&station->channel, station->shape), 0.01), "sent",
                     json_rounded(fmin(air_share(station->air_sent, station->now), 1), 0.01),
                     "heard",
                     json_rounded(fmin(air_share(station->air_heard, station->now), 1), 0.01));
}

static json_t *describe_packets(const Station *station)
{
    const Transmitter *out = &station->transmitter;
    const Receiver *in = &station->receiver;
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I, s:I}", "sent", (json_int_t)out->sent,
                     "dropped", (json_int_t)out->dropped + in->overrun, "received",
                     (json_int_t)in->received, "lost", (json_int_t)in->lost, "repeated",
                     (json_int_t)in->repeated, "rejected", (json_int_t)station->rejected, "foreign",
                     (json_int_t)station->foreign);
}

json_t *station_status(const Station *station)
{
    const Error *problem = error_is_set(&station->tnc.problem)      ? &station->tnc.problem
                           : error_is_set(&station->problem.latest) ? &station->problem.latest
                                                                    : &station->misfit;
    return json_pack(
        "{s:o, s:b, s:o, s:o, s:b, s:i, s:o, s:b, s:o, s:b, s:o, s:o, s:o}", "tnc",
        json_text(station->tnc.name), "connected", station->tnc.connected, "problem",
        json_text_or_null(problem->message), "callsign",
        json_text_or_null(station->channel.callsign.text), "encrypted", station->channel.keyed,
        "codebooks", station->shape.codebooks, "packet_ms",
        json_rounded(1000 * station->shape.frames * station->channel.frame_seconds, 1), "sending",
        station->ptt.keyed, "backlog_ms",
        json_rounded(1000 * transmitter_backlog(&station->transmitter, station->now), 1),
        "receiving", station->receiver.playing, "heard", describe_heard(station), "air_time",
        describe_air_time(station), "packets", describe_packets(station));
}
