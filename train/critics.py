"""Critics (GAN discriminators) that tell decoded speech from real speech by its spectrogram.

A loss that compares with the original rewards the average of all the sounds that fit the codes,
which is smoother than any of them. Critics reward any one of them instead. They read magnitudes
only, since a vocoder does not keep the waveform; the shortest windows still resolve pitch pulses.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .analysis import mel_filters
from .layers import reduced_precision
from .loss import power_spectra

PLANES = 4
FLOOR = 1e-8
MATCHING_WEIGHT = 2.0


@dataclass(frozen=True)
class View:
    window: int
    bands: int  # mel bands; 0 keeps all bins
    strides: tuple[tuple[int, int], ...]  # of each layer, in time and frequency
    widths: tuple[int, ...] = (32, 64, 128, 128)


GPU_VIEWS = (
    View(64, 0, ((2, 1), (2, 2), (2, 1), (2, 2))),
    View(128, 0, ((2, 1), (2, 2), (2, 2), (1, 1))),
    View(256, 0, ((1, 2), (2, 2), (2, 2), (1, 1))),
    View(512, 0, ((1, 2), (2, 2), (1, 2), (2, 1))),
    View(1024, 0, ((1, 2), (1, 2), (2, 2), (1, 2))),
)
# These take a twentieth of the time. A GPU has them too, so that a CPU can carry on from it.
CPU_VIEWS = (
    View(96, 12, ((2, 1), (2, 2), (2, 1), (2, 2)), (16, 32, 32, 48)),
    View(256, 40, ((2, 1), (1, 2), (2, 2), (2, 1)), (16, 32, 32, 48)),
    View(512, 96, ((1, 2), (2, 2), (1, 2), (2, 1)), (16, 32, 32, 48)),
)


class Critic(nn.Module):
    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view
        shapes = zip((PLANES, *view.widths), view.widths, view.strides, strict=False)
        self.layers = nn.ModuleList(
            nn.Conv2d(inputs, outputs, 3, stride, 1) for inputs, outputs, stride in shapes
        )
        self.verdict = nn.Conv2d(view.widths[-1], 8, 3, 1, 1)
        for layer in self.layers:
            assert isinstance(layer.weight, Tensor)
            nn.init.kaiming_normal_(layer.weight, 0.2)

    def _picture(self, audio: Tensor) -> Tensor:
        """Log and compressed power, which stress the faint and the loud, and each bin's place."""
        power = power_spectra(audio, self.view.window, self.view.window // 4)
        bands = self.view.bands
        power = power @ mel_filters(bands, power.shape[-1]) if bands else power[..., :-1]
        log = torch.log(power + FLOOR)
        place = torch.linspace(0, 1, log.shape[-1]).expand_as(log)
        planes = [(log + 11) / 3, 2 * torch.exp(0.2 * log), 2 * place - 1, 2 * place.sqrt() - 1]
        return torch.stack(planes, -1).permute(0, 3, 1, 2)

    def forward(self, audio: Tensor) -> list[Tensor]:
        """Each layer's features, and last the verdict: near 1 for real, and 0 for decoded."""
        x, features = self._picture(audio), []
        with reduced_precision(x):
            for layer in self.layers:
                x = functional.leaky_relu(layer(x), 0.2)
                features.append(x)
            return [*features, self.verdict(x).float().mean(1)]


def _mismatch(ours: list[Tensor], theirs: list[Tensor]) -> Tensor:
    """Feature matching, relative to each layer's size."""
    errors = [
        functional.l1_loss(a, b.detach()).float() / (b.detach().abs().mean().float() + 1e-6)
        for a, b in zip(ours, theirs, strict=True)
    ]
    return torch.stack(errors).mean()


class Critics(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.critics = nn.ModuleList(map(Critic, CPU_VIEWS))
        on_gpu = torch.get_default_device().type != "cpu"
        self.large = nn.ModuleList(map(Critic, GPU_VIEWS if on_gpu else ()))

    def forward(self, decoded: Tensor, original: Tensor, weight: float) -> Tensor:
        """The critics' least-squares loss, whose gradient also teaches `decoded` to fool them."""
        shown = decoded.detach().requires_grad_()
        judging, fooling = [], []
        for critic in (*self.critics, *self.large):
            (*ours, on_ours), (*theirs, on_theirs) = critic(shown), critic(original)
            judging.append(on_ours.square().mean() + (1 - on_theirs).square().mean())
            fooling.append(
                (1 - on_ours).square().mean() + MATCHING_WEIGHT * _mismatch(ours, theirs)
            )
        (push,) = torch.autograd.grad(torch.stack(fooling).mean(), shown, retain_graph=True)
        return torch.stack(judging).mean() + weight * ((decoded - decoded.detach()) * push).sum()
