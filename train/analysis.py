"""The encoder's input: features per hop and a level per frame (dsp/vocoder/analysis.c)."""

import functools
from dataclasses import dataclass

import torch
from torch import Tensor

from .framing import BINS, FFT, HOP, HOPS, LEVELS, MARGIN, RATE

BANDS = 64
PERIODICITY_BANDS = 16
PAIR_WINDOW = 384
VOICING_BINS = 48
PATCHES = 4
PATCH_SIZE = HOPS * (2 * BANDS + PERIODICITY_BANDS) // PATCHES
FAINTEST, SOUND, FAINT_FRAMES = -3, 2, 25


@dataclass
class Planes:
    """The first three are [clips, hops, bands]."""

    mel: Tensor
    envelope: Tensor  # the power with the harmonics smoothed away
    periodicity: Tensor
    voicing: Tensor  # [clips, hops]: the correlation a pitch period apart, below 1.5 kHz


@functools.cache
def mel_edges(bands: int) -> Tensor:
    """The corners of `bands` triangles, in Hz."""
    limits = torch.log1p(torch.tensor([30.0, RATE / 2], dtype=torch.float64) / 700)
    return 700 * torch.expm1(torch.linspace(limits[0], limits[1], bands + 2, dtype=torch.float64))


@functools.cache
def mel_filters(bands: int, bins: int) -> Tensor:
    """[bins, bands]; each filter sums to 1."""
    hertz = torch.linspace(0, RATE / 2, bins, dtype=torch.float64)[:, None]
    edges = mel_edges(bands)
    rising = (hertz - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - hertz) / (edges[2:] - edges[1:-1])
    filters = torch.minimum(rising, falling).clamp_min(0)
    return (filters / filters.sum(0)).float()


def spectrum(frames: Tensor, size: int) -> Tensor:
    """The Hann-windowed transform, scaled so that white noise keeps its variance as power."""
    length = frames.shape[-1]
    result: Tensor = torch.fft.rfft(
        frames * (torch.hann_window(length) / (0.375 * length) ** 0.5), size
    )
    return result


def rfft_gradient(of_bins: Tensor) -> Tensor:
    """The gradient of a real FFT's input, by one inverse transform. Overwrites `of_bins`."""
    of_bins[..., 0] *= 2
    of_bins[..., -1] *= 2
    result: Tensor = torch.fft.irfft(of_bins) * (of_bins.shape[-1] - 1)
    return result


def power_of(bins: Tensor) -> Tensor:
    return bins.real * bins.real + bins.imag * bins.imag


def level_amplitude(level: Tensor) -> Tensor:
    """Levels are 6 dB apart, and the highest stands for an amplitude of 1/2."""
    return torch.exp2(level - LEVELS)


def _choose_level(measured: Tensor) -> Tensor:
    """For a while after any sound, faint frames get level 1 instead of silence."""
    history = torch.nn.functional.pad(measured, (FAINT_FRAMES, 0))
    after_sound = history.unfold(1, FAINT_FRAMES + 1, 1).amax(-1) >= SOUND
    return torch.maximum(measured, after_sound & (measured >= FAINTEST)).clamp_max(LEVELS - 1)


def _cut(audio: Tensor, centres: Tensor, length: int) -> Tensor:
    clips = torch.arange(len(audio))[:, None]
    return audio.unfold(1, length, 1)[clips, centres - length // 2]


def _envelope(power: Tensor, hertz: Tensor) -> Tensor:
    """The mean power within half a harmonic spacing of each band's centre."""
    # Summing from the top keeps the faint upper bins clear of the loud ones' rounding errors.
    above = torch.nn.functional.pad(power.flip(-1).double().cumsum(-1).flip(-1), (0, 1))

    def power_above(place: Tensor) -> Tensor:
        index = place.long().clamp_max(BINS - 1)
        return above.gather(-1, index) - (place - index) * power.gather(-1, index)

    centres, reach = mel_edges(BANDS)[1:-1], hertz[..., None] / 2
    low, high = (((centres + d) * FFT / RATE + 0.5).clamp(0, BINS) for d in (-reach, reach))
    return ((power_above(low) - power_above(high)) / (high - low)).float().clamp_min(0)


def _patches(planes: list[Tensor]) -> Tensor:
    """[clips, frames, PATCHES, PATCH_SIZE]: early low, early high, late low and late high."""
    clips = len(planes[0])
    halves = torch.cat([plane.unflatten(-1, (2, -1)) for plane in planes], -1)
    grid = halves.reshape(clips, -1, 2, HOPS // 2, 2, halves.shape[-1])
    return grid.transpose(3, 4).reshape(clips, -1, PATCHES, PATCH_SIZE)


def hop_spectra(audio: Tensor) -> Tensor:
    """[clips, hops, BINS], for audio with its margins."""
    edge = MARGIN + HOP // 2 - FFT // 2
    return spectrum(audio[:, edge:-edge].unfold(1, FFT, HOP), FFT)


@torch.no_grad()
def measure(audio: Tensor, pitch: Tensor) -> Planes:
    """For audio with its margins, and pitch [clips, frames, HOPS]."""
    hertz = torch.exp2(pitch.flatten(1))
    centres = (MARGIN + HOP // 2 + HOP * torch.arange(hertz.shape[1])).expand_as(hertz)
    period = (RATE / hertz).round().long()
    early = spectrum(_cut(audio, centres - period // 2, PAIR_WINDOW), FFT)
    late = spectrum(_cut(audio, centres - period // 2 + period, PAIR_WINDOW), FFT)
    pair_power = (power_of(early) + power_of(late)) / 2
    cross, wide = early.conj() * late, mel_filters(PERIODICITY_BANDS, BINS)
    low_cross, low_power = (x[..., :VOICING_BINS].sum(-1) for x in (cross.real, pair_power))
    return Planes(
        power_of(hop_spectra(audio)) @ mel_filters(BANDS, BINS),
        _envelope(pair_power, hertz),
        torch.hypot(cross.real @ wide, cross.imag @ wide) / (pair_power @ wide + 1e-14),
        (low_cross / (low_power + 1e-14)).clamp_min(0),
    )


def patches_and_levels(planes: Planes) -> tuple[Tensor, Tensor]:
    frame_power = planes.mel.detach().unflatten(1, (-1, HOPS)).mean((2, 3))
    level = _choose_level((torch.log2(frame_power + 1e-20) / 2 + LEVELS).round())
    unit = level_amplitude(level).repeat_interleave(HOPS, 1)[..., None] ** 2
    logs = [(torch.log(plane / unit + 1e-5) + 4) / 3 for plane in (planes.mel, planes.envelope)]
    return _patches([*logs, 2 * (planes.periodicity - 0.6)]), level
