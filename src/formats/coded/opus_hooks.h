/* libopus behind the library's two hooks. The GStreamer plugin shares this file. */
#ifndef FORMATS_CODED_OPUS_HOOKS_H
#define FORMATS_CODED_OPUS_HOOKS_H

#include <opus.h>

#include "src/codec/speechcodec.h"

/* Each coder starts as NULL, and is the caller's to destroy. A failure is one of libopus's. */
int encode_kept_opus(OpusEncoder **encoder, const SpeechcodecOpusJob *job, uint8_t *packet);
/* A SpeechcodecOpus, whose context is an `OpusDecoder **`. */
int decode_kept_opus(void *context, const uint8_t *packet, size_t size, float *samples,
                     int channels, int restart);

#endif
