#include "src/formats/music/overlay.h"

#include <math.h>
#include <opus.h>
#include <stdlib.h>

#include "dsp/signal/converter.h"
#include "dsp/signal/ring.h"
#include "src/formats/music/keeper.h"

#define UNENDED INT64_MAX

struct Overlay {
    Input *input;
    AudioFormat coded, output;
    OpusDecoder *decoder;
    Converter *converter; /* NULL between runs */
    Ring *samples;
    int64_t start, end; /* of the latest run, in samples of the output */
    int64_t added, decoded;
    bool finished, told_of_damage;
    int sizes[HELD_FRAMES];
    uint8_t packets[HELD_FRAMES][SPEECHCODEC_MAX_OPUS_SIZE];
};

Overlay *overlay_create(AudioFormat source, AudioFormat output, int64_t first_frame, Input *input)
{
    /* Over four frames, though decoding runs only two ahead. */
    size_t capacity = 1;
    while (capacity < (size_t)output.rate * output.channels / 3)
        capacity *= 2;
    Overlay *overlay = malloc(sizeof *overlay + ring_bytes(capacity));
    const AudioFormat coded = music_format(source);
    if (overlay)
        *overlay = (Overlay){.input = input,
                             .added = first_frame,
                             .decoded = first_frame,
                             .coded = coded,
                             .output = output,
                             .decoder = opus_decoder_create(MUSIC_RATE, coded.channels, NULL),
                             .samples = ring_init(overlay + 1, capacity)};
    if (overlay && overlay->decoder)
        return overlay;
    error_describe(input->error, "out of memory");
    free(overlay);
    return NULL;
}

void overlay_destroy(Overlay *overlay)
{
    if (overlay) {
        opus_decoder_destroy(overlay->decoder);
        converter_destroy(overlay->converter);
    }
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
    const int64_t slot = overlay->added++ % HELD_FRAMES;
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
    const int size = overlay->sizes[frame % HELD_FRAMES];
    if (size == 0)
        return false;
    if (!overlay->converter)
        opus_decoder_ctl(overlay->decoder, OPUS_RESET_STATE);
    if (opus_decode_float(overlay->decoder, overlay->packets[frame % HELD_FRAMES], size, samples,
                          MUSIC_FRAME, 0) == MUSIC_FRAME)
        return true;
    if (!overlay->told_of_damage)
        input_warn(overlay->input, "the music kept at %.2f s is damaged, and is lost",
                   (double)frame * MUSIC_FRAME / MUSIC_RATE);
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
    return overlay->converter ? converter_push(overlay->converter, samples, MUSIC_FRAME)
                              : FAIL_NO_MEMORY(overlay->input->error);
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
            return -1;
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
