#include "src/live/radio/station.h"

#include <math.h>
#include <string.h>

#include "src/base/json.h"

#define AIR_SECONDS 10.0
#define CAPTURE_GAP_SECONDS 1.0
#define NOTE_SECONDS 1.0

/* The frame in progress, the encoder's look-ahead and the decoder's holdback. */
enum { CODEC_TAIL_FRAMES = 3 };

/* A packet may be lost, and a TNC adds jitter. */
#define BUSY_PACKETS 2.2
#define HELD_PACKETS 4.0
#define LONGEST_PACKET_SECONDS 4.0

static void fit_to_channel(Station *station, int codebooks)
{
    const RadioChannel *channel = &station->channel;
    const PacketPlan plan = plan_packets(channel, codebooks, (Purpose){.live = true});
    const double packet_ms = 1000 * channel->frame_seconds * plan.shape.frames;
    transmitter_init(&station->transmitter, channel, plan);
    if (plan.load > 1 + 1e-9)
        error_describe(&station->misfit,
                       "the channel cannot carry speech, which needs %.0f%% of the air time at "
                       "radio.air_rate = %d; dropping what is left over",
                       100 * plan.load, channel->air_rate);
    else if (plan.shape.frames > channel->packet_frames)
        error_describe(
            &station->misfit,
            "the channel cannot carry packets of %.0f ms at radio.air_rate = %d; sending "
            "%.0f ms in each",
            1000 * channel->frame_seconds * channel->packet_frames, channel->air_rate, packet_ms);
}

static int take_packet(void *context, const RadioPacket *packet);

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
    station->unpacker.take = take_packet;
    station->unpacker.context = station;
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

void station_release(Station *station)
{
    packer_release(&station->transmitter.packer);
    unpacker_release(&station->unpacker);
}

static double air_share(AirMeter meter, double now)
{
    return meter.share * exp((meter.updated - now) / AIR_SECONDS);
}

static void add_air_time(AirMeter *meter, double seconds, double now)
{
    *meter = (AirMeter){air_share(*meter, now) + seconds / AIR_SECONDS, now};
}

/* An announcement keys the transmitter, with no lead-in from a muted microphone. */
void station_hear(Station *station, const SpeechcodecFrame *frame, OwnVoice voice, double now)
{
    const PttInput input = voice == VOICE_ON_AIR
                               ? (PttInput){.speech = 1}
                               : (PttInput){frame->activity, station->muted,
                                            voice == VOICE_ON_SPEAKER || station->receiver.playing};
    if (voice == VOICE_ON_AIR && station->muted && station->ptt.idle > 1)
        station->ptt.idle = 1;
    const PttStep step = ptt_step(&station->ptt, input);
    transmitter_hear(&station->transmitter, frame, step, now);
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

static void reject(Station *station, const Callsign *source, RadioStatus status)
{
    station->rejected++;
    problem_report(&station->problem, station->now, "dropped a packet from %s: %s", name_of(source),
                   packet_refusal(status));
}

static int take_packet(void *context, const RadioPacket *packet)
{
    Station *station = context;
    const double now = station->now;
    if (!packet) {
        reject(station, &station->unpacker.first.source, RADIO_DAMAGED);
        return 0;
    }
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
    return 0;
}

/* Another talker must not end the wait for the parity of the one who is being heard. */
static bool breaks_in(const Station *station, const Payload *payload)
{
    const Payload *first = &station->unpacker.first;
    return first->model && !station->unpacker.ended && station->now < station->busy_until &&
           strcmp(first->source.text, payload->source.text) != 0;
}

static void take_payload(Station *station, const Payload *payload, double air_seconds)
{
    if (breaks_in(station, payload)) {
        station->rejected++;
        problem_report(&station->problem, station->now, "%s is talking over %s, and is not played",
                       name_of(&payload->source), name_of(&station->unpacker.first.source));
        return;
    }
    unpacker_put(&station->unpacker, payload);
    const int frames = station->receiver.sequence.packet_frames;
    const double spacing = fmax(air_seconds, frames ? frames * station->channel.frame_seconds
                                                    : RADIO_PACKET_MS / 1000.0);
    const bool over = station->unpacker.ended && !station->unpacker.first.model;
    station->busy_until = station->now + (over ? 0 : BUSY_PACKETS * spacing);
    station->held_until = station->now + fmax(HELD_PACKETS * spacing, LONGEST_PACKET_SECONDS);
}

void station_receive(void *context, Bytes data)
{
    Station *station = context;
    const double air_seconds = channel_air_seconds(&station->channel, data.size);
    Payload payload;
    const RadioStatus status = payload_open(&payload, data, &station->channel);
    if (status == RADIO_GOOD &&
        transmitter_is_echo(&station->transmitter, payload_fingerprint(&payload, payload.source),
                            station->now))
        return;
    add_air_time(&station->air_heard, air_seconds, station->now);
    if (status == RADIO_GOOD)
        take_payload(station, &payload, air_seconds);
    else if (status == RADIO_FOREIGN)
        station->foreign++;
    else
        reject(station, &payload.source, status);
}

static void send_what_is_due(Station *station, double now)
{
    Transmitter *transmitter = &station->transmitter;
    station->on_air &= station->ptt.keyed || transmitter->waiting > 0;
    station->deferring = !station->on_air && transmitter->waiting > 0 && now < station->busy_until;
    if (station->deferring) {
        transmitter_defer(transmitter, now);
        return;
    }
    const int64_t dropped = transmitter->dropped;
    const bool ready = transmitter->waiting > 0 && tnc_is_ready(&station->tnc);
    const KissPacket *packet = transmitter_take(transmitter, ready, now);
    if (packet) {
        station->on_air = true;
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
    if (now > station->held_until)
        unpacker_flush(&station->unpacker);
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
    return json_pack(
        "{s:o, s:o, s:o}", "needed", json_rounded(station->transmitter.packer.plan.load, 0.01),
        "sent", json_rounded(fmin(air_share(station->air_sent, station->now), 1), 0.01), "heard",
        json_rounded(fmin(air_share(station->air_heard, station->now), 1), 0.01));
}

static json_t *describe_packets(const Station *station)
{
    const Transmitter *out = &station->transmitter;
    const Receiver *in = &station->receiver;
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I}", "sent", (json_int_t)out->sent,
                     "dropped", (json_int_t)out->dropped + in->overrun, "received",
                     (json_int_t)in->received, "lost", (json_int_t)in->lost, "recovered",
                     (json_int_t)station->unpacker.recovered, "repeated",
                     (json_int_t)in->repeated + station->unpacker.repeated, "rejected",
                     (json_int_t)station->rejected, "foreign", (json_int_t)station->foreign);
}

json_t *station_status(const Station *station)
{
    const Error *problem = error_is_set(&station->tnc.problem)      ? &station->tnc.problem
                           : error_is_set(&station->problem.latest) ? &station->problem.latest
                                                                    : &station->misfit;
    const Packer *packer = &station->transmitter.packer;
    return json_pack(
        "{s:o, s:b, s:o, s:o, s:b, s:i, s:o, s:i, s:b, s:b, s:o, s:b, s:o, s:o, s:o}", "tnc",
        json_text(station->tnc.name), "connected", station->tnc.connected, "problem",
        json_text_or_null(problem->message), "callsign",
        json_text_or_null(station->channel.callsign.text), "encrypted", station->channel.keyed,
        "codebooks", packer->codebooks ? packer->codebooks : packer->plan.shape.codebooks,
        "packet_ms",
        json_rounded(1000 * packer->plan.shape.frames * station->channel.frame_seconds, 1),
        "parity", packer->plan.parity, "waiting", station->deferring, "sending", station->ptt.keyed,
        "backlog_ms",
        json_rounded(1000 * transmitter_backlog(&station->transmitter, station->now), 1),
        "receiving", station->receiver.playing, "heard", describe_heard(station), "air_time",
        describe_air_time(station), "packets", describe_packets(station));
}
