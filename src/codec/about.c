/* The library's version and the meaning of its errors. */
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
        return "the model has no such part, or was opened without it";
    default:
        return error >= 0 ? "success" : "unknown error";
    }
}

const char *speechcodec_version(void)
{
    return PACKAGE_VERSION;
}
