"""Noise and echo to put speech in."""

import numpy as np
from scipy import signal

from tests.harness.audio import RATE, Audio


def low_noise(length: int, rng: np.random.Generator) -> Audio:
    """Steady noise that falls off above 130 Hz, at an RMS of about 1."""
    noise: Audio = signal.lfilter([0.3], [1, -0.95], rng.normal(0, 1, length))
    return noise


def room_echo(audio: Audio, rng: np.random.Generator) -> Audio:
    """Reflections as strong as the sound itself, which fall by 60 dB in half a second."""
    tail = rng.normal(0, 1, RATE // 2) * np.exp(np.linspace(0, -6.9, RATE // 2))
    echo: Audio = signal.fftconvolve(audio, tail / np.linalg.norm(tail))[: len(audio)]
    return echo


def mixed(clip: Audio, noise: Audio, decibels: float) -> Audio:
    """Adds noise that is `decibels` below the clip, pauses included."""
    piece = np.resize(noise, len(clip))
    return clip + float(10 ** (-decibels / 20) * clip.std() / piece.std()) * piece
