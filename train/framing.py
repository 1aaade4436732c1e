"""The time grid and the code layout, as in dsp/vocoder/grid.h."""

RATE = 16000
HOP = 160
HOPS = 8
FRAME = HOP * HOPS
MARGIN = 272
FFT = 512
BINS = FFT // 2 + 1

PITCH_MIN, PITCH_MAX, PITCH_CENTRE = 5.7, 9.0, 7.3

CODEBOOKS = 16
MIN_CODEBOOKS = 4
# Code 0 is a pitch contour. Code 1 holds the level (low 4 bits) and a correction to the contour.
CONTOURS, LEVELS, CORRECTIONS = 1024, 16, 64
# Each later code is five base-4 digits.
SHAPE_CODES = CODEBOOKS - 2
DIGITS = 5
VALUES = SHAPE_CODES * DIGITS
