#include "src/speech/tts/loudness.h"

#include <math.h>
#include <string.h>

/* 1 dB below full scale, which leaves room for resampling and lossy coding. */
#define CEILING 0.89f
/* The share of the way back to the full gain that each block goes. */
#define RELEASE 0.15f

/* The most gain that the held frames can take. A gain up to 1 makes nothing worse. */
static float safe_gain(const Amplifier *amplifier)
{
    if (amplifier->gain <= 1)
        return amplifier->gain;
    float peak = CEILING / amplifier->gain;
    for (int i = 0; i < amplifier->held * amplifier->channels; i++)
        peak = fmaxf(peak, fabsf(amplifier->samples[i]));
    return CEILING / peak;
}

/* The gain slides to one that the next block can take too, so it is never too high in between. */
static int pass_block(Amplifier *amplifier)
{
    const int channels = amplifier->channels;
    const int frames = amplifier->held < LIMITER_BLOCK ? amplifier->held : LIMITER_BLOCK;
    const float safe = safe_gain(amplifier),
                from = amplifier->current > 0 ? amplifier->current : safe;
    const float to = fminf(safe, from + RELEASE * (amplifier->gain - from));
    for (int frame = 0; frame < frames; frame++)
        for (int i = frame * channels; i < (frame + 1) * channels; i++)
            amplifier->samples[i] *= from + (to - from) * (float)frame / (float)frames;
    const int result = amplifier->next.samples(amplifier->next.context, amplifier->samples, frames);
    amplifier->current = to;
    amplifier->held -= frames;
    memmove(amplifier->samples, amplifier->samples + frames * channels,
            amplifier->held * channels * sizeof(float));
    return result;
}

int amplifier_flush(Amplifier *amplifier)
{
    while (amplifier->held > 0)
        if (pass_block(amplifier) < 0)
            return -1;
    amplifier->current = 0;
    return 0;
}

int amplifier_begin(void *context, AudioFormat format)
{
    Amplifier *amplifier = context;
    if (amplifier_flush(amplifier) < 0)
        return -1;
    amplifier->channels = format.channels;
    return amplifier->next.begin(amplifier->next.context, format);
}

int amplifier_push(void *context, const float *interleaved, size_t frames)
{
    Amplifier *amplifier = context;
    const int channels = amplifier->channels;
    if (amplifier->gain == 1)
        return amplifier->next.samples(amplifier->next.context, interleaved, frames);
    for (size_t frame = 0; frame < frames; frame++) {
        memcpy(amplifier->samples + amplifier->held++ * channels, interleaved + frame * channels,
               channels * sizeof(float));
        if (amplifier->held == 2 * LIMITER_BLOCK && pass_block(amplifier) < 0)
            return -1;
    }
    return 0;
}
