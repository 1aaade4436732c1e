/* A line for each frame: its start in seconds, a tab, and the probability that it holds speech. */
#ifndef CONVERT_ACTIVITY_H
#define CONVERT_ACTIVITY_H

#include "src/audio/writer.h"
#include "src/codes/stream.h"

/* For frames made from audio. Both return NULL on failure. */
FrameSink *activity_sink_create(Output *output, const SpeechcodecModel *model);
/* The detector needs a spectrogram, so stored codes are decoded into this. */
AudioWriter *activity_listener_create(Output *output, const SpeechcodecModel *model);

#endif
