#include "src/codec/overlay.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "dsp/signal/converter.h"
#include "dsp/signal/ring.h"
#include "src/codec/internal.h"
#include "src/container/spch.h"

#define UNENDED INT64_MAX

struct Overlay {
    OpusHook hook;
    AudioFormat coded, output;
    Converter *converter; /* NULL between runs */
    Ring *samples;
    int64_t start, end; /* of the latest run, in samples of the output */
    int64_t added, decoded;
    bool finished, told_of_damage;
    int sizes[MOST_DECODER_LAG];
    uint8_t packets[MOST_DECODER_LAG][SPEECHCODEC_MAX_OPUS_SIZE];
};

Overlay *overlay_create(OpusHook hook, AudioFormat source, AudioFormat output, int64_t first_frame)
{
    /* Over four frames, though decoding runs only two ahead. */
    const size_t capacity = ring_capacity_for((size_t)output.rate * output.channels / 3);
    Overlay *overlay = malloc(sizeof *overlay + ring_bytes(capacity));
    if (overlay)
        *overlay = (Overlay){.hook = hook,
                             .added = first_frame,
                             .decoded = first_frame,
                             .coded = music_format(source),
                             .output = output,
                             .samples = ring_init(overlay + 1, capacity)};
    return overlay;
}

void overlay_destroy(Overlay *overlay)
{
    if (overlay)
        converter_destroy(overlay->converter);
    free(overlay);
}

static int hold(void *context, const float *interleaved, size_t frames)
{
    const Overlay *overlay = context;
    ring_write(overlay->samples, interleaved, frames * overlay->output.channels);
    return 0;
}

void overlay_add(Overlay *overlay, Bytes packet)
{
    const int64_t slot = overlay->added++ % MOST_DECODER_LAG;
    overlay->sizes[slot] = (int)packet.size;
    if (packet.size > 0)
        memcpy(overlay->packets[slot], packet.bytes, packet.size);
}

void overlay_finish(Overlay *overlay)
{
    overlay->finished = true;
}

static int64_t position_of(const Overlay *overlay, int64_t frame)
{
    return frame * MUSIC_FRAME * overlay->output.rate / MUSIC_RATE;
}

static void end_run(Overlay *overlay, int64_t position)
{
    if (!overlay->converter)
        return;
    converter_finish(overlay->converter);
    converter_destroy(overlay->converter);
    overlay->converter = NULL;
    overlay->end = position;
}

static bool decode_packet(Overlay *overlay, float *samples, int64_t frame)
{
    const int size = overlay->sizes[frame % MOST_DECODER_LAG];
    if (size == 0)
        return false;
    const OpusHook *hook = &overlay->hook;
    if (hook->decode(hook->context, overlay->packets[frame % MOST_DECODER_LAG], size, samples,
                     overlay->coded.channels, !overlay->converter) == MUSIC_FRAME)
        return true;
    char warning[80];
    snprintf(warning, sizeof warning, "the music kept at %.2f s is damaged, and is lost",
             (double)frame * MUSIC_FRAME / MUSIC_RATE);
    if (!overlay->told_of_damage && hook->source->warn)
        hook->source->warn(hook->source->context, warning);
    overlay->told_of_damage = true;
    return false;
}

static int decode_frame(Overlay *overlay, int64_t frame)
{
    float samples[2 * MUSIC_FRAME];
    if (!decode_packet(overlay, samples, frame)) {
        end_run(overlay, position_of(overlay, frame));
        return 0;
    }
    if (!overlay->converter) {
        ring_read(overlay->samples, NULL, ring_count(overlay->samples));
        overlay->start = position_of(overlay, frame);
        overlay->end = UNENDED;
        overlay->converter = converter_create(overlay->coded, overlay->output, hold, overlay);
    }
    return overlay->converter ? converter_push(overlay->converter, samples, MUSIC_FRAME) : -1;
}

/* Keeps a frame ahead, which shows whether a run fades out, and covers the resampler's delay. */
static int decode_ahead(Overlay *overlay, int64_t position)
{
    while (overlay->decoded < overlay->added &&
           position_of(overlay, overlay->decoded - 1) <= position)
        if (decode_frame(overlay, overlay->decoded++) < 0)
            return -1;
    if (overlay->finished && overlay->decoded == overlay->added)
        end_run(overlay, UNENDED);
    return 0;
}

/* The codes do not keep the waveform, so the two are uncorrelated, and fade at equal power. */
int overlay_mix(Overlay *overlay, float *interleaved, size_t frames, int64_t position)
{
    const int channels = overlay->output.channels;
    const double fade = (double)overlay->output.rate * MUSIC_FRAME / MUSIC_RATE;
    bool any = false;
    for (int64_t at = position; at < position + (int64_t)frames; at++) {
        if (decode_ahead(overlay, at) < 0)
            return SPEECHCODEC_NO_MEMORY;
        if (at < overlay->start || at >= overlay->end)
            continue;
        const double rise = overlay->start > 0 ? (double)(at - overlay->start) / fade : 1;
        const float share = (float)fmin(1, fmin(rise, (double)(overlay->end - at) / fade));
        float music[MAX_CHANNELS] = {0}, *mix = interleaved + (at - position) * channels;
        ring_read(overlay->samples, music, channels);
        for (int i = 0; i < channels; i++)
            mix[i] = sqrtf(share) * music[i] + sqrtf(1 - share) * mix[i];
        any = true;
    }
    return any;
}
