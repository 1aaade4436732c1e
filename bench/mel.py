"""The mel spectrogram that DNSMOS and Resemblyzer take from librosa, which is slow to start."""

import functools

import numpy as np
from scipy import signal

from tests.harness.audio import RATE, Audio

HOP = 160
# Slaney's scale is linear up to a knee, and logarithmic above it.
KNEE_HERTZ, KNEE_MELS, LOG_STEP = 1000, 15, np.log(6.4) / 27


@functools.cache
def _filters(window: int, bands: int) -> Audio:
    """Triangles of equal area, bins by bands."""
    mels = np.linspace(0, KNEE_MELS + np.log(RATE / 2 / KNEE_HERTZ) / LOG_STEP, bands + 2)
    above = np.exp(LOG_STEP * (mels - KNEE_MELS))
    edges = KNEE_HERTZ * np.where(mels < KNEE_MELS, mels / KNEE_MELS, above)
    hertz = np.fft.rfftfreq(window, 1 / RATE)
    triangles = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    filters: Audio = np.transpose(triangles) * 2 / (edges[2:] - edges[:-2])
    return filters


def mel_power(audio: Audio, window: int, bands: int) -> Audio:
    """Centred frames by bands."""
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(audio, window // 2), window)[::HOP]
    spectra = np.fft.rfft(frames * signal.get_window("hann", window))
    power: Audio = np.abs(spectra) ** 2 @ _filters(window, bands)
    return power
