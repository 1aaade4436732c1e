/* A line for each frame: its start in seconds, a tab, and the probability that it holds speech. */
#ifndef CONVERT_ACTIVITY_H
#define CONVERT_ACTIVITY_H

#include "src/formats/audio/writer.h"
#include "src/formats/coded/frame_sink.h"

/* Returns NULL on failure. */
AudioWriter *activity_listener_create(Output *output, const SpeechcodecModel *model);

#endif
