/* Holds a source's audio until its frames are classified, and has some of them coded as Opus. */
#ifndef CODEC_KEEPER_H
#define CODEC_KEEPER_H

#include "dsp/signal/audio_format.h"
#include "src/codec/speechcodec.h"

/* More than an encoder lags by with SPEECHCODEC_BATCH, or a classifier. */
enum { KEEPER_FRAMES = 128 };

typedef struct Keeper Keeper;

/* `sink` must outlast it. Returns NULL when memory runs out. */
Keeper *keeper_create(const SpeechcodecSink *sink, AudioFormat source);
void keeper_destroy(Keeper *keeper);

void keeper_push(Keeper *keeper, const float *interleaved, size_t count);
void keeper_end_samples(Keeper *keeper);
/* Call it for each frame in turn. Sets the Opus of `extras`, and returns a SpeechcodecError. */
int keeper_take_frame(Keeper *keeper, SpeechcodecExtras *extras, SpeechcodecContent content);

#endif
