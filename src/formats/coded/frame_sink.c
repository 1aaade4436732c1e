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
    FrameSink *sink = calloc(1, size);
    if (sink)
        *sink = methods;
    else
        error_describe(error, "out of memory");
    return sink;
}

CodedStream stream_of_codes(const CodeSource *source, int stored)
{
    if (source->codebooks > stored)
        input_warn(source->input, "has only %d of the %d codebooks asked for", stored,
                   source->codebooks);
    return (CodedStream){
        .format = codec_format(source->model),
        .codebooks = source->codebooks && source->codebooks < stored ? source->codebooks : stored,
        .length = -1,
    };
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

unsigned batch_flag(const Input *input)
{
    return S_ISREG(input->status.st_mode) ? SPEECHCODEC_BATCH : 0;
}

CpuLevel codec_cpu(const SpeechcodecModel *model)
{
    return (CpuLevel)(speechcodec_model_get(model, SPEECHCODEC_KERNELS) - SPEECHCODEC_CPU_C);
}

AudioFormat codec_format(const SpeechcodecModel *model)
{
    return (AudioFormat){speechcodec_model_get(model, SPEECHCODEC_RATE),
                         speechcodec_model_get(model, SPEECHCODEC_CHANNELS)};
}

size_t frame_values(const SpeechcodecModel *model)
{
    return (size_t)speechcodec_model_get(model, SPEECHCODEC_FRAME_SAMPLES) *
           codec_format(model).channels;
}

double frame_seconds(const SpeechcodecModel *model)
{
    return (double)speechcodec_model_get(model, SPEECHCODEC_FRAME_SAMPLES) /
           speechcodec_model_get(model, SPEECHCODEC_RATE);
}
