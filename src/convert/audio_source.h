/* Codes an audio input into a stream of frames. */
#ifndef CONVERT_AUDIO_SOURCE_H
#define CONVERT_AUDIO_SOURCE_H

#include "src/convert/detect.h"

/* `original` may be NULL. It is shown a mono mix of the input. */
int code_audio(const CodeSource *source, const Detection *detection, const Job *job,
               const AudioSink *original);

#endif
