#include "dsp/signal/mixer.h"

#include <math.h>
#include <string.h>

#include "dsp/kernels/wide_loops.h"

/* The frames between decisions, which is also the length of the fade from one sign to the other. */
enum { BLOCK = 128 };
enum { SUMS = 4 };

#define MEMORY_SECONDS 1.0
/* Correlations: -1 cancels wholly, and 0 is unrelated sound. The gap is hysteresis. */
#define INVERT_BELOW (-0.7)
#define RESTORE_ABOVE (-0.3)
/*
 * A correlation this strong and this long overrides the history: the wiring or the source changed.
 */
#define PLAIN 0.95
#define SURE_SECONDS 0.03
/* Sums are cleared long before they could decay into denormal numbers. */
#define NEGLIGIBLE 1e-30

void mixer_init(Mixer *mixer, int rate, int channels)
{
    *mixer = (Mixer){.channels = channels,
                     .sure_blocks = (int)ceil(SURE_SECONDS * rate / BLOCK),
                     .decay = exp(-BLOCK / (MEMORY_SECONDS * rate))};
    for (int i = 0; i < MAX_MIXED_CHANNELS; i++)
        mixer->each[i].gain = 1;
}

/*
 * The correlation of two equally loud signals, and nearer 0 the more their levels differ. It uses
 * variances, so a DC offset has no effect. NaN for silence.
 */
static double correlation(MixerSums sums)
{
    const double energy = sums.squares - (sums.x * sums.x + sums.y * sums.y) / sums.count;
    return energy > 1e-9 * sums.squares
               ? 2 * (sums.products - sums.x * sums.y / sums.count) / energy
               : NAN;
}

static void decide(struct MixerChannel *channel, const Mixer *mixer)
{
    const MixerSums block = channel->block;
    const bool contrary = (channel->inverted ? 1 : -1) * correlation(block) > PLAIN;
    channel->contrary_blocks = contrary ? channel->contrary_blocks + 1 : 0;
    const bool forget = channel->contrary_blocks >= mixer->sure_blocks ||
                        !isfinite(channel->history.squares) ||
                        channel->history.squares < NEGLIGIBLE;
    const MixerSums old = forget ? (MixerSums){0} : channel->history;
    const double decay = mixer->decay;
    channel->history = (MixerSums){decay * old.count + block.count, decay * old.x + block.x,
                                   decay * old.y + block.y, decay * old.squares + block.squares,
                                   decay * old.products + block.products};
    channel->block = (MixerSums){0};
    const double lasting = correlation(channel->history);
    if (!isnan(lasting))
        channel->inverted = lasting < (channel->inverted ? RESTORE_ABOVE : INVERT_BELOW);
}

/* Partial sums let the loop vectorise. Both arrays have zeros up to a multiple of SUMS. */
static void add_to_sums(MixerSums *sums, const double *channel, const double *mix, int count)
{
    typedef double Sums __attribute__((vector_size(SUMS * sizeof(double))));
    Sums x = {0}, y = {0}, squares = {0}, products = {0}, a, b;
    for (int i = 0; i < count; i += SUMS) {
        memcpy(&a, channel + i, sizeof a);
        memcpy(&b, mix + i, sizeof b);
        x += a;
        y += b;
        squares += a * a + b * b;
        products += a * b;
    }
    for (int lane = 0; lane < SUMS; lane++)
        *sums = (MixerSums){sums->count, sums->x + x[lane], sums->y + y[lane],
                            sums->squares + squares[lane], sums->products + products[lane]};
    sums->count += count;
}

/* Takes samples that are `stride` apart, and pads them for add_to_sums(). */
static void gather(double *restrict to, const float *samples, int stride, int count)
{
    /* A constant stride lets the compiler vectorise the usual case. */
    for (int i = 0; stride == 2 && i < count; i++)
        to[i] = samples[2 * i];
    for (int i = 0; stride != 2 && i < count; i++)
        to[i] = samples[i * stride];
    memset(to + count, 0, SUMS * sizeof *to);
}

static void add_channel(struct MixerChannel *channel, double *restrict mix,
                        const float *interleaved, int stride, int count)
{
    double samples[BLOCK + SUMS];
    gather(samples, interleaved, stride, count);
    add_to_sums(&channel->block, samples, mix, count);
    const float wanted = channel->inverted ? -1 : 1;
    float gain = channel->gain;
    int i = 0;
    for (; i < count && gain != wanted; i++) {
        gain += wanted * 2 / BLOCK;
        mix[i] += gain * samples[i];
    }
    for (; i < count; i++)
        mix[i] += wanted * samples[i];
    channel->gain = gain;
}

/* For frames that lie within one block. */
static void mix_run(Mixer *mixer, float *mono, const float *interleaved, int count)
{
    const int channels = mixer->channels,
              watched = channels < MAX_MIXED_CHANNELS ? channels : MAX_MIXED_CHANNELS;
    double mix[BLOCK + SUMS];
    gather(mix, interleaved, channels, count);
    for (int c = 1; c < watched; c++)
        add_channel(&mixer->each[c], mix, interleaved + c, channels, count);
    for (int c = watched; c < channels; c++)
        for (int i = 0; i < count; i++)
            mix[i] += interleaved[i * channels + c];
    for (int i = 0; i < count; i++)
        mono[i] = (float)(mix[i] / channels);
    mixer->frames = (mixer->frames + count) % BLOCK;
    for (int c = 1; mixer->frames == 0 && c < watched; c++)
        decide(&mixer->each[c], mixer);
}

WIDE_LOOPS void mixer_mix(Mixer *mixer, float *mono, const float *interleaved, size_t frames)
{
    if (mixer->channels == 1) {
        memmove(mono, interleaved, frames * sizeof *mono);
        return;
    }
    for (size_t done = 0, count; done < frames; done += count) {
        const size_t room = BLOCK - mixer->frames;
        count = frames - done < room ? frames - done : room;
        mix_run(mixer, mono + done, interleaved + done * mixer->channels, (int)count);
    }
}

void copy_to_channels(float *interleaved, const float *mono, size_t frames, int channels)
{
    /* A constant stride lets the compiler vectorise the usual case. */
    for (size_t i = 0; channels == 2 && i < frames; i++)
        interleaved[2 * i] = interleaved[2 * i + 1] = mono[i];
    for (size_t i = 0; channels != 2 && i < frames; i++)
        for (int channel = 0; channel < channels; channel++)
            *interleaved++ = mono[i];
}
