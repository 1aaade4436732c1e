"""Planes, the voice's training target: the decoder's pulse and noise spectra for each hop.

Codes are a poor target, since two readings of a sentence share few. So are the decoder's raw gains,
which are arbitrary between harmonics. Planes sample the pulse gains only at the harmonics.
"""

import functools
import math

import torch
from torch import Tensor

from ..framing import HOPS, LEVELS, RATE
from ..pulse1 import Decoder, Frames
from ..synthesis import (
    ENVELOPE_LIMIT,
    ENVELOPE_POINTS,
    GAINS,
    NOISE_POINTS,
    PHASE_POINTS,
    PULSE_POINTS,
    log_gains,
)

POINTS = 48
FLOOR = 2e-8  # in power
SHARPENING, BRIGHTENING = 0.3, 0.45
_WARP = 900
_TOP = math.log1p(RATE / 2 / _WARP)


@functools.cache
def point_hertz() -> Tensor:
    return _WARP * torch.expm1((torch.arange(POINTS) + 0.7) / POINTS * _TOP)


def _at(gains: Tensor, hertz: Tensor) -> Tensor:
    last = gains.shape[-1] - 1
    place = (torch.log1p(hertz / _WARP) / _TOP * last).clamp_max(last - 1e-3)
    below = place.long()
    return torch.lerp(gains.gather(-1, below), gains.gather(-1, below + 1), place - below)


def _envelope_gain(envelope: Tensor) -> Tensor:
    """About what the natural decoder's shaping in time adds to the noise's log amplitude."""
    slow, periodic = envelope.clamp(-ENVELOPE_LIMIT, ENVELOPE_LIMIT).split([ENVELOPE_POINTS, 2], -1)
    window = torch.hann_window(ENVELOPE_POINTS, periodic=False).square()
    power = (torch.exp(2 * slow) * window / window.sum()).sum(-1, keepdim=True)
    return (power.log() + torch.log1p(1.5 * periodic.square().sum(-1, keepdim=True))) / 2


def decode_planes(decoder: Decoder, frames: Frames) -> Tensor:
    """[clips, hops, 2, POINTS]: the natural logarithms of amplitudes."""
    controls = decoder(frames)
    pulse, noise = log_gains(controls[..., :GAINS]).split([PULSE_POINTS, NOISE_POINTS], -1)
    if controls.shape[-1] > GAINS:
        noise = noise + _envelope_gain(controls[..., GAINS + PHASE_POINTS :])
    fundamental = frames.pitch.flatten(1).exp2()[..., None]
    harmonic = (point_hertz() / fundamental).clamp_min(1)
    below = harmonic.floor()
    pulse = torch.lerp(
        _at(pulse, below * fundamental), _at(pulse, (below + 1) * fundamental), harmonic - below
    )
    planes = torch.stack([pulse, _at(noise, point_hertz().expand_as(pulse))], -2)
    level = (frames.level - LEVELS).repeat_interleave(HOPS, 1)
    return planes + math.log(2) * level[..., None, None]


@functools.cache
def _peaks() -> Tensor:
    """[POINTS, POINTS]: subtracts a Hann-weighted average over frequency."""
    away = (torch.arange(POINTS)[:, None] - torch.arange(POINTS)).abs().clamp_max(5)
    near = torch.cos(away * math.pi / 10).square()
    return torch.eye(POINTS) - near / near.sum(0)


def polished(planes: Tensor, amount: float = 1) -> Tensor:
    """Sharpens the formants, which coding and regression both flatten, and boosts the treble."""
    tilt = BRIGHTENING * ((point_hertz() - 300) / 2200).clamp(0, 1)
    return planes + amount * (SHARPENING * planes.clamp_min(-12) @ _peaks() + tilt)


def audible(planes: Tensor) -> Tensor:
    """[..., 3, POINTS]: log amplitudes of the sum, and of the pulses and noise after masking."""
    pulse, noise = torch.exp(2 * planes.clamp_max(2)).unbind(-2)
    parts = [pulse + noise, pulse + 0.1 * noise, noise + 0.01 * pulse]
    return torch.log(torch.stack(parts, -2) + FLOOR) / 2


def hop_levels(planes: Tensor) -> Tensor:
    """In the codec's steps of 6 dB."""
    return torch.log2(torch.exp(2 * planes).sum(-2).mean(-1) + FLOOR / 4) / 2 + LEVELS


def distance(ours: Tensor, theirs: Tensor) -> Tensor:
    """[clips, hops], for results of `audible`. Errors in loud parts count for more."""
    ours, theirs = (torch.exp(0.3 * (x + 4)) / 0.3 + 0.3 * x for x in (ours, theirs))
    whole, pulse, noise = (ours - theirs).abs().mean(-1).unbind(-1)
    return 0.5 * whole + 0.25 * (pulse + noise)
