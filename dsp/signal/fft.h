/* Real FFTs of any even size, and the Hann window. */
#ifndef DSP_SIGNAL_FFT_H
#define DSP_SIGNAL_FFT_H

typedef struct {
    float real, imaginary;
} Bin;

typedef struct Fft Fft;

/* Returns NULL when memory runs out. Release with free(). One thread may use it at a time. */
Fft *fft_create(int size);

/* Between `size` samples and size / 2 + 1 bins. A round trip multiplies by `size`. */
void fft_to_bins(Fft *fft, Bin *bins, const float *samples);
void fft_from_bins(Fft *fft, float *samples, const Bin *bins);

/* A periodic Hann window that peaks at `gain`. */
void hann_window(float *window, int length, double gain);
/* The gain with which white noise's variance becomes its power in every bin. */
double hann_unit_gain(int length);

#endif
