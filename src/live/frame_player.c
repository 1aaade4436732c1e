#include "src/live/frame_player.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/signal/mixer.h"
#include "src/formats/coded/frame_sink.h"
#include "src/live/devices/pacer.h"

enum { NOISE_FRAMES = 3 };

struct FramePlayer {
    SpeechcodecDecoder *decoder;
    int frame_size, channels;
    /* The latest frames without speech. The faintest is the likeliest to be plain background. */
    struct {
        LinkFrame frame;
        float energy;
    } noise[NOISE_FRAMES];
    int noise_count, next_noise;
    float *samples;
    Mixer mixer;
};

FramePlayer *frame_player_create(const SpeechcodecModel *model, unsigned flags)
{
    FramePlayer *player = calloc(1, sizeof *player);
    if (player && speechcodec_decoder_create(&player->decoder, model, flags) == 0) {
        player->frame_size = speechcodec_decoder_get(player->decoder, SPEECHCODEC_FRAME_SAMPLES);
        player->channels = codec_format(model).channels;
        mixer_init(&player->mixer, frame_player_rate(player), player->channels);
        player->samples =
            calloc(player->frame_size * player->channels + PACER_MAX_GROWTH, sizeof(float));
    }
    if (player && player->samples)
        return player;
    frame_player_destroy(player);
    return NULL;
}

void frame_player_destroy(FramePlayer *player)
{
    if (!player)
        return;
    speechcodec_decoder_destroy(player->decoder);
    free(player->samples);
    free(player);
}

int frame_player_rate(const FramePlayer *player)
{
    return speechcodec_decoder_get(player->decoder, SPEECHCODEC_RATE);
}

void frame_player_forget_noise(FramePlayer *player)
{
    player->noise_count = player->next_noise = 0;
}

/* A stream's first frame decodes short. Padding it with silence keeps later frames on time. */
static void decode(FramePlayer *player, const LinkFrame *frame)
{
    const int count = speechcodec_decode(player->decoder, frame ? frame->codes : NULL,
                                         frame ? frame->codebooks : 0, player->samples);
    const int missing = player->frame_size - (count > 0 ? count : 0);
    mixer_mix(&player->mixer, player->samples, player->samples, player->frame_size - missing);
    memmove(player->samples + missing, player->samples,
            (player->frame_size - missing) * sizeof(float));
    memset(player->samples, 0, missing * sizeof(float));
}

static void remember_noise(FramePlayer *player, const LinkFrame *frame)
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

static const LinkFrame *comfort_noise(const FramePlayer *player)
{
    int faintest = 0;
    for (int i = 1; i < player->noise_count; i++)
        faintest = player->noise[i].energy < player->noise[faintest].energy ? i : faintest;
    return player->noise_count ? &player->noise[faintest].frame : NULL;
}

float *frame_player_render(FramePlayer *player, Playout playout, int *count)
{
    decode(player, playout.kind == PLAY_PAUSE ? comfort_noise(player) : playout.frame);
    if (playout.frame && playout.frame->quiet)
        remember_noise(player, playout.frame);
    *count = pacer_splice(player->samples, player->frame_size,
                          (int)lround((playout.share - 1) * player->frame_size));
    return player->samples;
}
