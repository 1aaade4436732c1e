/* Utterances as the cues of SubRip or WebVTT. */
#ifndef RECOGNITION_SUBTITLES_H
#define RECOGNITION_SUBTITLES_H

#include "src/io/output.h"
#include "src/recognition/segmenter.h"

/* When `share` of a segment's speech is over, in seconds from the start of the stream. */
double time_within(const Segment *segment, double share);

/* `cues` counts those written so far. None ends after `latest`. */
int write_cues(Output *output, bool web, int64_t *cues, const Segment *segment, const char *text,
               double latest);

#endif
