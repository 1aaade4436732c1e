#ifndef DSP_SIGNAL_WINDOW_H
#define DSP_SIGNAL_WINDOW_H

/* A periodic Hann window that peaks at `gain`. */
void hann_window(float *window, int length, double gain);
/* The gain with which white noise's variance becomes its power in every bin. */
double hann_unit_gain(int length);

#endif
