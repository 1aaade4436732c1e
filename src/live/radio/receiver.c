#include "src/live/radio/receiver.h"

/* If this process stalls for longer, playout resumes from now instead of catching up. */
#define STALL_SECONDS 0.25
/* Other stations are ignored for this many packet lengths after a talker's latest packet. */
#define HOLD_PACKETS 1.5

enum {
    MARGIN_FRAMES = 2,   /* playout delay, for a TNC's jitter */
    FADE_FRAMES = 6,     /* played after the end, which also flushes the decoder */
    PATIENT_PACKETS = 3, /* the timeout for a transmission whose last packet is lost */
};

static void push(Receiver *receiver, SpeechcodecFrame frame)
{
    const int place = (receiver->oldest + receiver->waiting++) % RECEIVER_FRAMES;
    receiver->queue[place] = frame;
    receiver->models[place] = receiver->sequence.model;
}

static int patience(const Receiver *receiver)
{
    const RadioSequence *sequence = &receiver->sequence;
    return FADE_FRAMES + (sequence->ended ? 0 : PATIENT_PACKETS * sequence->packet_frames);
}

static bool is_held(const Receiver *receiver, double now)
{
    const RadioSequence *sequence = &receiver->sequence;
    return !sequence->ended && now - receiver->last_heard <
                                   HOLD_PACKETS * sequence->packet_frames * receiver->frame_seconds;
}

/* Frames to conceal before a packet: lost ones still unplayed, or a new transmission's margin. */
static int frames_to_fill(const Receiver *receiver, Placement placement)
{
    const int most = patience(receiver), owed = placement.kind == PACKET_STARTS
                                                    ? MARGIN_FRAMES - receiver->waiting
                                                    : placement.missing - receiver->starved;
    return !receiver->playing || owed < 0 ? 0 : owed < most ? owed : most;
}

static void count_packets(Receiver *receiver, Placement placement)
{
    const int size = receiver->sequence.packet_frames;
    receiver->received++;
    if (placement.kind == PACKET_CONTINUES && size > 0)
        receiver->lost += (placement.missing + size - 1) / size;
}

Reception receiver_put(Receiver *receiver, const RadioPacket *packet, double now)
{
    const Placement placement = sequence_place(&receiver->sequence, packet);
    const bool starts = placement.kind == PACKET_STARTS;
    if (placement.kind == PACKET_REPEATS) {
        receiver->repeated++;
        return RECEIVED_MORE;
    }
    if (starts && is_held(receiver, now))
        return RECEIVED_DOUBLE;
    const int concealed = frames_to_fill(receiver, placement);
    sequence_advance(&receiver->sequence, packet, placement);
    count_packets(receiver, placement);
    receiver->last_heard = now;
    if (receiver->waiting + concealed + packet->shape.frames > RECEIVER_FRAMES) {
        receiver->overrun++;
        return RECEIVED_OVERRUN;
    }
    if (!receiver->playing)
        receiver->next_due = now + MARGIN_FRAMES * receiver->frame_seconds;
    receiver->playing = true;
    receiver->starved = 0;
    for (int i = 0; i < concealed; i++)
        push(receiver, (SpeechcodecFrame){0});
    receiver->delay = receiver->next_due - now + receiver->waiting * receiver->frame_seconds;
    for (int i = 0; i < packet->shape.frames; i++)
        push(receiver, packet->frames[i]);
    return starts ? RECEIVED_START : RECEIVED_MORE;
}

Playout receiver_take(Receiver *receiver, double now)
{
    if (!receiver->playing || now < receiver->next_due)
        return (Playout){.kind = PLAY_NOTHING};
    if (now - receiver->next_due > STALL_SECONDS)
        receiver->next_due = now;
    receiver->next_due += receiver->frame_seconds;
    if (receiver->waiting == 0) {
        receiver->playing = ++receiver->starved < patience(receiver);
        return (Playout){.kind = receiver->sequence.ended ? PLAY_PAUSE : PLAY_LOST};
    }
    const SpeechcodecFrame *frame = &receiver->queue[receiver->oldest];
    const SpeechcodecModel *model = receiver->models[receiver->oldest];
    receiver->oldest = (receiver->oldest + 1) % RECEIVER_FRAMES;
    receiver->waiting--;
    return frame->codebooks ? (Playout){PLAY_FRAME, frame, model} : (Playout){.kind = PLAY_LOST};
}
