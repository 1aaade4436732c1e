/* Encodes an audio input as a stream of frames. */
#ifndef FORMATS_CODED_AUDIO_SOURCE_H
#define FORMATS_CODED_AUDIO_SOURCE_H

#include "src/formats/detect.h"

/* `original` receives a mono mix of the input, unless it is NULL. */
int code_audio(const CodeSource *source, const Detection *detection, const InputOptions *options,
               const AudioSink *original);

#endif
