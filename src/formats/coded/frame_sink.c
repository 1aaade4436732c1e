#include "src/formats/coded/frame_sink.h"

#include <stdlib.h>

int sink_do_nothing(FrameSink *sink)
{
    (void)sink;
    return 0;
}

void sink_free(FrameSink *sink)
{
    free(sink);
}

void *sink_create(size_t size, FrameSink methods, Error *error)
{
    FrameSink *sink = allocate(size, error);
    if (sink)
        *sink = methods;
    return sink;
}

CodedStream stream_of_codes(const SpeechcodecModel *model, int codebooks)
{
    return (CodedStream){model, codec_format(model), codebooks, .length = -1};
}

void warn_of_input(void *input, const char *message)
{
    input_warn(input, "%s", message);
}

int keep_codebooks(int *codebooks, const CodedStream *stream, Error *error)
{
    if (*codebooks && *codebooks != stream->codebooks)
        return FAIL_FOR(
            FAULT_INPUT, error,
            "the joined streams differ in codebooks; choose the fewest with --codebooks");
    *codebooks = stream->codebooks;
    return 0;
}

int encode_piece(SpeechcodecPcmEncoder *encoder, const float *interleaved, size_t count,
                 FrameHandler handler, void *context)
{
    enum { ROOM = 128 }; /* for a piece at the lowest rate, with SPEECHCODEC_BATCH */
    SpeechcodecFrame frames[ROOM];
    const int made = interleaved
                         ? speechcodec_pcm_encode_float(encoder, interleaved, count, frames, ROOM)
                         : speechcodec_pcm_encode_finish(encoder, frames, ROOM);
    for (int i = 0; i < made; i++)
        if (handler(context, &frames[i]) < 0)
            return -1;
    return made < 0 ? -1 : 0;
}

static int describe_failure(int result, const SpeechcodecModel *model, Error *error)
{
    return FAIL(error, "model %s: %s", speechcodec_model_name(model),
                result == SPEECHCODEC_BAD_MODEL ? speechcodec_model_error(model)
                                                : speechcodec_strerror(result));
}

int check_encoder(int result, const SpeechcodecModel *model, Error *error)
{
    if (result != SPEECHCODEC_NOT_IN_MODEL)
        return result < 0 ? describe_failure(result, model, error) : 0;
    return FAIL(error, "model %s: it has no denoising encoder", speechcodec_model_name(model));
}

int check_recorder(int result, const SpeechcodecModel *model, Error *error)
{
    return result == SPEECHCODEC_IO_ERROR ? -1 : check_encoder(result, model, error);
}

int check_decoder(int result, const SpeechcodecModel *model, Error *error)
{
    if (result != SPEECHCODEC_NOT_IN_MODEL)
        return result < 0 ? describe_failure(result, model, error) : 0;
    return FAIL_FOR(FAULT_INPUT, error, "the model %s has no natural decoder; use --sound auto",
                    speechcodec_model_name(model));
}

unsigned batch_flag(const Input *input)
{
    return S_ISREG(input->status.st_mode) ? SPEECHCODEC_BATCH : 0;
}

AudioFormat codec_format(const SpeechcodecModel *model)
{
    return (AudioFormat){speechcodec_model_get(model, SPEECHCODEC_RATE),
                         speechcodec_model_get(model, SPEECHCODEC_CHANNELS)};
}

double frame_seconds(const SpeechcodecModel *model)
{
    return (double)speechcodec_model_get(model, SPEECHCODEC_FRAME_SAMPLES) /
           speechcodec_model_get(model, SPEECHCODEC_RATE);
}
