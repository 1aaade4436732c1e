/* Fuzzes the Opus page of a stream, and the overlay that plays it. */
#include <stdlib.h>

#include "src/container/spch.h"
#include "src/formats/music/overlay.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { RATE = 8000, FRAME_SAMPLES = 640 };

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
    static Error error;
    static Input input = {.error = &error, .quiet = true};
    Overlay *overlay = overlay_create(format, format, 0, &input);
    for (int64_t i = 0; i < opus.frames; i++) {
        float speech[2 * FRAME_SAMPLES] = {0};
        overlay_add(overlay, opus.packets[i]);
        if (i > 0 && overlay_mix(overlay, speech, FRAME_SAMPLES, (i - 1) * FRAME_SAMPLES) < 0)
            abort();
    }
    overlay_destroy(overlay);
    return 0;
}
