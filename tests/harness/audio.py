"""Reads audio, aligns it with its original, and scores it."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import ndimage, signal

RATE = 16000
FRAME = 1280
Audio = NDArray[np.float64]


def read_audio(path: Path | BinaryIO, rate: int = RATE) -> Audio:
    """Returns mono."""
    audio, stored_rate = soundfile.read(path, always_2d=True)
    mono: Audio = signal.resample_poly(audio.mean(1), rate, stored_rate)
    return mono


def _envelope(audio: Audio, low_hertz: int) -> Audio:
    band = signal.sosfiltfilt(
        signal.butter(2, [low_hertz, 2 * low_hertz], "band", fs=RATE, output="sos"), audio
    )
    smooth: Audio = np.abs(ndimage.gaussian_filter1d(band**2, RATE / 250)) ** 0.25
    return smooth - float(smooth.mean())


def delay_of(original: Audio, heard: Audio, most: int) -> int:
    """By the envelopes of four octaves, since a vocoder does not keep the waveform."""
    pairs = ((_envelope(heard, low), _envelope(original, low)) for low in (250, 500, 1000, 2000))
    match = np.sum([signal.correlate(*pair, method="fft") for pair in pairs], 0)
    return int(match[len(original) - 1 : len(original) + most].argmax())


def shifted(heard: Audio, delay: int, length: int) -> Audio:
    return np.pad(heard, (0, delay + length))[delay : delay + length]


def intelligibility(original: Audio, heard: Audio) -> float:
    from pystoi import stoi

    return float(stoi(original, heard, RATE))


def perceptual_quality(original: Audio, heard: Audio) -> float:
    from pesq import pesq

    return float(pesq(RATE, original, heard, "wb"))
