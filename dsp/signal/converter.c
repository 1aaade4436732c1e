#include "dsp/signal/converter.h"

#include <stdlib.h>

#include "dsp/signal/mixer.h"

/* Samples are clamped here: far above full scale, but too low to overflow the resampler. */
#define SAMPLE_LIMIT 1e6f

enum { PIECE = 512 };

struct Converter {
    Resampler *resampler;
    int from_channels, kept_channels, to_channels;
    SampleHandler handler;
    void *context;
    Mixer mixer;
};

static int spread(void *context, const float *samples, size_t count)
{
    const Converter *converter = context;
    if (converter->kept_channels == converter->to_channels)
        return converter->handler(converter->context, samples, count);
    float interleaved[PIECE * MAX_CHANNELS];
    copy_to_channels(interleaved, samples, count, converter->to_channels);
    return converter->handler(converter->context, interleaved, count);
}

Converter *converter_create(AudioFormat from, AudioFormat to, SampleHandler handler, void *context)
{
    Converter *converter = malloc(sizeof *converter);
    if (!converter)
        return NULL;
    const int kept = from.channels == 2 && to.channels == 2 ? 2 : 1;
    *converter =
        (Converter){.resampler = resampler_create(from.rate, to.rate, kept, spread, converter),
                    .from_channels = from.channels,
                    .kept_channels = kept,
                    .to_channels = to.channels,
                    .handler = handler,
                    .context = context};
    mixer_init(&converter->mixer, from.rate, from.channels / kept);
    if (converter->resampler)
        return converter;
    free(converter);
    return NULL;
}

void converter_destroy(Converter *converter)
{
    if (converter)
        resampler_destroy(converter->resampler);
    free(converter);
}

void converter_use_cpu(Converter *converter, CpuLevel level)
{
    resampler_use_cpu(converter->resampler, level);
}

int converter_push(Converter *converter, const float *interleaved, size_t frames)
{
    const int kept = converter->kept_channels;
    for (size_t start = 0; start < frames; start += PIECE) {
        float piece[PIECE * MAX_RESAMPLED_CHANNELS];
        const size_t count = frames - start < PIECE ? frames - start : PIECE;
        mixer_mix(&converter->mixer, piece, interleaved + start * converter->from_channels,
                  count * kept);
        for (size_t i = 0; i < count * kept; i++)
            piece[i] = piece[i] > SAMPLE_LIMIT    ? SAMPLE_LIMIT
                       : piece[i] < -SAMPLE_LIMIT ? -SAMPLE_LIMIT
                                                  : piece[i];
        if (resampler_push(converter->resampler, piece, count) < 0)
            return -1;
    }
    return 0;
}

int converter_finish(Converter *converter)
{
    return resampler_finish(converter->resampler);
}
