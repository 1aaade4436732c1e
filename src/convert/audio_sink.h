/* Decodes a stream of frames into audio of exactly the source's length. */
#ifndef CONVERT_AUDIO_SINK_H
#define CONVERT_AUDIO_SINK_H

#include "src/convert/job.h"
#include "src/formats/coded/frame_sink.h"

/*
 * Takes over `writer`. If that is NULL, the first stream's format opens one on `output`. The model
 * is opened again by `name` if a stream needs the decoder that was left out of it.
 */
FrameSink *audio_sink_create(Output *output, const SpeechcodecModel *model, const char *name,
                             const Job *job, Input *input, AudioWriter *writer);

#endif
