"""Critics (GAN discriminators) that tell decoded speech from real speech by its spectrogram.

A loss that compares with the original rewards the average of all the sounds that fit the codes,
which is smoother than any of them. Critics reward any one of them instead. They read magnitudes
only, since a vocoder does not keep the waveform; the shortest windows still resolve pitch pulses.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .layers import reduced_precision
from .loss import power_spectra

# Each critic's window, and its layers' strides in time and frequency.
VIEWS = (
    (64, ((2, 1), (2, 2), (2, 1), (2, 2))),
    (128, ((2, 1), (2, 2), (2, 2), (1, 1))),
    (256, ((1, 2), (2, 2), (2, 2), (1, 1))),
    (512, ((1, 2), (2, 2), (1, 2), (2, 1))),
    (1024, ((1, 2), (1, 2), (2, 2), (1, 2))),
)
PLANES = 4
WIDTHS = 32, 64, 128, 128
FLOOR = 1e-8
MATCHING_WEIGHT = 2.0


class Critic(nn.Module):
    def __init__(self, window: int, strides: tuple[tuple[int, int], ...]) -> None:
        super().__init__()
        self.window = window
        self.layers = nn.ModuleList(
            nn.Conv2d(inputs, outputs, 3, stride, 1)
            for inputs, outputs, stride in zip((PLANES, *WIDTHS), WIDTHS, strides, strict=False)
        )
        self.verdict = nn.Conv2d(WIDTHS[-1], 8, 3, 1, 1)
        for layer in self.layers:
            assert isinstance(layer.weight, Tensor)
            nn.init.kaiming_normal_(layer.weight, 0.2)

    def _picture(self, audio: Tensor) -> Tensor:
        """Log and compressed power, which stress the faint and the loud, and each bin's place."""
        power = power_spectra(audio, self.window, self.window // 4)[..., :-1]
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
        self.critics = nn.ModuleList(Critic(*view) for view in VIEWS)

    def forward(self, decoded: Tensor, original: Tensor, weight: float) -> Tensor:
        """The critics' least-squares loss, whose gradient also teaches `decoded` to fool them."""
        shown = decoded.detach().requires_grad_()
        judging, fooling = [], []
        for critic in self.critics:
            (*ours, on_ours), (*theirs, on_theirs) = critic(shown), critic(original)
            judging.append(on_ours.square().mean() + (1 - on_theirs).square().mean())
            fooling.append(
                (1 - on_ours).square().mean() + MATCHING_WEIGHT * _mismatch(ours, theirs)
            )
        (push,) = torch.autograd.grad(torch.stack(fooling).mean(), shown, retain_graph=True)
        return torch.stack(judging).mean() + weight * ((decoded - decoded.detach()) * push).sum()
