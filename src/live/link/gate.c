#include "src/live/link/gate.h"

#include <math.h>
#include <string.h>

/* Low, because a lost syllable costs far more than a needless packet. */
#define SPEECH_THRESHOLD 0.2f
#define BACKGROUND_RISE 1.05f /* for each frame, which is 2.6 dB a second */
#define SILENCE 1e-9f
#define ABOVE_BACKGROUND 4.0f
#define BELOW_ONSET 0.1f
#define ONSET_RISE 8.0f
#define FAINTEST_ONSET 1e-5f

enum {
    LEAD_IN_FRAMES = 2, /* pre-roll, since the VAD can fire late */
    HANGOVER_FRAMES = 6,
    QUIET_FRAMES = 3, /* the end of the hangover, which tells the receiver that a pause follows */
    UPDATE_FRAMES = 12,
    NEWEST = MAX_PACKET_FRAMES - 1,
};

static void remember(Gate *gate, const SpeechcodecFrame *frame, float power, bool quiet)
{
    memmove(gate->recent, gate->recent + 1, NEWEST * sizeof *gate->recent);
    memmove(gate->powers, gate->powers + 1, NEWEST * sizeof *gate->powers);
    gate->recent[NEWEST] = *frame;
    gate->recent[NEWEST].activity = quiet ? 0 : 1;
    gate->powers[NEWEST] = power;
    const float risen = gate->remembered ? gate->background * BACKGROUND_RISE : INFINITY;
    gate->background = fmaxf(fminf(risen, power), SILENCE);
    gate->remembered += gate->remembered < MAX_PACKET_FRAMES;
}

/*
 * The receiver adds delay to play pre-roll that is marked as speech. So that is only what stands
 * out from the background, and is nearly as loud as the frame that the VAD fired on.
 */
static void mark_lead_in(Gate *gate)
{
    const float least =
        fmaxf(ABOVE_BACKGROUND * gate->background, BELOW_ONSET * gate->powers[NEWEST]);
    for (int i = NEWEST - 1; i >= NEWEST - LEAD_IN_FRAMES && gate->powers[i] > least; i--)
        gate->recent[i].activity = 1;
}

/* A sudden sound is sent before the VAD's verdict, so that a word's start needs no added delay. */
static bool is_onset(const Gate *gate, float power)
{
    const float before = fmaxf(gate->powers[NEWEST], gate->powers[NEWEST - 1]);
    return gate->remembered && power > fmaxf(ONSET_RISE * before, FAINTEST_ONSET);
}

static int next_hangover(const Gate *gate, const SpeechcodecFrame *frame, float power)
{
    if (frame->activity >= SPEECH_THRESHOLD)
        return HANGOVER_FRAMES + 1;
    if (gate->hangover <= QUIET_FRAMES && is_onset(gate, power))
        return LEAD_IN_FRAMES + QUIET_FRAMES;
    return gate->hangover - (gate->hangover > 0);
}

static bool is_packet_due(Gate *gate, const Message *message, bool skip_pauses)
{
    if (!gate->open)
        return gate->until_update-- <= 0;
    const bool closing = skip_pauses && gate->hangover == 1;
    return ++gate->unsent > message->bundled || message->marker || closing;
}

bool gate_step(Gate *gate, Message *message, const SpeechcodecFrame *frame, float power,
               bool skip_pauses)
{
    const bool was_open = gate->open;
    gate->hangover = next_hangover(gate, frame, power);
    gate->open = gate->hangover > 0 || !skip_pauses;
    remember(gate, frame, power, gate->hangover <= QUIET_FRAMES);
    message->marker = gate->open && !was_open;
    if (!is_packet_due(gate, message, skip_pauses))
        return false;

    const int repeats = message->redundancy - message->bundled;
    int earlier = gate->open ? gate->unsent - 1 + repeats : 0;
    if (message->marker) {
        mark_lead_in(gate);
        earlier = earlier < LEAD_IN_FRAMES ? LEAD_IN_FRAMES : earlier;
    }
    earlier = earlier < NEWEST ? earlier : NEWEST;
    gate->until_update = UPDATE_FRAMES - 1;
    gate->unsent = 0;
    message->frame_count = earlier < gate->remembered ? earlier + 1 : gate->remembered;
    memcpy(message->frames, gate->recent + MAX_PACKET_FRAMES - message->frame_count,
           message->frame_count * sizeof *message->frames);
    return true;
}
