/* Cuts a stream into utterances at its pauses, and leaves out what is not speech. */
#ifndef SPEECH_STT_SEGMENTER_H
#define SPEECH_STT_SEGMENTER_H

#include <stdbool.h>

#include "dsp/vocoder/grid.h"
#include "src/codec/speechcodec.h"

#define FRAME_SECONDS ((double)FRAME / SPEECH_RATE)

enum { MAX_SEGMENT_FRAMES = 340 };

typedef struct {
    int64_t first_frame;
    int frames;
    const float *samples; /* mono at SPEECH_RATE, FRAME for each frame */
    const float *speech;  /* each frame's probability */
} Segment;

/* The frames [from, to) of a segment. */
Segment segment_part(const Segment *segment, int from, int to);
/* The best frame to cut at, within `reach` of `frame`: unlikely to hold speech, and not far. */
int pause_near(const Segment *segment, int frame, int reach);
int count_speech(const float *speech, int frames);

/* A negative result aborts the segmenter's call, and is passed on. */
typedef int (*SegmentHandler)(void *context, const Segment *segment);

typedef struct Segmenter Segmenter;

/* A pause of `pause_frames` always ends a segment. Returns NULL when memory runs out. */
Segmenter *segmenter_create(const SpeechcodecModel *detector, int pause_frames,
                            SegmentHandler handler, void *context);
void segmenter_destroy(Segmenter *segmenter);

int segmenter_push(Segmenter *segmenter, const float *samples, size_t count);
/* Counts silence before the first push, without listening to it. It must come to whole frames. */
void segmenter_skip(Segmenter *segmenter, size_t count);
int segmenter_finish(Segmenter *segmenter);

/* No segment that is still to come starts before this frame. */
int64_t segmenter_horizon(const Segmenter *segmenter);
float segmenter_activity(const Segmenter *segmenter);
/* How many of the latest frames in a row hold speech. */
int segmenter_speech_run(const Segmenter *segmenter);
/* Treats all audio so far as a pause. */
void segmenter_forget(Segmenter *segmenter);

static inline bool is_speech(float probability)
{
    return probability > 0.5f;
}

#endif
