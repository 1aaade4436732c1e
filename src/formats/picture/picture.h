/* Spectrograms before and after the codec, as a PNG. */
#ifndef FORMATS_PICTURE_PICTURE_H
#define FORMATS_PICTURE_PICTURE_H

#include "src/formats/audio/writer.h"

/*
 * The writer takes the decoded audio, and `*original` takes the source audio, if there is any.
 * Returns NULL on failure.
 */
AudioWriter *picture_create(Output *output, const AudioSink **original);
/* Call it before each stream. The first call sets the writer's rate and the band shown. */
int picture_begin(AudioWriter *picture, int source_rate);

#endif
