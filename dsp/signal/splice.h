/* Shortens or lengthens a piece of audio a little, where that is heard least. */
#ifndef DSP_SIGNAL_SPLICE_H
#define DSP_SIGNAL_SPLICE_H

/* Cuts or repeats samples where the ends match best. Returns the new count. */
int splice_samples(float *samples, int count, int change);

#endif
