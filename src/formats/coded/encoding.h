/* Audio in any format, in pieces of any size, to frames of codes. */
#ifndef FORMATS_CODED_ENCODING_H
#define FORMATS_CODED_ENCODING_H

#include "dsp/signal/converter.h"
#include "src/codec/speechcodec.h"

/* Gets all of the model's codebooks, of which any prefix is valid. Returning -1 aborts encoding. */
typedef int (*FrameHandler)(void *context, const uint16_t *codes, float activity);

typedef struct Encoding Encoding;

/* `flags` are the encoder's. Returns NULL when memory runs out. */
Encoding *encoding_create(const SpeechcodecModel *model, unsigned flags, AudioFormat format,
                          FrameHandler handler, void *context);
void encoding_destroy(Encoding *encoding);

/* `tap` also gets the samples, as the encoder does. Returning -1 aborts encoding. */
void encoding_set_tap(Encoding *encoding, SampleHandler tap);

/* The samples are finite. Both fail only if the handler does. */
int encoding_push(Encoding *encoding, const float *interleaved, size_t frames);
int encoding_finish(Encoding *encoding);

#endif
