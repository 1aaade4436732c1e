"""Turns one recording into another plausible one: a new voice, microphone, room and noise."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

from .framing import RATE
from .pitch import Floats

SPEECH_RMS = 0.05


def remove_rumble(audio: Floats) -> Floats:
    """The encoder's input filter, which starts settled on the first sample."""
    sections = signal.butter(2, 50, "highpass", fs=RATE, output="sos")
    filtered: Floats = signal.sosfilt(sections, audio - np.float64(audio[0])).astype(np.float32)
    return filtered


def with_rms(audio: Floats, rms: float) -> Floats:
    return audio * np.float32(rms / (audio.std() + 1e-12))


def random_response(
    bins: int, spread_db: float, tilt_db: float, rng: np.random.Generator
) -> Floats:
    """A smooth random magnitude response that falls by `tilt_db` across the band."""
    knots = rng.normal(0, spread_db, 9) - np.linspace(0, tilt_db, 9)
    place = np.sqrt(np.linspace(0, 64, bins, dtype=np.float32))
    return np.exp(np.interp(place, np.arange(9), knots / 8.686).astype(np.float32))


def band_limit(bins: int, rng: np.random.Generator) -> Floats:
    """A telephone, or a lossy coder's low-pass."""
    low, high = (
        (rng.uniform(100, 300), 3600) if rng.random() < 0.5 else (1, rng.uniform(4e3, 7.6e3))
    )
    hertz = np.linspace(1, RATE / 2, bins)
    response: Floats = (1 / ((1 + (low / hertz) ** 4) * (1 + (hertz / high) ** 60))).astype(
        np.float32
    )
    return response


def room(rng: np.random.Generator, echo_db: float) -> Floats:
    """An impulse response whose reflections hold `echo_db` more energy than the direct sound."""
    length = int(rng.uniform(0.15, 0.6) * RATE)
    tail = rng.standard_normal(length) * np.exp(np.linspace(0, -6.9, length))
    tail[:40] = 0
    tail *= 10 ** (echo_db / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return tail.astype(np.float32)


def coloured_noise(size: int, rng: np.random.Generator) -> Floats:
    spectrum = rng.standard_normal(size + 2, np.float32).view(np.complex64)
    noise: Floats = fft.irfft(spectrum * random_response(len(spectrum), 4, rng.uniform(0, 35), rng))
    return noise


def gate(audio: Floats) -> Floats:
    """Digital silence between words, as after a noise gate or from a synthesiser."""
    active = ndimage.uniform_filter1d(np.abs(audio), 320) > 0.1 * SPEECH_RMS
    opened = ndimage.maximum_filter1d(active, 960).astype(np.float32)
    gated: Floats = audio * ndimage.uniform_filter1d(opened, 160)
    return gated


def varied_spectrum(
    audio: Floats, rate: int, octaves: float, rng: np.random.Generator
) -> tuple[NDArray[np.complex64], int]:
    """Resamples to RATE, up to `octaves` off pitch, and equalises. Also returns the new length."""
    size = fft.next_fast_len(len(audio) + rate // 8, real=True)
    stretch = 2 ** rng.uniform(-octaves, octaves) * RATE / rate
    new_size = 2 * fft.next_fast_len(int(size * stretch / 2))
    bins = new_size // 2 + 1
    spectrum = fft.rfft(audio - audio.mean(), size)[:bins]
    spectrum = np.pad(spectrum, (0, bins - len(spectrum)))
    spectrum *= random_response(bins, rng.uniform(0, 5), rng.normal(0, 5), rng)
    return spectrum, len(audio) * new_size // size
