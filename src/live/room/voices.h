/* Decodes a room's talkers, each on its own jitter buffer's time, and mixes them. */
#ifndef LIVE_ROOM_VOICES_H
#define LIVE_ROOM_VOICES_H

#include "src/codec/speechcodec.h"
#include "src/live/room/roster.h"

enum { MIX_ROOM = 1 << 15 };

typedef struct {
    SpeechcodecReceiver *receiver; /* NULL until the member first talks */
    double heard, talked;
    int64_t next; /* where its next sample goes in the mix */
    float gain;
} Talker;

/* Starts as zeros, but for the first three fields. */
typedef struct {
    const SpeechcodecModel *model;
    int rate;
    unsigned flags;
    Talker talkers[MEMBERS];
    int64_t concealed, late;
    double delay; /* of the latest talker */
    /* A ring, of which `position` is the next sample to be played, at the time `due`. */
    float mix[MIX_ROOM];
    int64_t position;
    double due;
} Voices;

void voices_release(Voices *voices);
void voices_put(Voices *voices, int member, const CallPacket *call, double now);
/* Returns the number of samples that are due, in room for a frame, or -1 if nobody is sounding. */
int voices_play(Voices *voices, float *samples, double now);

#endif
