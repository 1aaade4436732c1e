#include "dsp/signal/window.h"

#include <math.h>

void hann_window(float *window, int length, double gain)
{
    for (int i = 0; i < length; i++)
        window[i] = (float)(gain * (0.5 - 0.5 * cos(2 * M_PI * i / length)));
}

double hann_unit_gain(int length)
{
    return 1 / sqrt(0.375 * length);
}
