#include "dsp/signal/splice.h"

#include <math.h>
#include <string.h>

/* Finds the splice point: where value and slope best match those `distance` samples later. */
static int best_joint(const float *samples, int count, int distance)
{
    int best = 0;
    float least = INFINITY;
    for (int i = 0; i + distance + 1 < count; i++) {
        const float mismatch = fabsf(samples[i] - samples[i + distance]) +
                               fabsf(samples[i + 1] - samples[i + distance + 1]);
        if (mismatch < least) {
            least = mismatch;
            best = i + 1;
        }
    }
    return best;
}

int splice_samples(float *samples, int count, int change)
{
    const int distance = change < 0 ? -change : change;
    if (change == 0 || distance >= count)
        return change < 0 ? 0 : count;
    const int joint = best_joint(samples, count, distance);
    if (change < 0)
        memmove(samples + joint, samples + joint + distance,
                (count - joint - distance) * sizeof *samples);
    else
        memmove(samples + joint + distance, samples + joint, (count - joint) * sizeof *samples);
    return count + change;
}
