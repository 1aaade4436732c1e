/*
 * A mode decides what the audio loop does with the microphone and the speaker. To add one, define
 * mode_NAME, in mode.c if it is small, and add a row to FOR_EACH_MODE in settings.h.
 */
#ifndef LIVE_MODE_H
#define LIVE_MODE_H

#include <jansson.h>
#include <stdatomic.h>

#include "src/live/codec_loop.h"
#include "src/live/devices/pacer.h"
#include "src/live/meters.h"
#include "src/live/speech_queue.h"
#include "src/speech/shared_models.h"

typedef struct Mode Mode;

/* What a mode works with. A reload may replace any of it, so a mode keeps no pointer to this. */
typedef struct {
    Settings settings;
    const Mode *mode;
    void *state; /* the mode's own */
    CodecLoop *codec;
    SharedModels *models;
    SpeechQueue *speech, *announcements; /* for the speaker, and for the far end */
    Devices *devices;
    Meters *meters;
    Alerts *alerts;
} Live;

/* Any function may be NULL. */
struct Mode {
    const char *name;
    bool codes;    /* it encodes and decodes on the audio loop */
    bool denoises; /* unless codec.denoise says otherwise */
    bool assists;  /* it needs the recognizer and the voice */
    bool sends;    /* what it hears goes to a far end */
    bool relays;   /* it hosts a room, whatever link.room says */

    /*
     * These run on the reload thread, and may block. `running` is NULL unless the same mode is
     * running, and the audio loop goes on using it, so only what never changes may be read from it.
     */

    /* Sets `state`, to that of `running` if it can carry on. Opens no socket and no device. */
    int (*create)(Live *live, const Live *running, Error *error);
    /* Opens the sockets and lines of a new state. --check-config stops short of this. */
    int (*connect)(Live *live, const Live *running, Error *error);
    void (*destroy)(void *state);
    /* Without it, no device is opened. */
    DeviceUse (*device_use)(const Live *live);

    /* These run on the audio loop, and must not block. */

    /* Takes the microphone's audio, in pieces far shorter than a frame. */
    void (*hear)(Live *live, const float *samples, size_t count);
    void (*poll)(Live *live, double now);
    int (*ring)(Live *live, double now, Error *error);
    /* For a mode that acts on speechctl mute itself, and so hears the microphone while muted. */
    atomic_bool *(*mute_switch)(const Live *live);
    /* Input on this descriptor wakes the loop. */
    int (*descriptor)(const Live *live);
    /* The seconds that the mode holds audio for, beyond the codec and the devices. */
    double (*delay)(const Live *live);
    /* A few words for systemd's status line. Without it, that says "running". */
    const char *(*summary)(const Live *live);
    /* Goes into the status under the mode's name. What was said is private unless `with_words`. */
    json_t *(*status)(const Live *live, bool with_words);
};

#define DECLARE_MODE(name) extern const Mode mode_##name;
FOR_EACH_MODE(DECLARE_MODE)

/* In the order of the table, and ending with NULL. */
extern const Mode *const modes[];

/* For the modes that code. */

/* Room for a frame at the highest rate that is played, as devices_play() needs it. */
typedef float PlayedFrame[3840 + PACER_MAX_GROWTH];

/* The devices at the codec's rates. */
DeviceUse live_codec_devices(const Live *live);
void live_play(Live *live, PlayedFrame samples, int count);
/* NULL is a lost frame. */
void live_play_frame(Live *live, const SpeechcodecModel *model, const SpeechcodecFrame *frame);

#endif
