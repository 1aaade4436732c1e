"""How far decoded audio is from its original, by compressed power spectra at three resolutions."""

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx

from .analysis import mel_filters, power_of, spectrum
from .framing import HOP

# Window, hop, mel bands (0 keeps all bins) and weight.
RESOLUTIONS = ((512, 160, 64, 1.0), (256, 128, 24, 0.6), (1024, 512, 0, 0.35))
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
        scaled = bins * gradient
        scaled[..., 0] *= 2
        scaled[..., -1] *= 2
        result: Tensor = torch.fft.irfft(scaled) * (torch.hann_window(size) * (size / 0.375) ** 0.5)
        return result


def _log_power(audio: Tensor, window: int, hop: int, bands: int) -> Tensor:
    power: Tensor = _Power.apply(audio.unfold(1, window, hop))
    if bands:
        power = power @ mel_filters(bands, window // 2 + 1)
    return torch.log(192 * (power + FLOOR))


def spectral_loss(decoded: Tensor, original: Tensor) -> Tensor:
    # A random offset keeps the decoder from fitting one alignment of the loss's windows.
    start = HOP // 2 + int(torch.randint(HOP, ()))
    kept = slice(start, start + original.shape[1] - 2 * HOP)
    scale = 0.06 / (original.std(1, keepdim=True) + 0.01)
    decoded, original = decoded[:, kept] * scale, original[:, kept] * scale
    total = torch.zeros(())
    for window, hop, bands, weight in RESOLUTIONS:
        ours, theirs = (_log_power(audio, window, hop, bands) for audio in (decoded, original))
        error = torch.exp(0.2 * ours) - torch.exp(0.2 * theirs)
        distance = (
            4 * error.abs().mean()
            + 20 * error.square().mean()
            + 0.12 * (ours - theirs).abs().mean()
        )
        total = total + weight * distance
    return total
