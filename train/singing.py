"""Makes singing from speech, since the corpora have none: its vowels are held, on a melody."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

from .augment import with_rms
from .framing import FFT, HOP, RATE
from .pitch import Floats
from .sounds import smooth_random

LIFTER = 30  # cepstral terms, which keep the formants and drop the harmonics
SYLLABLE_HOPS = 14


def _spectra(audio: Floats) -> NDArray[np.complex64]:
    bins: NDArray[np.complex64] = signal.stft(audio, nperseg=FFT, noverlap=FFT - HOP)[2].T
    return bins


def _minimum_phase(power: Floats) -> NDArray[np.complex64]:
    cepstrum = fft.irfft(np.log(power + 1e-7 * power.max() + 1e-20))[:, :LIFTER]
    cepstrum[:, 0] /= 2
    response: NDArray[np.complex64] = np.exp(fft.rfft(cepstrum, FFT))
    return response


def _pace(loudness: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """For each hop of the song: its place in the speech, and its syllable's number."""
    peaks, _ = signal.find_peaks(loudness, 0.3 * loudness.max(), distance=SYLLABLE_HOPS)
    beat, dwell = rng.uniform(10, 60), np.ones(len(loudness))
    for peak in peaks:
        dwell[max(0, peak - 2) : peak + 2] += beat * rng.choice([0.5, 1, 1, 2, 5]) / 4
    place = np.interp(np.arange(len(dwell)), dwell.cumsum(), np.arange(len(dwell)))
    syllable = np.searchsorted((peaks[1:] + peaks[:-1]) / 2, place)
    return place.astype(np.float32), syllable.astype(np.float32)


def _melody(syllable: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Each sample's pitch in Hz, with glides, vibrato and a singer's unsteadiness."""
    steps = rng.choice([-5, -3, -2, -1, 0, 0, 1, 2, 3, 5], int(syllable[-1]) + 1).cumsum()
    notes = np.abs((steps + 21) % 28 - 14)[syllable.astype(int)] - 7.0
    glided = ndimage.gaussian_filter1d(notes, rng.uniform(0.5, 5))
    time = np.arange(size)
    vibrato = rng.choice([0, 0.3, 1]) * rng.random() * np.sin(time * rng.uniform(28, 42) / RATE)
    wander = rng.uniform(0, 0.25) * smooth_random(size, 4, rng)
    wander += rng.uniform(0, 0.08) * smooth_random(size, 60, rng)
    semitones = np.interp(time / HOP, np.arange(len(glided)), glided) + vibrato + wander
    hertz: Floats = 120 * 2 ** (rng.uniform(0, 2.2) + semitones / 12)
    return hertz


def _pulses(hertz: Floats) -> Floats:
    """All harmonics below half of RATE, at the power of unit white noise."""
    phase, count = 2 * np.pi * (hertz / RATE).cumsum() + 1e-6, np.floor(RATE / 2 / hertz.max())
    total = np.sin((count + 0.5) * phase) / (2 * np.sin(phase / 2)) - 0.5
    pulses: Floats = (total * np.sqrt(4 * hertz / RATE)).astype(np.float32)
    return pulses


def sing(speech: Floats, rng: np.random.Generator) -> Floats:
    """As long and as loud as `speech`, which is at RATE. Notes lie from 80 to 830 Hz."""
    power = np.abs(_spectra(speech)) ** 2
    low = power[:, : FFT // 8].sum(1)
    place, syllable = _pace(np.sqrt(low), rng)
    before, share = np.minimum(place.astype(int), len(power) - 2), place[:, None] % 1
    power = (1 - share) * power[before] + share * power[before + 1]
    voiced = (power[:, : FFT // 8].sum(1) / (power.sum(1) + 1e-20))[:, None] > 0.5
    breath = 10 ** rng.uniform(-2.5, -1) * np.linspace(1, 5, power.shape[1])
    pulses = _spectra(_pulses(_melody(syllable, len(speech), rng)))
    noise = _spectra(rng.standard_normal(len(speech), np.float32))
    bins = _minimum_phase(power) * np.where(voiced, pulses + breath * noise, noise)
    song = signal.istft(bins.T, nperseg=FFT, noverlap=FFT - HOP)[1][: len(speech)]
    return with_rms(song.astype(np.float32), float(speech.std()))
