/* Time stretching, with Sonic. */
#include <sonic.h>
#include <stdlib.h>

#include "src/formats/audio/writer.h"

typedef struct {
    AudioWriter base;
    AudioWriter *next;
    sonicStream stream;
    Error *error;
} Stretcher;

static int pass_on(Stretcher *stretcher, int succeeded)
{
    float samples[AUDIO_PIECE * MAX_CHANNELS];
    for (int frames; succeeded && (frames = sonicReadFloatFromStream(stretcher->stream, samples,
                                                                     AUDIO_PIECE)) > 0;)
        if (stretcher->next->write(stretcher->next, samples, frames) < 0)
            return -1;
    return succeeded ? 0 : FAIL_NO_MEMORY(stretcher->error);
}

/* Sonic works in 16 bits, and does not clip. */
static int stretch(AudioWriter *base, const float *interleaved, size_t frames)
{
    Stretcher *stretcher = (Stretcher *)base;
    short samples[AUDIO_PIECE * MAX_CHANNELS];
    for (size_t i = 0; i < frames * base->format.channels; i++)
        samples[i] = (short)pcm_integer(interleaved[i], 0x1p15f);
    return pass_on(stretcher, sonicWriteShortToStream(stretcher->stream, samples, (int)frames));
}

static int finish(AudioWriter *base)
{
    Stretcher *stretcher = (Stretcher *)base;
    return pass_on(stretcher, sonicFlushStream(stretcher->stream)) < 0
               ? -1
               : stretcher->next->finish(stretcher->next);
}

static void destroy(AudioWriter *base)
{
    Stretcher *stretcher = (Stretcher *)base;
    sonicDestroyStream(stretcher->stream);
    stretcher->next->destroy(stretcher->next);
    free(stretcher);
}

AudioWriter *stretcher_create(AudioWriter *next, float speed, Error *error)
{
    Stretcher *stretcher = malloc(sizeof *stretcher);
    sonicStream stream =
        stretcher ? sonicCreateStream(next->format.rate, next->format.channels) : NULL;
    if (!stream) {
        error_describe(error, "out of memory");
        next->destroy(next);
        free(stretcher);
        return NULL;
    }
    sonicSetSpeed(stream, speed);
    *stretcher = (Stretcher){{next->format, stretch, finish, destroy}, next, stream, error};
    return &stretcher->base;
}
