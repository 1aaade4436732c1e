/* Passes an audio input on: coded as a stream of frames, or as it is. */
#ifndef FORMATS_CODED_AUDIO_SOURCE_H
#define FORMATS_CODED_AUDIO_SOURCE_H

#include "src/convert/progress.h"
#include "src/formats/detect.h"

/* `original` may be NULL. It is shown a mono mix of the input. */
int code_audio(const CodeSource *source, const Detection *detection, const Job *job,
               const AudioSink *original);
/* Also finishes `writer`. */
int relay_audio(AudioWriter *writer, const Detection *detection, Progress *progress);

#endif
