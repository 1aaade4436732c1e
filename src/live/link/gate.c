#include "src/live/link/gate.h"

#include <string.h>

/* Low, because a lost syllable costs far more than a needless packet. */
#define SPEECH_THRESHOLD 0.2f

enum {
    LEAD_IN_FRAMES = 2, /* pre-roll, since the VAD fires late */
    HANGOVER_FRAMES = 6,
    QUIET_FRAMES = 3, /* the end of the hangover, which tells the receiver that a pause follows */
    UPDATE_FRAMES = 12,
};

static void remember(Gate *gate, const uint16_t *codes, bool quiet)
{
    LinkFrame *newest = gate->recent + MAX_PACKET_FRAMES - 1;
    memmove(gate->recent, gate->recent + 1, (MAX_PACKET_FRAMES - 1) * sizeof *newest);
    memcpy(newest->codes, codes, sizeof newest->codes);
    newest->quiet = quiet;
    gate->remembered += gate->remembered < MAX_PACKET_FRAMES;
}

bool gate_step(Gate *gate, Message *message, const uint16_t *codes, float speech)
{
    const bool was_open = gate->open;
    gate->hangover =
        speech >= SPEECH_THRESHOLD ? HANGOVER_FRAMES + 1 : gate->hangover - (gate->hangover > 0);
    gate->open = gate->hangover > 0;
    remember(gate, codes, gate->hangover <= QUIET_FRAMES);
    if (!gate->open && gate->until_update-- > 0)
        return false;
    gate->until_update = UPDATE_FRAMES - 1;

    message->marker = gate->open && !was_open;
    /* The lead-in may hold the start of a word, so the receiver must not shorten it. */
    for (int i = 1; message->marker && i <= LEAD_IN_FRAMES; i++)
        gate->recent[MAX_PACKET_FRAMES - 1 - i].quiet = false;
    int earlier = gate->open ? message->redundancy : 0;
    if (message->marker && earlier < LEAD_IN_FRAMES)
        earlier = LEAD_IN_FRAMES;
    message->frame_count = earlier < gate->remembered ? earlier + 1 : gate->remembered;
    memcpy(message->frames, gate->recent + MAX_PACKET_FRAMES - message->frame_count,
           message->frame_count * sizeof *message->frames);
    return true;
}
