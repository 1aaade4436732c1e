/* The library's version, the meaning of its errors, and the length of frames. */
#include "src/codec/speechcodec.h"

const char *speechcodec_strerror(int error)
{
    switch (error) {
    case SPEECHCODEC_BAD_ARGUMENT:
        return "an argument is missing or out of range";
    case SPEECHCODEC_NO_MEMORY:
        return "out of memory";
    case SPEECHCODEC_BAD_MODEL:
        return "the model is missing or damaged";
    case SPEECHCODEC_UNSUPPORTED_CPU:
        return "this processor cannot run the chosen kernels";
    case SPEECHCODEC_NOT_FINITE:
        return "a sample is NaN or infinite";
    case SPEECHCODEC_BUFFER_TOO_SMALL:
        return "the result does not fit in the buffer";
    case SPEECHCODEC_FINISHED:
        return "the stream has already ended";
    case SPEECHCODEC_NOT_IN_MODEL:
        return "the model has no such part";
    case SPEECHCODEC_BAD_STREAM:
        return "the stream or packet is damaged, or of a newer format";
    case SPEECHCODEC_WRONG_MODEL:
        return "the stream was made by another model";
    case SPEECHCODEC_IO_ERROR:
        return "reading, writing or seeking failed";
    case SPEECHCODEC_NOT_SEEKABLE:
        return "the source cannot seek backwards";
    default:
        return error >= 0 ? "success" : "unknown error";
    }
}

const char *speechcodec_version(void)
{
    return PACKAGE_VERSION;
}

int64_t speechcodec_frames_to_samples(const SpeechcodecModel *model, int64_t frames, int rate)
{
    if (!model || frames < 0 || rate < 0)
        return SPEECHCODEC_BAD_ARGUMENT;
    const int64_t own = frames * speechcodec_model_get(model, SPEECHCODEC_FRAME_SAMPLES);
    const int own_rate = speechcodec_model_get(model, SPEECHCODEC_RATE);
    return own / own_rate * rate + own % own_rate * rate / own_rate;
}
