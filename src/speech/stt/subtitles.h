/* Utterances as the cues of SubRip or WebVTT. */
#ifndef SPEECH_STT_SUBTITLES_H
#define SPEECH_STT_SUBTITLES_H

#include "src/base/output.h"
#include "src/speech/stt/segmenter.h"

/* When `share` of a segment's speech is over, in seconds from the start of the stream. */
double time_within(const Segment *segment, double share);

/* `cues` counts those written so far. None ends after `latest`. */
int write_cues(Output *output, bool web, int64_t *cues, const Segment *segment, const char *text,
               double latest);

#endif
