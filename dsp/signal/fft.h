/* Real FFTs of any even size. */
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

#endif
