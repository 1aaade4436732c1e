#include "src/live/codec_loop.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/vocoder/treble.h"
#include "src/live/devices/pacer.h"
#include "src/store/opening.h"

enum { NOISE_FRAMES = 3, ROOM_FRAMES = 3 };

struct FramePlayer {
    const SpeechcodecModel *model;
    SpeechcodecPcmDecoder *decoder;
    unsigned flags;
    int rate, frame_size;
    /* The latest frames without speech. The faintest is the likeliest to be plain background. */
    struct {
        SpeechcodecFrame frame;
        float energy;
    } noise[NOISE_FRAMES];
    int noise_count, next_noise;
    float samples[]; /* room for ROOM_FRAMES */
};

static int use_model(FramePlayer *player, const SpeechcodecModel *model)
{
    SpeechcodecPcmDecoder *decoder;
    const int result =
        speechcodec_pcm_decoder_create(&decoder, model, player->rate, 1, player->flags);
    if (result == 0) {
        speechcodec_pcm_decoder_destroy(player->decoder);
        frame_player_forget_noise(player);
        player->decoder = decoder;
        player->model = model;
    }
    return result;
}

/* `flags` are a decoder's. It starts on `model`, and then follows the frames. NULL on failure. */
static FramePlayer *frame_player_create(const SpeechcodecModel *model, int rate, unsigned flags,
                                        Error *error)
{
    const int frame_size = (int)speechcodec_frames_to_samples(model, 1, rate);
    FramePlayer *player = malloc(sizeof *player + sizeof(float[ROOM_FRAMES]) * frame_size);
    if (player)
        *player = (FramePlayer){.flags = flags, .rate = rate, .frame_size = frame_size};
    if (check_decoder(player ? use_model(player, model) : SPEECHCODEC_NO_MEMORY, model, error) == 0)
        return player;
    free(player);
    return NULL;
}

void frame_player_forget_noise(FramePlayer *player)
{
    player->noise_count = player->next_noise = 0;
}

/* A stream's first frame decodes short. Padding it with silence keeps later frames on time. */
static void decode(FramePlayer *player, const SpeechcodecFrame *frame)
{
    const int count =
        speechcodec_pcm_decode_float(player->decoder, frame ? frame : &(SpeechcodecFrame){0}, 1,
                                     player->samples, (size_t)ROOM_FRAMES * player->frame_size);
    const int missing =
        count < player->frame_size ? player->frame_size - (count > 0 ? count : 0) : 0;
    memmove(player->samples + missing, player->samples,
            (player->frame_size - missing) * sizeof(float));
    memset(player->samples, 0, missing * sizeof(float));
}

static void remember_noise(FramePlayer *player, const SpeechcodecFrame *frame)
{
    /* The first half overlaps the previous frame, which may have held speech. */
    float energy = 0;
    for (int i = player->frame_size / 2; i < player->frame_size; i++)
        energy += player->samples[i] * player->samples[i];
    player->noise[player->next_noise].frame = *frame;
    player->noise[player->next_noise].energy = energy;
    player->next_noise = (player->next_noise + 1) % NOISE_FRAMES;
    player->noise_count += player->noise_count < NOISE_FRAMES;
}

static const SpeechcodecFrame *comfort_noise(const FramePlayer *player)
{
    int faintest = 0;
    for (int i = 1; i < player->noise_count; i++)
        faintest = player->noise[i].energy < player->noise[faintest].energy ? i : faintest;
    return player->noise_count ? &player->noise[faintest].frame : NULL;
}

float *frame_player_render(FramePlayer *player, Playout playout, int *count)
{
    if (playout.frame && playout.model != player->model && use_model(player, playout.model) < 0)
        playout.frame = NULL;
    decode(player, playout.kind == PLAY_PAUSE ? comfort_noise(player) : playout.frame);
    if (playout.frame && is_quiet(playout.frame))
        remember_noise(player, playout.frame);
    *count = pacer_splice(player->samples, player->frame_size,
                          (int)lround((playout.share - 1) * player->frame_size));
    return player->samples;
}

/* The encoder hears only the model's band, which says nothing of the talker's bandwidth. */
static int take_frame(void *context, const SpeechcodecFrame *frame)
{
    const CodecLoop *loop = context;
    SpeechcodecFrame whole = loop->detecting ? loop->waiting : *frame;
    whole.activity = frame->activity;
    whole.bandwidth = 0;
    loop->handler(loop->context, &whole);
    return 0;
}

/* The VAD has more look-ahead than the codec, so its result for a frame comes after the codes. */
static int hold_frame(void *context, const SpeechcodecFrame *frame)
{
    ((CodecLoop *)context)->waiting = *frame;
    return 0;
}

static int create_encoder(SpeechcodecPcmEncoder **encoder, const SpeechcodecModel *model, int rate,
                          unsigned flags, Error *error)
{
    return check_encoder(speechcodec_pcm_encoder_create(encoder, model, rate, 1, flags), model,
                         error);
}

/* A speaker whose rate is not set is asked for the full band. */
static int played_rate(const Settings *settings, const SpeechcodecModel *model)
{
    const int rate = codec_format(model).rate;
    const bool full_band = speechcodec_model_get(model, SPEECHCODEC_HAS_NATURAL) &&
                           settings->codec.sound != SOUND_REFERENCE &&
                           (!settings->audio.rate || settings->audio.rate > rate);
    return full_band ? FULL_BAND_FACTOR * rate : rate;
}

static int create_coders(CodecLoop *loop, const Settings *settings, Error *error)
{
    const SpeechcodecModel *model = loop->model;
    const int rate = codec_format(model).rate;
    unsigned flags = encoder_flags(settings, false);
    if (speechcodec_model_get(model, SPEECHCODEC_HAS_DETECTOR))
        flags |= SPEECHCODEC_DETECT_SPEECH;
    else if (open_detector(&loop->detector, settings, error) < 0 ||
             create_encoder(&loop->detecting, loop->detector, rate, SPEECHCODEC_DETECT_SPEECH,
                            error) < 0)
        return -1;
    loop->player =
        frame_player_create(model, played_rate(settings, model), decoder_flags(settings), error);
    return loop->player ? create_encoder(&loop->encoder, model, rate, flags, error) : -1;
}

static CodecSettings fixed_settings(const Settings *settings)
{
    CodecSettings fixed = settings->codec;
    memset(fixed.model, 0, sizeof fixed.model);
    fixed.codebooks = 0;
    return fixed;
}

static bool is_set_up_for(const CodecLoop *loop, const Settings *settings, bool codes)
{
    const CodecSettings wanted = fixed_settings(settings);
    return memcmp(&loop->settings, &wanted, sizeof wanted) == 0 &&
           codes == (loop->player != NULL) &&
           (!codes || loop->player->rate == played_rate(settings, loop->model));
}

/* A folder's files may have changed, so only its id tells whether it holds the running model. */
CodecLoop *codec_loop_open(const Settings *settings, bool codes, CodecLoop *running, Error *error)
{
    CodecLoop *loop = allocate(sizeof *loop, error);
    if (!loop)
        return NULL;
    *loop = (CodecLoop){.settings = fixed_settings(settings)};
    const bool opened = open_codec(&loop->model, settings, settings->codec.model, error) == 0 &&
                        check_codebooks(settings, loop->model, error) == 0;
    const bool kept = opened && running && is_set_up_for(running, settings, codes) &&
                      is_same_model(running->model, loop->model);
    /* The id is found now, since a folder's takes too long for the audio loop. */
    if (opened && !kept && speechcodec_model_hash(loop->model) &&
        (!codes || create_coders(loop, settings, error) == 0))
        return loop;
    codec_loop_destroy(loop);
    return kept ? running : NULL;
}

void codec_loop_destroy(CodecLoop *loop)
{
    if (!loop)
        return;
    if (loop->player)
        speechcodec_pcm_decoder_destroy(loop->player->decoder);
    free(loop->player);
    speechcodec_pcm_encoder_destroy(loop->encoder);
    speechcodec_pcm_encoder_destroy(loop->detecting);
    speechcodec_model_close(loop->model);
    speechcodec_model_close(loop->detector);
    free(loop);
}

int codec_loop_played_rate(const CodecLoop *loop)
{
    return loop->player->rate;
}

void codec_loop_hear(CodecLoop *loop, const float *samples, size_t count, LiveFrameHandler handler,
                     void *context)
{
    loop->handler = handler;
    loop->context = context;
    encode_piece(loop->encoder, samples, count, loop->detecting ? hold_frame : take_frame, loop);
    if (loop->detecting)
        encode_piece(loop->detecting, samples, count, take_frame, loop);
}

double codec_loop_delay(const CodecLoop *loop)
{
    const SpeechcodecModel *model = loop->model;
    const int held = speechcodec_model_get(model, SPEECHCODEC_ENCODER_LOOKAHEAD) +
                     speechcodec_model_get(model, SPEECHCODEC_DECODER_HOLDBACK);
    return frame_seconds(model) + (double)held / speechcodec_model_get(model, SPEECHCODEC_RATE);
}
