/*
 * Reads uncompressed samples, and corrects those that are not at the scale that their format
 * states: floats that hold integer values, and 24 bits in the low end of 32, as in arecord's
 * S24_LE. The scale is guessed from the first samples that are not zero.
 */
#ifndef FORMATS_AUDIO_PCM_READER_H
#define FORMATS_AUDIO_PCM_READER_H

#include "src/formats/audio/reader.h"

/* What a header says about samples of four bytes. */
typedef enum { CLAIM_32_BITS, CLAIM_24_BITS, CLAIM_HIGH_24_BITS } ScaleClaim;

/* Set the first two; the rest start as zeros. */
typedef struct {
    PcmEncoding encoding;
    ScaleClaim claim;
    bool judged, low_end;
    float full_scale; /* of floats that hold integers, or 0 */
    float peak;
} SampleScale;

/* Delivers, but does not consume, the input's next frames. `left` bytes of audio may lie ahead. */
int scale_deliver(SampleScale *scale, AudioReader *reader, size_t frames, int64_t left);
/* Warns of a suspect scale that shows only once all of the audio has been read. */
void scale_finish(const SampleScale *scale, AudioReader *reader);

#endif
