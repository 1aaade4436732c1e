#include "src/formats/audio/mixer.h"

#include <math.h>
#include <string.h>

/* The frames between decisions, which is also the length of the fade from one sign to the other. */
enum { BLOCK = 128 };

#define MEMORY_SECONDS 1.0
/* Correlations: -1 cancels wholly, and 0 is unrelated sound. The gap is hysteresis. */
#define INVERT_BELOW (-0.7)
#define RESTORE_ABOVE (-0.3)
/* Sums are cleared long before they could decay into denormal numbers. */
#define NEGLIGIBLE 1e-30

void mixer_init(Mixer *mixer, int rate, int channels)
{
    *mixer = (Mixer){.channels = channels, .decay = exp(-BLOCK / (MEMORY_SECONDS * rate))};
    for (int i = 0; i < MAX_MIXED_CHANNELS; i++)
        mixer->each[i].gain = 1;
}

/* Goes by variances, so that an offset that the channels share hides nothing. */
static void decide(struct MixerChannel *channel, double count, double decay)
{
    const MixerSums sums = channel->sums;
    const double energy = sums.squares - (sums.x * sums.x + sums.y * sums.y) / count;
    if (energy > 1e-9 * sums.squares) {
        const double correlation = 2 * (sums.products - sums.x * sums.y / count) / energy;
        channel->inverted = correlation < (channel->inverted ? RESTORE_ABOVE : INVERT_BELOW);
    }
    channel->sums = sums.squares > NEGLIGIBLE && isfinite(sums.squares)
                        ? (MixerSums){decay * sums.x, decay * sums.y, decay * sums.squares,
                                      decay * sums.products}
                        : (MixerSums){0};
}

static double add_channel(struct MixerChannel *channel, double mix, double sample)
{
    channel->sums.x += sample;
    channel->sums.y += mix;
    channel->sums.squares += sample * sample + mix * mix;
    channel->sums.products += sample * mix;
    const float wanted = channel->inverted ? -1 : 1;
    if (channel->gain != wanted)
        channel->gain += wanted * 2 / BLOCK;
    return mix + channel->gain * sample;
}

void mixer_mix(Mixer *mixer, float *mono, const float *interleaved, size_t frames)
{
    const int channels = mixer->channels,
              watched = channels < MAX_MIXED_CHANNELS ? channels : MAX_MIXED_CHANNELS;
    if (channels == 1) {
        memmove(mono, interleaved, frames * sizeof *mono);
        return;
    }
    for (size_t i = 0; i < frames; i++, interleaved += channels) {
        double mix = interleaved[0];
        for (int c = 1; c < channels; c++)
            mix = c < watched ? add_channel(&mixer->each[c], mix, interleaved[c])
                              : mix + interleaved[c];
        mono[i] = (float)(mix / channels);
        if (++mixer->frames < BLOCK)
            continue;
        for (int c = 1; c < watched; c++)
            decide(&mixer->each[c], mixer->count + BLOCK, mixer->decay);
        mixer->count = mixer->decay * (mixer->count + BLOCK);
        mixer->frames = 0;
    }
}
