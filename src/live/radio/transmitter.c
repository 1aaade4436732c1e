#include "src/live/radio/transmitter.h"

#include <math.h>
#include <sodium.h>
#include <string.h>
#include <sys/param.h>

/* VOX hysteresis: a click must not key the transmitter, but a soft syllable must keep it keyed. */
#define OPEN_THRESHOLD 0.5f
#define HOLD_THRESHOLD 0.2f

enum {
    ONSET_FRAMES = 2,
    HANG_FRAMES = 12,
    MANUAL_LEAD_IN = 1, /* pre-roll, since people speak as they press */
};

static void follow_speech(Ptt *ptt, PttInput input)
{
    ptt->echo_left = input.speaker_busy ? ptt->echo_frames + 1 : MAX(ptt->echo_left - 1, 0);
    const bool deaf = !ptt->keyed && (input.muted || ptt->echo_left > 0);
    ptt->speech_run =
        input.speech >= OPEN_THRESHOLD && !deaf ? MIN(ptt->speech_run + 1, ONSET_FRAMES) : 0;
    ptt->quiet_run = input.speech < HOLD_THRESHOLD ? MIN(ptt->quiet_run + 1, HANG_FRAMES) : 0;
    ptt->timed_out &= ptt->quiet_run < HANG_FRAMES && !input.muted;
    if (ptt->vox && deaf)
        ptt->idle = 0;
}

void ptt_release(Ptt *ptt)
{
    ptt->keyed = false;
    ptt->idle = ptt->speech_run = 0;
}

PttStep ptt_step(Ptt *ptt, PttInput input)
{
    follow_speech(ptt, input);
    PttStep step = {.send = true};
    if (!ptt->keyed) {
        if (input.muted || (ptt->vox && (ptt->timed_out || ptt->speech_run < ONSET_FRAMES))) {
            ptt->idle = MIN(ptt->idle + 1, ptt->vox ? PTT_MAX_LEAD_IN : MANUAL_LEAD_IN);
            return (PttStep){0};
        }
        ptt->keyed = true;
        ptt->sent = step.lead_in = ptt->idle;
    }
    ptt->remaining = input.muted ? ptt->remaining - 1 : ptt->tail_frames;
    step.timed_out = ptt->timed_out = ++ptt->sent >= ptt->limit_frames;
    step.last =
        step.timed_out || ptt->remaining <= 0 || (ptt->vox && ptt->quiet_run == HANG_FRAMES);
    if (step.last)
        ptt_release(ptt);
    return step;
}

#define BACKLOG_SECONDS 3.0
#define ECHO_SECONDS 60.0 /* a TNC may hold packets for long while the channel is busy */
/* The TNC gets a packet a little early, so that our polling leaves no gap on the air. */
#define EARLY_SECONDS 0.02

static const KissPacket *pop(Transmitter *transmitter)
{
    const KissPacket *packet = &transmitter->backlog[transmitter->oldest].packet;
    transmitter->oldest = (transmitter->oldest + 1) % BACKLOG_PACKETS;
    transmitter->waiting--;
    return packet;
}

static void drop_oldest(Transmitter *transmitter)
{
    pop(transmitter);
    transmitter->dropped++;
}

static int queue_packet(void *context, const KissPacket *packet)
{
    Transmitter *transmitter = context;
    if (transmitter->waiting == BACKLOG_PACKETS)
        drop_oldest(transmitter);
    if (transmitter->waiting == 0)
        transmitter->excused = 0;
    const int place = (transmitter->oldest + transmitter->waiting++) % BACKLOG_PACKETS;
    transmitter->backlog[place].packet = *packet;
    transmitter->backlog[place].made = transmitter->now;
    return 0;
}

void transmitter_init(Transmitter *transmitter, const RadioChannel *channel, PacketPlan plan)
{
    memset(transmitter, 0, sizeof *transmitter);
    transmitter->packer = (Packer){channel, plan, queue_packet, transmitter,
                                   .transmission = (int)randombytes_uniform(RADIO_TRANSMISSIONS)};
    packet_coder_use(&transmitter->packer.coder, channel->model);
}

void transmitter_end(Transmitter *transmitter, double now)
{
    transmitter->now = now;
    packer_end(&transmitter->packer);
}

void transmitter_hear(Transmitter *transmitter, const SpeechcodecFrame *frame, PttStep step,
                      double now)
{
    SpeechcodecFrame *lead_in = transmitter->lead_in;
    transmitter->now = now;
    for (int i = PTT_MAX_LEAD_IN - step.lead_in; i < PTT_MAX_LEAD_IN; i++)
        packer_add(&transmitter->packer, &lead_in[i]);
    if (step.send)
        packer_add(&transmitter->packer, frame);
    if (step.last)
        packer_end(&transmitter->packer);
    memmove(lead_in, lead_in + 1, (PTT_MAX_LEAD_IN - 1) * sizeof *lead_in);
    lead_in[PTT_MAX_LEAD_IN - 1] = *frame;
}

void transmitter_defer(Transmitter *transmitter, double now)
{
    transmitter->excused = transmitter_backlog(transmitter, now);
}

double transmitter_backlog(const Transmitter *transmitter, double now)
{
    return transmitter->waiting ? fmax(0, now - transmitter->backlog[transmitter->oldest].made) : 0;
}

/* While sending, the only queued packet is never stale: it may be waiting behind a long one. */
static bool is_stale(const Transmitter *transmitter, bool may_send, double now)
{
    return transmitter_backlog(transmitter, now) > BACKLOG_SECONDS + transmitter->excused &&
           (!may_send || transmitter->waiting > 1);
}

const KissPacket *transmitter_take(Transmitter *transmitter, bool may_send, double now)
{
    while (is_stale(transmitter, may_send, now))
        drop_oldest(transmitter);
    const bool due = now >= transmitter->channel_free - EARLY_SECONDS ||
                     transmitter->backlog[transmitter->oldest].packet.follows;
    if (!may_send || !transmitter->waiting || !due)
        return NULL;
    const KissPacket *packet = pop(transmitter);
    transmitter->channel_free = fmax(transmitter->channel_free, now) + packet->air_seconds;
    const int place = (int)(transmitter->sent++ % ECHO_PACKETS);
    transmitter->echoes[place].fingerprint = packet->fingerprint;
    transmitter->echoes[place].until = transmitter->channel_free + ECHO_SECONDS;
    return packet;
}

bool transmitter_is_echo(const Transmitter *transmitter, uint32_t fingerprint, double now)
{
    for (int i = 0; i < ECHO_PACKETS; i++)
        if (transmitter->echoes[i].fingerprint == fingerprint && now < transmitter->echoes[i].until)
            return true;
    return false;
}
