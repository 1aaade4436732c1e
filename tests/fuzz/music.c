/* Fuzzes the Opus page of a stream, and the overlay that plays it. */
#include <opus.h>
#include <stdlib.h>

#include "src/codec/overlay.h"
#include "src/container/spch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { RATE = 8000, FRAME_SAMPLES = 640 };

static int decode(void *decoder, const uint8_t *packet, size_t size, float *samples, int channels,
                  int restart)
{
    if (restart)
        opus_decoder_init(decoder, MUSIC_RATE, channels);
    return opus_decode_float(decoder, packet, (int)size, samples, MUSIC_FRAME, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SpchOpus opus, again;
    if (size > OGG_MAX_PACKET || !spch_get_opus(&opus, (Bytes){data, size}))
        return 0;
    static uint8_t packet[OGG_MAX_PACKET];
    if (!spch_get_opus(&again, (Bytes){packet, spch_put_opus(packet, &opus)}) ||
        again.frames != opus.frames || again.first_frame != opus.first_frame)
        abort();
    const AudioFormat format = {RATE, size % 2 ? 2 : 1};
    OpusDecoder *decoder = opus_decoder_create(MUSIC_RATE, 2, NULL);
    const SpeechcodecSource quiet = {0};
    Overlay *overlay = overlay_create((OpusHook){decode, decoder, &quiet}, format, format, 0);
    for (int64_t i = 0; i < opus.frames; i++) {
        float speech[2 * FRAME_SAMPLES] = {0};
        overlay_add(overlay, opus.packets[i]);
        if (i > 0 && overlay_mix(overlay, speech, FRAME_SAMPLES, (i - 1) * FRAME_SAMPLES) < 0)
            abort();
    }
    overlay_destroy(overlay);
    opus_decoder_destroy(decoder);
    return 0;
}
