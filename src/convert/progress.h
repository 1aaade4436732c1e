/* A progress bar on a terminal, for frames on their way to another sink. */
#ifndef CONVERT_PROGRESS_H
#define CONVERT_PROGRESS_H

#include "src/codes/stream.h"

typedef struct {
    FrameSink base;
    FrameSink *next;
    const Input *input;
    double frame_seconds, seconds, started, next_draw;
} Progress;

/* Returns `next` itself unless standard error is a terminal. Either way, `next` stays the caller's.
 */
FrameSink *progress_wrap(Progress *progress, FrameSink *next, const Input *input,
                         const SpeechcodecModel *model);

#endif
