#include "src/live/radio/ptt.h"

/* A click must not key the transmitter, but a soft syllable must keep it keyed. */
#define OPEN_THRESHOLD 0.5f
#define HOLD_THRESHOLD 0.2f

enum {
    ONSET_FRAMES = 2,
    HANG_FRAMES = 12,
    MANUAL_LEAD_IN = 1, /* people speak as they press */
};

static int at_most(int value, int most)
{
    return value < most ? value : most;
}

static void follow_speech(Ptt *ptt, PttInput input)
{
    const bool deaf = !ptt->keyed && (input.muted || input.speaker_busy);
    ptt->speech_run =
        input.speech >= OPEN_THRESHOLD && !deaf ? at_most(ptt->speech_run + 1, ONSET_FRAMES) : 0;
    ptt->quiet_run = input.speech < HOLD_THRESHOLD ? at_most(ptt->quiet_run + 1, HANG_FRAMES) : 0;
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
            ptt->idle = at_most(ptt->idle + 1, ptt->vox ? PTT_MAX_LEAD_IN : MANUAL_LEAD_IN);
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
