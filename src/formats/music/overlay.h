/* Decodes a stream's Opus packets, and cross-fades each run of them over the decoded speech. */
#ifndef FORMATS_MUSIC_OVERLAY_H
#define FORMATS_MUSIC_OVERLAY_H

#include "dsp/signal/audio_format.h"
#include "src/base/input.h"

typedef struct Overlay Overlay;

/* Its first packet is that of `first_frame`. Warns through `input`. Returns NULL on failure. */
Overlay *overlay_create(AudioFormat source, AudioFormat output, int64_t first_frame, Input *input);
void overlay_destroy(Overlay *overlay);

/*
 * Queues the next frame's packet, which may be empty. It must come before the speech of the frame
 * before, if that has a packet.
 */
void overlay_add(Overlay *overlay, Bytes packet);
/* The stream ends, so a run does not fade out. */
void overlay_finish(Overlay *overlay);
/* `position` counts the stream's samples at the output's rate. Returns 1 for music, 0 or -1. */
int overlay_mix(Overlay *overlay, float *interleaved, size_t frames, int64_t position);

#endif
