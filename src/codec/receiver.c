/* The receiving end of a call: a jitter buffer, and a decoder that conceals and makes comfort
 * noise. */
#include <math.h>
#include <stdlib.h>

#include "dsp/signal/splice.h"
#include "src/codec/internal.h"
#include "src/codec/jitter.h"

/* After this long without a packet, pauses are silent. */
#define GONE_SECONDS 5.0

enum { NOISE_FRAMES = 3, ROOM_FRAMES = 3 };

struct SpeechcodecReceiver {
    const SpeechcodecModel *own, *model; /* the caller's, and the decoder's */
    SpeechcodecPcmDecoder *decoder;
    unsigned flags;
    int rate, frame_size;

    JitterBuffer jitter;
    bool heard; /* the next four are those of its latest packets */
    uint32_t source, timestamp;
    uint16_t sequence;
    int64_t frame;
    double last_heard, grace;
    int64_t concealed;

    /* The latest frames without speech. The faintest is the likeliest to be plain background. */
    struct {
        SpeechcodecFrame frame;
        float energy;
    } noise[NOISE_FRAMES];
    int noise_count, next_noise;
    float samples[]; /* room for ROOM_FRAMES */
};

static void forget_noise(SpeechcodecReceiver *receiver)
{
    receiver->noise_count = receiver->next_noise = 0;
}

static int use_model(SpeechcodecReceiver *receiver, const SpeechcodecModel *model)
{
    SpeechcodecPcmDecoder *decoder;
    const int result =
        speechcodec_pcm_decoder_create(&decoder, model, receiver->rate, 1, receiver->flags);
    if (result == 0) {
        speechcodec_pcm_decoder_destroy(receiver->decoder);
        forget_noise(receiver);
        receiver->decoder = decoder;
        receiver->model = model;
    }
    return result;
}

int speechcodec_receiver_create(SpeechcodecReceiver **result, const SpeechcodecModel *model,
                                int rate, unsigned flags)
{
    if (!result || !model || !is_valid_format((AudioFormat){rate, 1}) || batch_delay(flags))
        return SPEECHCODEC_BAD_ARGUMENT;
    const int frame_size = (int)speechcodec_frames_to_samples(model, 1, rate);
    SpeechcodecReceiver *receiver = *result =
        malloc(sizeof *receiver + sizeof(float[ROOM_FRAMES]) * frame_size);
    if (!receiver)
        return SPEECHCODEC_NO_MEMORY;
    *receiver =
        (SpeechcodecReceiver){.own = model, .flags = flags, .rate = rate, .frame_size = frame_size};
    speechcodec_receiver_reset(receiver);
    const int status = use_model(receiver, model);
    if (status < 0) {
        free(receiver);
        *result = NULL;
    }
    return status;
}

void speechcodec_receiver_destroy(SpeechcodecReceiver *receiver)
{
    if (receiver)
        speechcodec_pcm_decoder_destroy(receiver->decoder);
    free(receiver);
}

int speechcodec_receiver_reset(SpeechcodecReceiver *receiver)
{
    if (!receiver)
        return SPEECHCODEC_BAD_ARGUMENT;
    jitter_init(&receiver->jitter, frame_duration(receiver->own));
    forget_noise(receiver);
    receiver->heard = false;
    return SPEECHCODEC_OK;
}

int speechcodec_receiver_set_grace(SpeechcodecReceiver *receiver, double seconds)
{
    if (!receiver || !(seconds >= 0))
        return SPEECHCODEC_BAD_ARGUMENT;
    receiver->grace = fmin(seconds, frame_duration(receiver->own));
    return SPEECHCODEC_OK;
}

/* Returns the number of packets that are missing just before this one. */
static int follow_sequence(SpeechcodecReceiver *receiver, const CallPacket *packet)
{
    const int ahead = (int16_t)(packet->sequence - receiver->sequence);
    if (!receiver->heard || packet->source != receiver->source) {
        speechcodec_receiver_reset(receiver);
        receiver->heard = true;
        receiver->source = packet->source;
        receiver->sequence = packet->sequence;
        return 0;
    }
    receiver->sequence = ahead > 0 ? packet->sequence : receiver->sequence;
    return ahead > 0 ? ahead - 1 : 0;
}

int speechcodec_receive(SpeechcodecReceiver *receiver, const uint8_t *bytes, size_t size,
                        double now)
{
    CallPacket packet;
    if (!receiver || !isfinite(now))
        return SPEECHCODEC_BAD_ARGUMENT;
    if (!bytes)
        return 0;
    if (!call_get(&packet, (Bytes){bytes, size}))
        return SPEECHCODEC_BAD_STREAM;
    const SpeechcodecModel *model =
        speechcodec_model_find(receiver->own, packet.model_id, MODEL_ID_SIZE);
    if (!model || !valid_codebooks(model, packet.codebooks))
        return SPEECHCODEC_WRONG_MODEL;
    const int lost = follow_sequence(receiver, &packet);
    receiver->last_heard = now;
    if (packet.frame_count == 0)
        return 1;
    receiver->frame += (int32_t)(packet.timestamp - receiver->timestamp) /
                       model->properties[SPEECHCODEC_FRAME_SAMPLES];
    receiver->timestamp = packet.timestamp;
    return jitter_put(&receiver->jitter, &packet, model, receiver->frame, lost, now);
}

/* A stream's first frame decodes short. Padding it with silence keeps later frames on time. */
static void decode(SpeechcodecReceiver *receiver, const SpeechcodecFrame *frame, float *samples)
{
    const int size = receiver->frame_size,
              made = speechcodec_pcm_decode_float(receiver->decoder, frame, 1, receiver->samples,
                                                  (size_t)ROOM_FRAMES * size),
              count = made < 0      ? 0
                      : made < size ? made
                                    : size;
    memset(samples, 0, (size - count) * sizeof *samples);
    memcpy(samples + size - count, receiver->samples, count * sizeof *samples);
}

int speechcodec_receiver_render(SpeechcodecReceiver *receiver, const SpeechcodecModel *model,
                                const SpeechcodecFrame *frame, float *samples)
{
    if (!receiver || !samples ||
        (frame &&
         !(model && valid_frames(frame, 1, model->properties[SPEECHCODEC_FEWEST_CODEBOOKS]))))
        return SPEECHCODEC_BAD_ARGUMENT;
    const bool playable = frame && (model == receiver->model || use_model(receiver, model) == 0);
    decode(receiver, playable ? frame : NULL, samples);
    return receiver->frame_size;
}

static void remember_noise(SpeechcodecReceiver *receiver, const SpeechcodecFrame *frame,
                           const float *samples)
{
    /* The first half overlaps the previous frame, which may have held speech. */
    float energy = 0;
    for (int i = receiver->frame_size / 2; i < receiver->frame_size; i++)
        energy += samples[i] * samples[i];
    receiver->noise[receiver->next_noise].frame = *frame;
    receiver->noise[receiver->next_noise].energy = energy;
    receiver->next_noise = (receiver->next_noise + 1) % NOISE_FRAMES;
    receiver->noise_count += receiver->noise_count < NOISE_FRAMES;
}

static const SpeechcodecFrame *comfort_noise(const SpeechcodecReceiver *receiver)
{
    int faintest = 0;
    for (int i = 1; i < receiver->noise_count; i++)
        faintest = receiver->noise[i].energy < receiver->noise[faintest].energy ? i : faintest;
    return receiver->noise_count ? &receiver->noise[faintest].frame : NULL;
}

static int play(SpeechcodecReceiver *receiver, Playout playout, float *samples)
{
    const int size = receiver->frame_size;
    if (playout.kind == PLAY_PAUSE)
        decode(receiver, comfort_noise(receiver), samples);
    else
        speechcodec_receiver_render(receiver, playout.model, playout.frame, samples);
    if (playout.frame && is_quiet(playout.frame) && playout.model == receiver->model)
        remember_noise(receiver, playout.frame, samples);
    receiver->concealed += playout.kind == PLAY_LOST;
    return splice_samples(samples, size, (int)lround((playout.share - 1) * size));
}

int speechcodec_receiver_play(SpeechcodecReceiver *receiver, float *samples, double now)
{
    if (!receiver || !samples || !isfinite(now))
        return SPEECHCODEC_BAD_ARGUMENT;
    if (now - receiver->last_heard > GONE_SECONDS)
        forget_noise(receiver);
    receiver->jitter.grace = receiver->grace;
    int count = 0;
    for (Playout playout;
         count == 0 && (playout = jitter_take(&receiver->jitter, now)).kind != PLAY_NOTHING;)
        count = play(receiver, playout, samples);
    return count;
}

SpeechcodecReception speechcodec_receiver_state(const SpeechcodecReceiver *receiver)
{
    if (!receiver)
        return (SpeechcodecReception){0};
    const JitterBuffer *jitter = &receiver->jitter;
    return (SpeechcodecReception){jitter->running, jitter->running && !jitter->in_pause,
                                  jitter_delay(jitter), receiver->concealed};
}
