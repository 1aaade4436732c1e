#include "src/live/codec_loop.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/clock.h"
#include "src/formats/coded/frame_sink.h"
#include "src/settings/sound.h"
#include "src/store/opening.h"

static void play(CodecLoop *loop, Playout playout)
{
    int count;
    float *samples = frame_player_render(loop->player, playout, &count);
    level_add(&loop->meters->output, samples, count);
    loop->meters->concealed_frames += playout.kind == PLAY_LOST;
    devices_play(loop->devices, samples, count);
}

static int take_frame(void *context, const uint16_t *codes, float speech)
{
    CodecLoop *loop = context;
    loop->meters->speech = speech;
    if (loop->link) {
        link_send_frame(loop->link, codes, speech, clock_now());
    } else {
        LinkFrame frame = {.codebooks = loop->settings.codec.codebooks};
        memcpy(frame.codes, codes, sizeof frame.codes);
        play(loop, (Playout){PLAY_FRAME, &frame, 1});
    }
    return 0;
}

static int hold_frame(void *context, const uint16_t *codes, float speech)
{
    (void)speech;
    CodecLoop *loop = context;
    memcpy(loop->waiting, codes, sizeof loop->waiting);
    return 0;
}

/* The detector looks ahead, so it ends each frame after the codec and before the next. */
static int release_frame(void *context, const uint16_t *codes, float speech)
{
    (void)codes;
    return take_frame(context, ((CodecLoop *)context)->waiting, speech);
}

static bool create_encodings(CodecLoop *loop)
{
    const AudioFormat heard = {codec_format(loop->model).rate, 1};
    if (!loop->detector) {
        loop->encoding =
            encoding_create(loop->model, SPEECHCODEC_DETECT_SPEECH, heard, take_frame, loop);
        return loop->encoding;
    }
    loop->encoding = encoding_create(loop->model, 0, heard, hold_frame, loop);
    loop->detecting =
        encoding_create(loop->detector, SPEECHCODEC_DETECT_SPEECH, heard, release_frame, loop);
    return loop->encoding && loop->detecting;
}

static int create_link(CodecLoop *loop, Error *error)
{
    LinkRoute route;
    if (route_resolve(&route, &loop->settings.link, error) < 0)
        return -1;
    loop->link = malloc(sizeof *loop->link);
    return loop->link ? link_init(loop->link, &route, loop->model, &loop->settings,
                                  &loop->meters->link, error)
                      : FAIL_NO_MEMORY(error);
}

static int create_parts(CodecLoop *loop, Error *error)
{
    const Settings *settings = &loop->settings;
    if (settings->mode != MODE_LOOP && settings->mode != MODE_LINK)
        return open_codec(&loop->model, settings, settings->codec.model,
                          SPEECHCODEC_NO_ENCODER | SPEECHCODEC_NO_DECODER, error) < 0
                   ? -1
                   : check_codebooks(settings, loop->model, error);
    const Sound sound = sound_for_stream(settings, 0);
    if (open_codec(&loop->model, settings, settings->codec.model, sound_model_flags(sound), error) <
            0 ||
        sound_check(settings, loop->model, error) < 0 ||
        check_codebooks(settings, loop->model, error) < 0 ||
        (!speechcodec_model_get(loop->model, SPEECHCODEC_HAS_DETECTOR) &&
         open_detector(&loop->detector, settings, error) < 0))
        return -1;
    /* A speaker whose rate is not set is asked for the full band. */
    const int rate = settings->audio.rate ? settings->audio.rate : INT_MAX;
    loop->player =
        frame_player_create(loop->model, sound_decoder_flags(settings, sound, loop->model, rate));
    if (!loop->player || !create_encodings(loop))
        return FAIL_NO_MEMORY(error);
    return settings->mode == MODE_LINK ? create_link(loop, error) : 0;
}

CodecLoop *codec_loop_create(const Settings *settings, Meters *meters, Error *error)
{
    CodecLoop *loop = malloc(sizeof *loop);
    if (!loop) {
        error_describe(error, "out of memory");
        return NULL;
    }
    *loop = (CodecLoop){.settings = *settings, .meters = meters};
    if (create_parts(loop, error) == 0)
        return loop;
    codec_loop_destroy(loop);
    return NULL;
}

void codec_loop_destroy(CodecLoop *loop)
{
    if (!loop)
        return;
    if (loop->link)
        link_unbind(loop->link);
    free(loop->link);
    frame_player_destroy(loop->player);
    encoding_destroy(loop->encoding);
    encoding_destroy(loop->detecting);
    speechcodec_model_close(loop->model);
    speechcodec_model_close(loop->detector);
    free(loop);
}

bool codec_loop_can_become(const CodecLoop *running, const CodecLoop *wanted)
{
    const CodecSettings *a = &running->settings.codec, *b = &wanted->settings.codec;
    return running->settings.mode == wanted->settings.mode && a->cpu == b->cpu &&
           a->precision == b->precision && a->conceal == b->conceal && a->threads == b->threads &&
           a->sound == b->sound &&
           (!running->player ||
            frame_player_rate(running->player) == frame_player_rate(wanted->player)) &&
           memcmp(speechcodec_model_hash(running->model), speechcodec_model_hash(wanted->model),
                  SPEECHCODEC_HASH_SIZE) == 0 &&
           (!running->link || route_equal(&running->link->route, &wanted->link->route));
}

void codec_loop_hear(CodecLoop *loop, const float *samples, size_t count)
{
    if (loop->encoding)
        encoding_push(loop->encoding, samples, count);
    if (loop->detecting)
        encoding_push(loop->detecting, samples, count);
}

void codec_loop_poll(CodecLoop *loop, double now)
{
    Link *link = loop->link;
    if (!link)
        return;
    link_poll(link, now);
    if (!link->connected)
        frame_player_forget_noise(loop->player);
    if (!link->jitter.running)
        devices_rest(loop->devices);
    for (Playout playout; (playout = jitter_take(&link->jitter, now)).kind != PLAY_NOTHING;)
        play(loop, playout);
}
