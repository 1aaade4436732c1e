"""Noisy, echoing speech for the denoising encoder, mixed afresh for every batch."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import fft
from torch import Tensor

from . import sounds
from .augment import SPEECH_RMS, band_limit, remove_rumble, varied_spectrum, with_rms
from .corpus import Corpus
from .framing import RATE
from .pitch import Floats
from .singing import sing

# The target brings noise and echo down to these levels, against the speech, and no further. Dead
# silence between words sounds broken, and going after what is already faint harms clean speech.
KEPT_NOISE, KEPT_ECHO = 10 ** (-42 / 20), 10 ** (-12 / 20)
ECHO_SAMPLES = 3 * RATE // 4
BABBLERS = 6


def vary_speech(audio: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """Another voice and microphone, with nothing added."""
    # The corpora have no infants or singers, whom the guide would otherwise take for noise.
    if rng.random() < 0.12:
        rate = int(rate * 2 ** rng.uniform(0.4, 1.5))
    spectrum, length = varied_spectrum(audio, rate, 0.23, rng)
    if rng.random() < 0.08:
        spectrum *= band_limit(len(spectrum), rng)
    audio = fft.irfft(spectrum)[:length]
    return with_rms(remove_rumble(sing(audio, rng) if rng.random() < 0.12 else audio), SPEECH_RMS)


def vary_noise(audio: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """The recording at another speed, or made-up noise, sometimes with knocks and tones."""
    spectrum, length = varied_spectrum(audio, rate, 0.7, rng)
    noise = with_rms(fft.irfft(spectrum)[:length], 1)
    if rng.random() < 0.3:
        noise = sounds.ambience(length // 2 * 2, rng)
    while rng.random() < 0.3:
        start = int(rng.integers(len(noise)))
        event = sounds.event(rng)[: len(noise) - start]
        noise[start : start + len(event)] += rng.uniform(0.3, 2) * event
    return with_rms(remove_rumble(noise), SPEECH_RMS)


@dataclass
class Mixtures:
    """The audio has margins, and the talker at about SPEECH_RMS."""

    heard: Tensor
    wanted: Tensor
    pitch: Tensor


def _decibels(clips: int, low: float, high: float) -> Tensor:
    return 10 ** ((low + (high - low) * torch.rand(clips, 1)) / 20)


def _sometimes(clips: int, chance: float) -> Tensor:
    return torch.rand(clips, 1) < chance


def _echo(dry: Tensor) -> Tensor:
    """Reflections as strong as `dry`, that die away in 0.15 to 1 s."""
    seconds = torch.arange(ECHO_SAMPLES) / RATE
    decay = torch.exp(-6.9 * seconds / (0.15 + 0.85 * torch.rand(len(dry), 1) ** 2))
    response = torch.randn_like(decay) * decay * (seconds > 0.003)
    size = 1 << (dry.shape[1] + ECHO_SAMPLES).bit_length()
    bins = torch.fft.rfft(dry, size) * torch.fft.rfft(response, size)
    echo: Tensor = torch.fft.irfft(bins)[:, : dry.shape[1]] / response.norm(dim=1, keepdim=True)
    return echo


def _noise(speech: Corpus, noises: Corpus, clips: int, frames: int) -> Tensor:
    first, second = noises.draw(2 * clips, frames).audio.chunk(2)
    crowd = speech.draw(BABBLERS * clips, frames).audio.unflatten(0, (BABBLERS, -1)).sum(0)
    babble = (crowd + _echo(crowd)) / (2 * BABBLERS) ** 0.5
    return torch.where(_sometimes(clips, 0.12), babble, first) + second * _decibels(clips, -25, 0)


def draw_mixtures(speech: Corpus, noises: Corpus, clips: int, frames: int) -> Mixtures:
    dry = speech.draw(clips, frames)
    echo, noise = _echo(dry.audio), _noise(speech, noises, clips, frames)
    echo_gain = _decibels(clips, -20, 0) * _sometimes(clips, 0.25)
    noise_gain = _sometimes(clips, 0.87) * torch.where(
        _sometimes(clips, 0.8), _decibels(clips, -16, 3), _decibels(clips, -45, -16)
    )
    heard = dry.audio + echo_gain * echo + noise_gain * noise
    kept = echo_gain.clamp_max(KEPT_ECHO) * echo + noise_gain.clamp_max(KEPT_NOISE) * noise
    return Mixtures(heard, dry.audio + kept, dry.pitch)
