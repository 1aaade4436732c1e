#include "src/live/frame_player.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/formats/coded/frame_sink.h"
#include "src/live/devices/pacer.h"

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

FramePlayer *frame_player_create(const SpeechcodecModel *model, int rate, unsigned flags,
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

void frame_player_destroy(FramePlayer *player)
{
    if (player)
        speechcodec_pcm_decoder_destroy(player->decoder);
    free(player);
}

int frame_player_rate(const FramePlayer *player)
{
    return player->rate;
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
