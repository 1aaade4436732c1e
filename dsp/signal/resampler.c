/*
 * SpeexDSP does the filtering. It assumes zeros outside the signal, which would turn a DC offset
 * into a click at each end, so the first and last samples are held instead.
 */
#include "dsp/signal/resampler.h"

#include <speex/speex_resampler.h>
#include <stdlib.h>
#include <string.h>

enum { PIECE = 512, QUALITY = 6 };

struct Resampler {
    SpeexResamplerState *speex; /* NULL at equal rates */
    SampleHandler handler;
    void *context;
    int from_rate, to_rate;
    size_t channels;
    int64_t taken, given;
    float first[MAX_RESAMPLED_CHANNELS], last[MAX_RESAMPLED_CHANNELS];
};

Resampler *resampler_create(int from_rate, int to_rate, int channels, SampleHandler handler,
                            void *context)
{
    Resampler *r = malloc(sizeof *r);
    if (!r)
        return NULL;
    *r = (Resampler){.handler = handler,
                     .context = context,
                     .from_rate = from_rate,
                     .to_rate = to_rate,
                     .channels = channels};
    if (from_rate == to_rate)
        return r;
    r->speex = speex_resampler_init(channels, from_rate, to_rate, QUALITY, NULL);
    if (!r->speex) {
        free(r);
        return NULL;
    }
    speex_resampler_skip_zeros(r->speex);
    return r;
}

void resampler_destroy(Resampler *resampler)
{
    if (resampler && resampler->speex)
        speex_resampler_destroy(resampler->speex);
    free(resampler);
}

/* Filters up to PIECE samples, or as many copies of the last one if `samples` is NULL. */
static int filter_piece(Resampler *r, const float *samples, size_t count)
{
    const size_t channels = r->channels;
    float in[PIECE * MAX_RESAMPLED_CHANNELS], out[PIECE * MAX_RESAMPLED_CHANNELS];
    for (size_t channel = 0; channel < channels; channel++)
        for (size_t i = channel; i < count * channels; i += channels)
            in[i] = (samples ? samples[i] : r->last[channel]) - r->first[channel];
    const int64_t due = resampled_length(r->taken, r->from_rate, r->to_rate);
    for (size_t used = 0; used < count && (samples || r->given < due);) {
        spx_uint32_t in_count = count - used, out_count = PIECE;
        speex_resampler_process_interleaved_float(r->speex, in + used * channels, &in_count, out,
                                                  &out_count);
        used += in_count;
        if (out_count > due - r->given)
            out_count = due - r->given;
        for (size_t channel = 0; channel < channels; channel++)
            for (size_t i = channel; i < out_count * channels; i += channels)
                out[i] += r->first[channel];
        r->given += out_count;
        const int status = r->handler(r->context, out, out_count);
        if (status < 0)
            return status;
    }
    return 0;
}

int resampler_push(Resampler *r, const float *samples, size_t count)
{
    if (count == 0)
        return 0;
    if (!r->speex)
        return r->handler(r->context, samples, count);
    if (r->taken == 0)
        memcpy(r->first, samples, r->channels * sizeof *samples);
    memcpy(r->last, samples + (count - 1) * r->channels, r->channels * sizeof *samples);
    r->taken += (int64_t)count;
    int status = 0;
    for (size_t done = 0; done < count && status == 0; done += PIECE)
        status = filter_piece(r, samples + done * r->channels,
                              count - done < PIECE ? count - done : PIECE);
    return status;
}

int resampler_finish(Resampler *r)
{
    int status = 0;
    while (status == 0 && r->given < resampled_length(r->taken, r->from_rate, r->to_rate))
        status = filter_piece(r, NULL, PIECE);
    return status;
}

int resampler_delay(const Resampler *resampler)
{
    return resampler->speex ? speex_resampler_get_output_latency(resampler->speex) : 0;
}
