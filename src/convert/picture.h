/* Spectrograms before and after the codec, as a PNG. */
#ifndef CONVERT_PICTURE_H
#define CONVERT_PICTURE_H

#include "src/audio/writer.h"

/* The writer takes the decoded audio, and `original` the source's if there is any. NULL on failure.
 */
AudioWriter *picture_create(Output *output, const AudioSink **original);

#endif
