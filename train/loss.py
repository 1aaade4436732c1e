"""How far decoded audio is from its original, in its spectra and to a model of hearing."""

import functools

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx

from . import hearing
from .analysis import mel_filters, power_of, rfft_gradient, spectrum
from .framing import FFT, HOP

# Window, hop, mel bands (0 keeps all bins) and weight.
RESOLUTIONS = ((FFT, HOP, 64, 0.6), (256, 128, 24, 0.36), (1024, 512, 0, 0.21))
DISTURBANCE_WEIGHT, LOUDNESS_WEIGHT = 1.0, 32.0
FLOOR = 1e-7


class _Power(torch.autograd.Function):
    """A power spectrum whose gradient takes one real transform, half of what autograd spends."""

    @staticmethod
    def forward(ctx: FunctionCtx, frames: Tensor) -> Tensor:
        bins = spectrum(frames, frames.shape[-1])
        ctx.save_for_backward(bins)
        return power_of(bins)

    @staticmethod
    def backward(ctx: FunctionCtx, gradient: Tensor) -> Tensor:
        (bins,) = ctx.saved_tensors  # type: ignore[attr-defined]
        size = 2 * (bins.shape[-1] - 1)
        window = torch.hann_window(size, device=bins.device)
        scale: float = 2 / (0.375 * size) ** 0.5
        return rfft_gradient(bins * gradient) * (window * scale)


def power_spectra(audio: Tensor, window: int, hop: int) -> Tensor:
    """[clips, hops, bins]."""
    powers: Tensor = _Power.apply(audio.unfold(1, window, hop))
    return powers


def _spectral_distance(ours: Tensor, theirs: Tensor, bands: int, scale: Tensor) -> Tensor:
    if bands:
        ours, theirs = (power @ mel_filters(bands, power.shape[-1]) for power in (ours, theirs))
    ours, theirs = (torch.log(192 * (power * scale + FLOOR)) for power in (ours, theirs))
    error = torch.exp(0.2 * ours) - torch.exp(0.2 * theirs)
    return 4 * error.abs().mean() + 20 * error.square().mean() + 0.12 * (ours - theirs).abs().mean()


def loudness_loss(decoded: Tensor, original: Tensor) -> Tensor:
    """Spectral losses alone would rather fade a tone than play it a little off its pitch."""
    ours, theirs = (torch.log(x.square().mean(1) + 1e-5) for x in (decoded, original))
    return LOUDNESS_WEIGHT * torch.nn.functional.smooth_l1_loss(ours, theirs, beta=2.0)


def audio_loss(decoded: Tensor, original: Tensor, envelopes: float) -> Tensor:
    # A random offset keeps the decoder from fitting one alignment of the loss's windows.
    kept = HOP // 2 + torch.randint(HOP, (1,)) + torch.arange(original.shape[1] - 2 * HOP)
    pair = decoded.index_select(1, kept), original.index_select(1, kept)

    @functools.cache
    def powers(window: int, hop: int) -> tuple[Tensor, Tensor]:
        ours, theirs = (power_spectra(x, window, hop) for x in pair)
        return ours, theirs

    scale = (0.06 / (original.std(1) + 0.01))[:, None, None] ** 2
    total = DISTURBANCE_WEIGHT * hearing.disturbance(*powers(FFT, HOP))
    total += loudness_loss(*pair)
    total += envelopes * hearing.envelope_mismatch(*powers(*hearing.ENVELOPE_GRID))
    for window, hop, bands, weight in RESOLUTIONS:
        total += weight * _spectral_distance(*powers(window, hop), bands, scale)
    return total
