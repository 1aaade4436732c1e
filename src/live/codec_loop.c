#include "src/live/codec_loop.h"

#include <stdlib.h>
#include <string.h>

#include "dsp/vocoder/treble.h"
#include "src/store/opening.h"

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
    loop->played_rate = played_rate(settings, model);
    return check_decoder(speechcodec_receiver_create(&loop->receiver, model, loop->played_rate,
                                                     decoder_flags(settings)),
                         model, error) < 0
               ? -1
               : create_encoder(&loop->encoder, model, rate, flags, error);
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
           codes == (loop->receiver != NULL) &&
           (!codes || loop->played_rate == played_rate(settings, loop->model));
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
    speechcodec_receiver_destroy(loop->receiver);
    speechcodec_pcm_encoder_destroy(loop->encoder);
    speechcodec_pcm_encoder_destroy(loop->detecting);
    speechcodec_model_close(loop->model);
    speechcodec_model_close(loop->detector);
    free(loop);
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
