/*
 * The sending end of a call: DTX and FEC. In speech every frame is sent, and repeated in later
 * packets. In a pause one frame a second is sent, for comfort noise.
 */
#include <math.h>
#include <stdlib.h>

#include "src/codec/internal.h"
#include "src/container/call.h"

_Static_assert(CALL_MAX_SIZE == SPEECHCODEC_MAX_CALL_PACKET &&
                   MAX_REDUNDANCY == SPEECHCODEC_MAX_REDUNDANCY,
               "the format's limits are the library's");

/* Low, because a lost syllable costs far more than a needless packet. */
#define SPEECH_THRESHOLD 0.2f
#define BACKGROUND_RISE 1.02f /* for each frame, which is 1 dB a second */
#define SILENCE 1e-9f
#define ABOVE_BACKGROUND 4.0f
#define STANDS_OUT 10.0f /* a cry or an alarm, though it is no speech */
#define CAPTURE_GAP_SECONDS 0.4
#define BELOW_ONSET 0.1f
#define ONSET_RISE 8.0f
#define FAINTEST_SOUND 1e-6f
#define FAINTEST_ONSET 1e-5f

enum {
    LEAD_IN_FRAMES = 2, /* pre-roll, since the VAD can fire late */
    HANGOVER_FRAMES = 6,
    QUIET_FRAMES = 3, /* the end of the hangover, which tells the receiver that a pause follows */
    UPDATE_FRAMES = 12,
    NEWEST = MAX_PACKET_FRAMES - 1,
};

typedef struct {
    SpeechcodecFrame recent[MAX_PACKET_FRAMES]; /* newest last */
    float powers[MAX_PACKET_FRAMES];
    float background; /* the noise floor: the lowest recent power */
    int remembered, unsent;
    int hangover;     /* frames still to send after speech */
    int until_update; /* frames until the next comfort-noise update */
    bool open;
} Gate;

struct SpeechcodecSender {
    const SpeechcodecModel *model;
    Gate gate;
    uint32_t source, timestamp;
    uint16_t sequence;
    double last_frame;
};

static void remember(Gate *gate, const SpeechcodecFrame *frame, float power, bool quiet)
{
    memmove(gate->recent, gate->recent + 1, NEWEST * sizeof *gate->recent);
    memmove(gate->powers, gate->powers + 1, NEWEST * sizeof *gate->powers);
    gate->recent[NEWEST] = *frame;
    gate->recent[NEWEST].activity = quiet ? 0 : 1;
    gate->powers[NEWEST] = power;
    /* A device often starts with digital silence, which is not the room's. */
    const bool known = gate->remembered == MAX_PACKET_FRAMES || gate->background > SILENCE;
    const float risen = known ? gate->background * BACKGROUND_RISE : INFINITY;
    gate->background = fmaxf(fminf(risen, power), SILENCE);
    gate->remembered += gate->remembered < MAX_PACKET_FRAMES;
}

/*
 * Marks pre-roll frames as speech. The receiver adds delay to play those, so a frame must be
 * audible, well above the noise floor, and nearly as loud as the frame that the VAD fired on.
 */
static void mark_lead_in(Gate *gate)
{
    const float least = fmaxf(fmaxf(ABOVE_BACKGROUND * gate->background, FAINTEST_SOUND),
                              BELOW_ONSET * gate->powers[NEWEST]);
    for (int i = NEWEST - 1; i >= NEWEST - LEAD_IN_FRAMES && gate->powers[i] > least; i--)
        gate->recent[i].activity = 1;
}

/* An energy onset opens the gate before the VAD fires, so a word's start needs no added delay. */
static bool is_onset(const Gate *gate, float power)
{
    const float before = fmaxf(gate->powers[NEWEST], gate->powers[NEWEST - 1]);
    return gate->remembered && power > fmaxf(ONSET_RISE * before, FAINTEST_ONSET);
}

static int next_hangover(const Gate *gate, const SpeechcodecFrame *frame, float power)
{
    if (frame->activity >= SPEECH_THRESHOLD ||
        (gate->remembered && power > fmaxf(STANDS_OUT * gate->background, FAINTEST_SOUND)))
        return HANGOVER_FRAMES + 1;
    if (gate->hangover <= QUIET_FRAMES && is_onset(gate, power))
        return LEAD_IN_FRAMES + QUIET_FRAMES;
    return gate->hangover - (gate->hangover > 0);
}

static bool is_packet_due(Gate *gate, const CallPacket *packet, bool skip_pauses)
{
    if (!gate->open)
        return gate->until_update-- <= 0;
    const bool closing = skip_pauses && gate->hangover == 1;
    return ++gate->unsent > packet->bundled || packet->marker || closing;
}

/* Returns whether a packet is due, and if so sets its frames and its marker. */
static bool gate_step(Gate *gate, CallPacket *packet, const SpeechcodecFrame *frame, float power,
                      bool skip_pauses)
{
    const bool was_open = gate->open;
    gate->hangover = next_hangover(gate, frame, power);
    gate->open = gate->hangover > 0 || !skip_pauses;
    remember(gate, frame, power, gate->hangover <= QUIET_FRAMES && frame->activity >= 0);
    packet->marker = gate->open && !was_open;
    if (!is_packet_due(gate, packet, skip_pauses))
        return false;

    const int repeats = packet->redundancy - packet->bundled;
    int earlier = gate->open ? gate->unsent - 1 + repeats : 0;
    if (packet->marker) {
        mark_lead_in(gate);
        earlier = earlier < LEAD_IN_FRAMES ? LEAD_IN_FRAMES : earlier;
    }
    earlier = earlier < NEWEST ? earlier : NEWEST;
    gate->until_update = UPDATE_FRAMES - 1;
    gate->unsent = 0;
    packet->frame_count = earlier < gate->remembered ? earlier + 1 : gate->remembered;
    const SpeechcodecFrame *sent = gate->recent + MAX_PACKET_FRAMES - packet->frame_count;
    for (int i = 0; i < packet->frame_count; i++) {
        memcpy(packet->codes[i], sent[i].codes, sizeof sent[i].codes);
        packet->quiet[i] = sent[i].activity == 0;
    }
    return true;
}

int speechcodec_sender_create(SpeechcodecSender **result, const SpeechcodecModel *model,
                              uint32_t source)
{
    if (!result || !model)
        return SPEECHCODEC_BAD_ARGUMENT;
    SpeechcodecSender *sender = *result = malloc(sizeof *sender);
    if (!sender)
        return SPEECHCODEC_NO_MEMORY;
    *sender = (SpeechcodecSender){
        .model = model, .source = source, .timestamp = source, .last_frame = NAN};
    return SPEECHCODEC_OK;
}

void speechcodec_sender_destroy(SpeechcodecSender *sender)
{
    free(sender);
}

/* Timestamps advance across a gap in capture, so that the peer's playout stays in step. */
static void advance(SpeechcodecSender *sender, double now)
{
    const double gap = fmin(now - sender->last_frame, 1e6);
    uint32_t frames = 1;
    if (now - sender->last_frame > CAPTURE_GAP_SECONDS) {
        frames = (uint32_t)lround(gap / frame_duration(sender->model));
        sender->gate = (Gate){0};
    }
    sender->last_frame = now;
    sender->timestamp += frames * (uint32_t)sender->model->properties[SPEECHCODEC_FRAME_SAMPLES];
}

static bool valid_sending(const SpeechcodecModel *model, const SpeechcodecSending *how)
{
    return valid_codebooks(model, how->codebooks) && how->repeats >= 0 && how->bundled >= 0 &&
           how->repeats <= MAX_REDUNDANCY - how->bundled;
}

int speechcodec_send(SpeechcodecSender *sender, const SpeechcodecSending *how,
                     const SpeechcodecFrame *frame, float power, double now, uint8_t *bytes)
{
    if (!sender || !how || !frame || !bytes || !valid_sending(sender->model, how) ||
        frame->codebooks != CODEBOOKS || !valid_frames(frame, 1, CODEBOOKS) || !(power >= 0) ||
        !isfinite(now))
        return SPEECHCODEC_BAD_ARGUMENT;
    advance(sender, now);
    CallPacket packet = {.source = sender->source,
                         .timestamp = sender->timestamp,
                         .codebooks = how->codebooks,
                         .redundancy = how->bundled + how->repeats,
                         .bundled = how->bundled};
    if (!gate_step(&sender->gate, &packet, frame, power,
                   !how->sends_pauses && frame->activity >= 0))
        return 0;
    packet.sequence = sender->sequence++;
    memcpy(packet.model_id, speechcodec_model_hash(sender->model), MODEL_ID_SIZE);
    return (int)call_put(bytes, &packet);
}
