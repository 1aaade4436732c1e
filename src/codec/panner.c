#include "src/codec/panner.h"

#include <stdlib.h>

#include "dsp/signal/ring.h"
#include "src/codec/internal.h"

struct Panner {
    const SpeechcodecModel *model;
    AudioFormat output;
    unsigned flags;
    /* NULL between runs. It takes no batches, and so is never behind the first channel's. */
    SpeechcodecPcmDecoder *right;
    Ring *samples;          /* of the right channel, with zeros between runs */
    int64_t first, written; /* the positions of the first of those, and of the next */
    int64_t added;
    int balances[MOST_DECODER_LAG];
    float decoded[]; /* two frames */
};

static int64_t position_of(const Panner *panner, int64_t frame)
{
    return speechcodec_frames_to_samples(panner->model, frame, panner->output.rate);
}

Panner *panner_create(const SpeechcodecModel *model, AudioFormat output, unsigned flags,
                      int64_t first_frame)
{
    const size_t frame = (size_t)speechcodec_frames_to_samples(model, 1, output.rate) + 1,
                 capacity = ring_capacity_for((batch_delay(flags) + 4) * frame);
    Panner *panner = calloc(1, sizeof *panner + 2 * frame * sizeof(float));
    void *ring = malloc(ring_bytes(capacity));
    if (!panner || !ring) {
        free(panner);
        free(ring);
        return NULL;
    }
    *panner = (Panner){.model = model,
                       .output = output,
                       .flags = flags & ~SPEECHCODEC_BATCH,
                       .samples = ring_init(ring, capacity),
                       .added = first_frame};
    panner->first = panner->written = position_of(panner, first_frame);
    return panner;
}

void panner_destroy(Panner *panner)
{
    if (panner) {
        speechcodec_pcm_decoder_destroy(panner->right);
        free(panner->samples);
    }
    free(panner);
}

/* NULL is silence. */
static void hold(Panner *panner, const float *samples, int64_t count)
{
    if (count > 0)
        panner->written += (int64_t)ring_write(panner->samples, samples, (size_t)count);
}

void panner_finish(Panner *panner)
{
    for (bool more = panner->right; more;)
        hold(panner, panner->decoded, pcm_decoder_drain(panner->right, panner->decoded, &more));
    speechcodec_pcm_decoder_destroy(panner->right);
    panner->right = NULL;
}

static int decode_right(Panner *panner, SpeechcodecFrame right, int bandwidth)
{
    const int rate = panner->output.rate;
    const int64_t start = position_of(panner, panner->added - 1);
    /* A frame may begin between two samples. The run takes the later, so as never to be short. */
    if (!panner->right)
        hold(panner, NULL, start + (start * 25 < (panner->added - 1) * rate * 2) - panner->written);
    const int result = panner->right ? 0
                                     : speechcodec_pcm_decoder_create(&panner->right, panner->model,
                                                                      rate, 1, panner->flags);
    right.bandwidth = bandwidth;
    if (result == 0)
        hold(panner, panner->decoded, pcm_decoder_step(panner->right, &right, panner->decoded));
    return result;
}

static int *balance_of(Panner *panner, int64_t frame)
{
    return &panner->balances[(frame > 0 ? frame : 0) % MOST_DECODER_LAG];
}

/* A lost frame keeps the layout of the last. */
int panner_add(Panner *panner, const SpeechcodecFrame *frame, const SpeechcodecExtras *extras)
{
    const bool lost = !frame->codebooks, split = lost ? !!panner->right : extras->right.codebooks;
    *balance_of(panner, panner->added) = lost    ? *balance_of(panner, panner->added - 1)
                                         : split ? -SPEECHCODEC_FULL_BALANCE
                                                 : extras->balance;
    panner->added++;
    if (split)
        return decode_right(panner, lost ? *frame : extras->right, frame->bandwidth);
    panner_finish(panner);
    hold(panner, NULL, position_of(panner, panner->added) - panner->written);
    return 0;
}

/* For samples of one frame, over which the balance moves evenly from the last frame's. */
static void mix_frame(Panner *panner, float *mix, int64_t count, int64_t position, int64_t frame)
{
    const int channels = panner->output.channels;
    const int64_t start = position_of(panner, frame);
    const float from = (float)*balance_of(panner, frame - 1) / SPEECHCODEC_FULL_BALANCE,
                slope = ((float)*balance_of(panner, frame) / SPEECHCODEC_FULL_BALANCE - from) /
                        (float)(position_of(panner, frame + 1) - start);
    float *right = panner->decoded;
    for (size_t i = ring_read(panner->samples, right, count); i < (size_t)count; i++)
        right[i] = 0;
    for (int64_t i = 0; channels == 2 && i < count; i++) {
        const float balance = from + slope * (float)(position + i + 1 - start);
        mix[2 * i] *= 1 - balance;
        mix[2 * i + 1] = (1 + balance) * mix[2 * i + 1] + 2 * right[i];
    }
    for (int64_t i = 0; channels != 2 && i < count * channels; i++)
        mix[i] += right[i / channels];
}

void panner_mix(Panner *panner, float *interleaved, size_t count, int64_t position)
{
    const int64_t end = position + (int64_t)count;
    int64_t frame = panner->added;
    while (position_of(panner, frame) > position)
        frame--;
    for (int64_t at = position, next; at < end; at = next, frame++) {
        next = position_of(panner, frame + 1) < end ? position_of(panner, frame + 1) : end;
        if (at >= panner->first)
            mix_frame(panner, interleaved + (at - position) * panner->output.channels, next - at,
                      at, frame);
    }
}
