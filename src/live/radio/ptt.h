/* Push-to-talk: decides, frame by frame, when a transmission starts and ends. */
#ifndef LIVE_RADIO_PTT_H
#define LIVE_RADIO_PTT_H

#include <stdbool.h>

enum { PTT_MAX_LEAD_IN = 6 };

/* Starts as zeros, but for the first three. */
typedef struct {
    bool vox;
    int limit_frames;
    int tail_frames; /* after the release, for the audio that is still on its way to the encoder */
    bool keyed;
    bool timed_out; /* VOX stays off until the next pause */
    int sent, remaining, speech_run, quiet_run;
    int idle; /* the latest frames that may serve as a lead-in */
} Ptt;

typedef struct {
    float speech; /* the frame's probability */
    bool muted;
    bool speaker_busy; /* so the microphone may be hearing it */
} PttInput;

typedef struct {
    bool send;   /* this frame */
    int lead_in; /* and so many before it, at the start of a transmission */
    bool last, timed_out;
} PttStep;

PttStep ptt_step(Ptt *ptt, PttInput input);
/* Ends a transmission from outside. */
void ptt_release(Ptt *ptt);

#endif
