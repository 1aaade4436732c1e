"""The pulse-and-noise synthesiser (dsp/vocoder/synthesis.c), made differentiable."""

import functools
import math

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx
from torch.nn import functional

from .analysis import level_amplitude, rfft_gradient
from .framing import BINS, FFT, HOP, HOPS, RATE

PULSE_POINTS, NOISE_POINTS = 64, 40
GAINS = PULSE_POINTS + NOISE_POINTS
# The natural decoder also turns the pulses' phase, and shapes the noise in time.
PHASE_POINTS, ENVELOPE_POINTS = 16, 6
NATURAL_CONTROLS = GAINS + PHASE_POINTS + ENVELOPE_POINTS + 2
PHASE_LIMIT, ENVELOPE_LIMIT = 8, 2


def _triangles(place: Tensor, points: int) -> Tensor:
    """[points, places]: each point's weight in a linear interpolation."""
    return (1 - (place - torch.arange(points)[:, None]).abs()).clamp_min(0)


@functools.cache
def _interpolation(points: int) -> Tensor:
    """[points, BINS], for points that are evenly spaced in ln(1 + f / 900)."""
    warped = torch.log1p(torch.linspace(0, RATE / 2, BINS) / 900)
    return _triangles(warped / warped[-1] * (points - 1), points)


@functools.cache
def _minimum_phase() -> Tensor:
    """[PULSE_POINTS, BINS]: the phase that each log gain contributes."""
    cepstrum = torch.fft.irfft(_interpolation(PULSE_POINTS))
    phase: Tensor = torch.fft.rfft(2 * cepstrum[:, : FFT // 2], FFT).imag
    return phase.contiguous()


def _pulses(pitch: Tensor) -> tuple[Tensor, Tensor]:
    """Harmonics up to 7900 Hz at the density of unit white noise, and the fundamental's phase.

    Both start one hop before the first.
    """
    knots = torch.cat([pitch[:, :1], pitch, pitch[:, -1:]], 1).double()
    ramp = torch.arange(HOP, dtype=torch.float64) / HOP
    hertz = torch.exp2(torch.lerp(knots[:, :-1, None], knots[:, 1:, None], ramp)).flatten(1)
    turns = torch.cumsum(hertz / RATE, 1)
    phase, hertz = (2 * math.pi * (turns - turns.round())).float(), hertz.float()
    phase = torch.where(phase.abs() < 1e-5, 1e-5, phase)
    count = (7900 / hertz).floor()
    whole = torch.sin((count - 0.5) * phase) / (2 * torch.sin(phase / 2)) - 0.5
    fading = (7900 / hertz - count) * torch.cos(count * phase)
    return (whole + fading) * torch.sqrt(hertz / 4000), phase


def _by_hop(source: Tensor) -> Tensor:
    return source.unfold(1, 2 * HOP, HOP)


class _Transform(torch.autograd.Function):
    """The real FFT of hops. Autograd would take its gradient by a complex one."""

    @staticmethod
    def forward(ctx: FunctionCtx, hops: Tensor) -> Tensor:
        bins: Tensor = torch.fft.rfft(hops, FFT)
        return bins

    @staticmethod
    def backward(ctx: FunctionCtx, gradient: Tensor) -> Tensor:
        return rfft_gradient(gradient.clone())[..., : 2 * HOP]


def _spectra(hops: Tensor) -> Tensor:
    bins: Tensor = _Transform.apply(hops * torch.hann_window(2 * HOP))
    return bins


def _noise_envelope(controls: Tensor, phase: Tensor) -> Tensor:
    """Shapes the noise within each hop's window, and within each pitch period."""
    slow, cosine, sine = controls.split([ENVELOPE_POINTS, 1, 1], -1)
    place = torch.arange(2 * HOP) / (2 * HOP) * (ENVELOPE_POINTS - 1)
    return torch.exp(
        slow @ _triangles(place, ENVELOPE_POINTS) + cosine * phase.cos() + sine * phase.sin()
    )


def log_gains(controls: Tensor) -> Tensor:
    return (2 * controls - 3).clamp(-14, 4)


def hop_amplitudes(level: Tensor) -> Tensor:
    """[clips, hops, 1]. Level 0 is silence."""
    return (level_amplitude(level) * (level > 0)).repeat_interleave(HOPS, 1)[..., None]


def _overlap_add(frames: Tensor) -> Tensor:
    parts = enumerate(frames.split(HOP, -1))
    shifted = [functional.pad(part, (0, HOP - part.shape[-1], i, 3 - i)) for i, part in parts]
    return sum(shifted[1:], shifted[0]).flatten(1)


def synthesise(outputs: Tensor, pitch: Tensor, level: Tensor, noise: Tensor) -> Tensor:
    """Audio from outputs [clips, hops, GAINS or NATURAL_CONTROLS], pitch and levels.

    `noise` has a hop more samples than the result.
    """
    pulse_gain, noise_gain = log_gains(outputs[..., :GAINS]).split([PULSE_POINTS, NOISE_POINTS], -1)
    train, phase = _pulses(pitch.flatten(1))
    pulses, hiss = _spectra(_by_hop(train)), _by_hop(noise)
    # Real arithmetic, because its gradients are several times cheaper than complex ones.
    angle = pulse_gain @ _minimum_phase() + torch.atan2(
        pulses.imag.contiguous(), pulses.real.contiguous()
    )
    if outputs.shape[-1] == NATURAL_CONTROLS:
        turn, envelope = outputs[..., GAINS:].split([PHASE_POINTS, ENVELOPE_POINTS + 2], -1)
        angle = angle + 2 * turn.clamp(-PHASE_LIMIT, PHASE_LIMIT) @ _interpolation(PHASE_POINTS)
        envelope = envelope.clamp(-ENVELOPE_LIMIT, ENVELOPE_LIMIT)
        hiss = hiss * _noise_envelope(envelope, _by_hop(phase))
    hiss = _spectra(hiss)
    voiced = (
        torch.exp(pulse_gain @ _interpolation(PULSE_POINTS))
        * (pulses.real**2 + pulses.imag**2).sqrt()
    )
    unvoiced = torch.exp(noise_gain @ _interpolation(NOISE_POINTS))
    real = voiced * torch.cos(angle) + unvoiced * hiss.real.contiguous()
    imaginary = voiced * torch.sin(angle) + unvoiced * hiss.imag.contiguous()
    audio = _overlap_add(torch.fft.irfft(torch.complex(real, imaginary)) * hop_amplitudes(level))
    return audio[:, HOP // 2 : HOP // 2 + outputs.shape[1] * HOP]
