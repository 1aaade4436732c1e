/* Follows a conversion: draws a bar on a terminal, and holds the job to its limit and its stopper.
 */
#ifndef CONVERT_PROGRESS_H
#define CONVERT_PROGRESS_H

#include "src/convert/job.h"
#include "src/formats/coded/frame_sink.h"

typedef struct {
    FrameSink base;
    FrameSink *next;
    const Job *job;
    Input *input;
    bool shown;
    double frame_seconds, seconds, started, next_draw;
} Progress;

Progress progress_begin(const Job *job, Input *input, bool may_show);
int progress_advance(Progress *progress, double seconds);
/* Returns a sink that counts frames and passes them to `next`, which the caller still owns. */
FrameSink *progress_wrap(Progress *progress, FrameSink *next, const SpeechcodecModel *model);
void progress_end(const Progress *progress);

#endif
