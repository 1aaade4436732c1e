/* Spectrograms before and after the codec, as a PNG. */
#ifndef FORMATS_PICTURE_PICTURE_H
#define FORMATS_PICTURE_PICTURE_H

#include "src/formats/audio/writer.h"

/* The writer takes the decoded audio, and `original` the source's if there is any. NULL on failure.
 */
AudioWriter *picture_create(Output *output, const AudioSink **original);
/* Comes before the samples of each stream. The first call sets the writer's rate, and the band. */
int picture_begin(AudioWriter *picture, int source_rate);

#endif
