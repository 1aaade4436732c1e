/* Has a stream's Opus packets decoded, and cross-fades each run of them over the decoded speech. */
#ifndef CODEC_OVERLAY_H
#define CODEC_OVERLAY_H

#include "dsp/bytes.h"
#include "dsp/signal/audio_format.h"
#include "src/codec/speechcodec.h"

typedef struct {
    SpeechcodecOpus decode;
    void *context;
    const SpeechcodecSource *source; /* for warnings */
} OpusHook;

typedef struct Overlay Overlay;

/* Its first packet is that of `first_frame`. Returns NULL when memory runs out. */
Overlay *overlay_create(OpusHook hook, AudioFormat source, AudioFormat output, int64_t first_frame);
void overlay_destroy(Overlay *overlay);

/*
 * Queues the next frame's packet, which may be empty. It must come before the speech of the frame
 * before, if that has a packet.
 */
void overlay_add(Overlay *overlay, Bytes packet);
/* The stream ends, so a run does not fade out. */
void overlay_finish(Overlay *overlay);
/*
 * `position` counts the stream's samples at the output's rate. Returns 1 for music, 0 for none, or
 * a SpeechcodecError.
 */
int overlay_mix(Overlay *overlay, float *interleaved, size_t frames, int64_t position);

#endif
