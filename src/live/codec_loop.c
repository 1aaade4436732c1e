#include "src/live/codec_loop.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/clock.h"
#include "src/formats/coded/frame_sink.h"
#include "src/settings/sound.h"
#include "src/store/opening.h"

static void play(Chain *chain, Playout playout)
{
    int count;
    float *samples = player_render(chain->player, playout, &count);
    level_add(&chain->meters->output, samples, count);
    chain->meters->concealed_frames += playout.kind == PLAY_LOST;
    devices_play(chain->devices, samples, count);
}

static int take_frame(void *context, const uint16_t *codes, float speech)
{
    Chain *chain = context;
    chain->meters->speech = speech;
    if (chain->link) {
        link_send_frame(chain->link, codes, speech, clock_now());
    } else {
        LinkFrame frame = {.codebooks = chain->settings.codec.codebooks};
        memcpy(frame.codes, codes, sizeof frame.codes);
        play(chain, (Playout){PLAY_FRAME, &frame, 1});
    }
    return 0;
}

static int hold_frame(void *context, const uint16_t *codes, float speech)
{
    (void)speech;
    Chain *chain = context;
    memcpy(chain->waiting, codes, sizeof chain->waiting);
    return 0;
}

/* The detector looks ahead, so it ends each frame after the codec and before the next. */
static int release_frame(void *context, const uint16_t *codes, float speech)
{
    (void)codes;
    return take_frame(context, ((Chain *)context)->waiting, speech);
}

static bool create_encodings(Chain *chain)
{
    const AudioFormat heard = {codec_format(chain->model).rate, 1};
    if (!chain->detector) {
        chain->encoding =
            encoding_create(chain->model, SPEECHCODEC_DETECT_SPEECH, heard, take_frame, chain);
        return chain->encoding;
    }
    chain->encoding = encoding_create(chain->model, 0, heard, hold_frame, chain);
    chain->detecting =
        encoding_create(chain->detector, SPEECHCODEC_DETECT_SPEECH, heard, release_frame, chain);
    return chain->encoding && chain->detecting;
}

static int create_link(Chain *chain, Error *error)
{
    Route route;
    if (route_resolve(&route, &chain->settings.link, error) < 0)
        return -1;
    chain->link = malloc(sizeof *chain->link);
    return chain->link ? link_init(chain->link, &route, chain->model, &chain->settings,
                                   &chain->meters->link, error)
                       : FAIL_NO_MEMORY(error);
}

static int create_parts(Chain *chain, Error *error)
{
    const Settings *settings = &chain->settings;
    if (settings->mode != MODE_LOOP && settings->mode != MODE_LINK)
        return open_codec(&chain->model, settings, settings->codec.model,
                          SPEECHCODEC_NO_ENCODER | SPEECHCODEC_NO_DECODER, error) < 0
                   ? -1
                   : settings_check_codebooks(settings, chain->model, error);
    const Sound sound = sound_for_stream(settings, 0);
    if (open_codec(&chain->model, settings, settings->codec.model, sound_model_flags(sound),
                   error) < 0 ||
        sound_check(settings, chain->model, error) < 0 ||
        settings_check_codebooks(settings, chain->model, error) < 0 ||
        (!speechcodec_model_get(chain->model, SPEECHCODEC_HAS_DETECTOR) &&
         open_detector(&chain->detector, settings, error) < 0))
        return -1;
    /* A speaker whose rate is not set is asked for the full band. */
    const int rate = settings->audio.rate ? settings->audio.rate : INT_MAX;
    chain->player =
        player_create(chain->model, sound_decoder_flags(settings, sound, chain->model, rate));
    if (!chain->player || !create_encodings(chain))
        return FAIL_NO_MEMORY(error);
    return settings->mode == MODE_LINK ? create_link(chain, error) : 0;
}

Chain *chain_create(const Settings *settings, Meters *meters, Error *error)
{
    Chain *chain = malloc(sizeof *chain);
    if (!chain) {
        error_describe(error, "out of memory");
        return NULL;
    }
    *chain = (Chain){.settings = *settings, .meters = meters};
    if (create_parts(chain, error) == 0)
        return chain;
    chain_destroy(chain);
    return NULL;
}

void chain_destroy(Chain *chain)
{
    if (!chain)
        return;
    if (chain->link)
        link_unbind(chain->link);
    free(chain->link);
    player_destroy(chain->player);
    encoding_destroy(chain->encoding);
    encoding_destroy(chain->detecting);
    speechcodec_model_close(chain->model);
    speechcodec_model_close(chain->detector);
    free(chain);
}

bool chain_can_become(const Chain *running, const Chain *wanted)
{
    const CodecSettings *a = &running->settings.codec, *b = &wanted->settings.codec;
    return running->settings.mode == wanted->settings.mode && a->cpu == b->cpu &&
           a->precision == b->precision && a->conceal == b->conceal && a->threads == b->threads &&
           a->sound == b->sound &&
           (!running->player || player_rate(running->player) == player_rate(wanted->player)) &&
           memcmp(speechcodec_model_hash(running->model), speechcodec_model_hash(wanted->model),
                  SPEECHCODEC_HASH_SIZE) == 0 &&
           (!running->link || route_equal(&running->link->route, &wanted->link->route));
}

void chain_hear(Chain *chain, const float *samples, size_t count)
{
    if (chain->encoding)
        encoding_push(chain->encoding, samples, count);
    if (chain->detecting)
        encoding_push(chain->detecting, samples, count);
}

void chain_poll(Chain *chain, double now)
{
    Link *link = chain->link;
    if (!link)
        return;
    link_poll(link, now);
    if (!link->connected)
        player_forget_noise(chain->player);
    if (!link->jitter.running)
        devices_rest(chain->devices);
    for (Playout playout; (playout = jitter_take(&link->jitter, now)).kind != PLAY_NOTHING;)
        play(chain, playout);
}
