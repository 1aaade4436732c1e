/* Gives decoded speech its balance, and decodes and adds a right channel that is coded apart. */
#ifndef CODEC_PANNER_H
#define CODEC_PANNER_H

#include "dsp/signal/audio_format.h"
#include "src/codec/speechcodec.h"

typedef struct Panner Panner;

/* `flags` are those of the first channel's decoder. Returns NULL when memory runs out. */
Panner *panner_create(const SpeechcodecModel *model, AudioFormat output, unsigned flags,
                      int64_t first_frame);
void panner_destroy(Panner *panner);

/* Call it for each frame, before the first channel's decoder gets that. A SpeechcodecError. */
int panner_add(Panner *panner, const SpeechcodecFrame *frame, const SpeechcodecExtras *extras);
void panner_finish(Panner *panner);
/* `position` counts the stream's samples at the output's rate. */
void panner_mix(Panner *panner, float *interleaved, size_t count, int64_t position);

#endif
