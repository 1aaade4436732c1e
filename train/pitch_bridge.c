/* Lets the recipe call the product's own pitch tracker, so that training and use cannot differ. */
#include <stdlib.h>

#include "dsp/vocoder/pitch.h"

int track_frames(const float *padded, int frames, float *pitch, float *weight);

/* `padded` has ANALYSIS_MARGIN samples before and after its frames. Returns 0 on success. */
int track_frames(const float *padded, int frames, float *pitch, float *weight)
{
    Kernels kernels;
    kernels_init(&kernels, cpu_best_level());
    PitchTracker *tracker = pitch_tracker_create(&kernels);
    if (!tracker)
        return -1;
    for (size_t i = 0; i < (size_t)frames; i++)
        pitch_track(tracker, padded + i * FRAME, pitch + i * FRAME_HOPS, weight + i * FRAME_HOPS);
    free(tracker);
    return 0;
}
