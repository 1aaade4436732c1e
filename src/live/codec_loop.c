#include "src/live/codec_loop.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "src/formats/coded/frame_sink.h"
#include "src/settings/sound.h"
#include "src/store/opening.h"

static int take_frame(void *context, const uint16_t *codes, float speech)
{
    const CodecLoop *loop = context;
    loop->handler(loop->context, codes, speech);
    return 0;
}

static int hold_frame(void *context, const uint16_t *codes, float speech)
{
    (void)speech;
    CodecLoop *loop = context;
    memcpy(loop->waiting, codes, sizeof loop->waiting);
    return 0;
}

/* The VAD has more look-ahead than the codec, so its verdict on a frame comes after the codes. */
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

/* A speaker whose rate is not set is asked for the full band. */
static unsigned decoder_flags(const Settings *settings, const SpeechcodecModel *model)
{
    return sound_decoder_flags(settings, sound_for_stream(settings, 0), model,
                               settings->audio.rate ? settings->audio.rate : INT_MAX);
}

static int load(CodecLoop *loop, const Settings *settings, bool codes, Error *error)
{
    const unsigned flags = codes ? sound_model_flags(sound_for_stream(settings, 0)) |
                                       denoise_model_flags(settings, false)
                                 : SPEECHCODEC_NO_ENCODER | SPEECHCODEC_NO_DECODER;
    if (open_codec(&loop->model, settings, settings->codec.model, flags, error) < 0)
        return -1;
    if (!codes)
        return 0;
    if (sound_check(settings, loop->model, error) < 0 ||
        (!speechcodec_model_get(loop->model, SPEECHCODEC_HAS_DETECTOR) &&
         open_detector(&loop->detector, settings, error) < 0))
        return -1;
    loop->decoder_flags = decoder_flags(settings, loop->model);
    loop->player = frame_player_create(loop->model, loop->decoder_flags);
    return loop->player && create_encodings(loop) ? 0 : FAIL_NO_MEMORY(error);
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
           (!codes || loop->decoder_flags == decoder_flags(settings, loop->model));
}

/* A folder's files may have changed, so only its hash tells whether it holds the running model. */
static CodecLoop *load_or_keep(const Settings *settings, bool codes, CodecLoop *running,
                               Error *error)
{
    const bool builtin = is_builtin(settings->codec.model);
    const bool suits = running && is_set_up_for(running, settings, codes);
    if (suits && running->builtin && builtin)
        return running;
    CodecLoop *loop = malloc(sizeof *loop);
    if (!loop) {
        error_describe(error, "out of memory");
        return NULL;
    }
    *loop = (CodecLoop){.settings = fixed_settings(settings), .builtin = builtin};
    const bool loaded = load(loop, settings, codes, error) == 0;
    if (loaded &&
        !(suits && memcmp(speechcodec_model_hash(running->model),
                          speechcodec_model_hash(loop->model), SPEECHCODEC_HASH_SIZE) == 0))
        return loop;
    codec_loop_destroy(loop);
    return loaded ? running : NULL;
}

CodecLoop *codec_loop_open(const Settings *settings, bool codes, CodecLoop *running, Error *error)
{
    CodecLoop *loop = load_or_keep(settings, codes, running, error);
    if (!loop || check_codebooks(settings, loop->model, error) == 0)
        return loop;
    if (loop != running)
        codec_loop_destroy(loop);
    return NULL;
}

void codec_loop_destroy(CodecLoop *loop)
{
    if (!loop)
        return;
    frame_player_destroy(loop->player);
    encoding_destroy(loop->encoding);
    encoding_destroy(loop->detecting);
    speechcodec_model_close(loop->model);
    speechcodec_model_close(loop->detector);
    free(loop);
}

void codec_loop_hear(CodecLoop *loop, const float *samples, size_t count, LiveFrameHandler handler,
                     void *context)
{
    loop->handler = handler;
    loop->context = context;
    encoding_push(loop->encoding, samples, count);
    if (loop->detecting)
        encoding_push(loop->detecting, samples, count);
}

double codec_loop_delay(const CodecLoop *loop)
{
    const SpeechcodecModel *model = loop->model;
    const int held = speechcodec_model_get(model, SPEECHCODEC_ENCODER_LOOKAHEAD) +
                     speechcodec_model_get(model, SPEECHCODEC_DECODER_HOLDBACK);
    return frame_seconds(model) + (double)held / speechcodec_model_get(model, SPEECHCODEC_RATE);
}
