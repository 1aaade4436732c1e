#include "src/live/room/voices.h"

#include <math.h>

#include "src/live/mode.h"

#define PIECE_SECONDS 0.01
/* A talker starts this far ahead of the mix, since each is served only at the loop's ticks. */
#define LEAD_SECONDS 0.016
#define STALL_SECONDS 0.25
/* The jitter buffer runs on through a pause, and so keeps what it has learned of the network. */
#define RUNNING_SECONDS 8.0
/* Comfort noise ends sooner, or that of several members would add up. */
#define SOUNDING_SECONDS 0.5

void voices_release(Voices *voices)
{
    for (Talker *talker = voices->talkers; talker < voices->talkers + MEMBERS; talker++)
        speechcodec_receiver_destroy(talker->receiver);
}

void voices_put(Voices *voices, int member, const CallPacket *call, double now)
{
    Talker *talker = &voices->talkers[member];
    uint8_t packet[CALL_MAX_SIZE];
    if (!talker->receiver && speechcodec_receiver_create(&talker->receiver, voices->model,
                                                         voices->rate, voices->flags) < 0)
        return;
    voices->late += !speechcodec_receive(talker->receiver, packet, call_put(packet, call), now);
    voices->delay = speechcodec_receiver_state(talker->receiver).delay + LEAD_SECONDS;
    talker->heard = now;
}

static void add(Voices *voices, Talker *talker, const float *samples, int count, double now)
{
    if (talker->next <= voices->position || talker->next + count > voices->position + MIX_ROOM)
        talker->next =
            voices->position + llround(fmax(0, now + LEAD_SECONDS - voices->due) * voices->rate);
    if (speechcodec_receiver_state(talker->receiver).talking)
        talker->talked = now;
    const float target = now - talker->talked < SOUNDING_SECONDS ? 1 : 0,
                from = fmaxf(target, talker->gain);
    for (int i = 0; from > 0 && i < count; i++)
        voices->mix[(talker->next + i) % MIX_ROOM] +=
            samples[i] * (from + (target - from) * (float)i / (float)count);
    talker->next += count;
    talker->gain = target;
}

static void decode(Voices *voices, Talker *talker, double now)
{
    const int64_t concealed = speechcodec_receiver_state(talker->receiver).concealed;
    PlayedFrame samples;
    for (int count; (count = speechcodec_receiver_play(talker->receiver, samples, now)) > 0;)
        add(voices, talker, samples, count, now);
    voices->concealed += speechcodec_receiver_state(talker->receiver).concealed - concealed;
}

int voices_play(Voices *voices, float *samples, double now)
{
    bool running = false;
    if (now - voices->due > STALL_SECONDS)
        voices->due = now;
    for (Talker *talker = voices->talkers; talker < voices->talkers + MEMBERS; talker++) {
        if (talker->receiver && now - talker->heard < RUNNING_SECONDS) {
            decode(voices, talker, now);
            running = true;
        }
    }
    if (!running || now < voices->due)
        return running ? 0 : -1;
    const int count = (int)(PIECE_SECONDS * voices->rate);
    for (int i = 0; i < count; i++, voices->position++) {
        samples[i] = fminf(fmaxf(voices->mix[voices->position % MIX_ROOM], -1), 1);
        voices->mix[voices->position % MIX_ROOM] = 0;
    }
    voices->due += PIECE_SECONDS;
    return count;
}
