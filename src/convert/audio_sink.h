/* Decodes a stream of frames into audio of exactly the source's length. */
#ifndef CONVERT_AUDIO_SINK_H
#define CONVERT_AUDIO_SINK_H

#include "src/convert/job.h"
#include "src/formats/coded/frame_sink.h"

/* Takes over `writer`. If that is NULL, the first stream's format opens one on `output`. */
FrameSink *audio_sink_create(Output *output, const SpeechcodecModel *model, const Job *job,
                             AudioWriter *writer);

#endif
