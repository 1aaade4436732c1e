"""The time grid and the code layout, as in dsp/vocoder/grid.h."""

RATE = 16000
HOP = 160
HOPS = 8
FRAME = HOP * HOPS
MARGIN = 272
FFT = 512
BINS = FFT // 2 + 1

PITCH_MIN, PITCH_MAX, PITCH_CENTRE = 5.7, 9.0, 7.3

CODEBOOKS, LEVELS = 16, 16
# Each code after those of the pitch and the level is five base-4 digits.
DIGITS = 5
