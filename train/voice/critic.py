"""Critics of planes. Regression alone gives the average of all readings, which is muffled."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..layers import reduced_precision
from .planes import POINTS


def _leaky(layers: list[nn.Module]) -> nn.Sequential:
    for layer in layers:
        assert isinstance(layer.weight, Tensor)
        nn.init.kaiming_normal_(layer.weight, 0.2)
    return nn.Sequential(*(m for layer in layers for m in (nn.LeakyReLU(0.2), layer)))[1:]


class Critics(nn.Module):
    """One sees patches of time and frequency, and one whole spectra over a syllable."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = _leaky(
            [
                nn.Conv2d(4, 32, 3, 1, 1),
                nn.Conv2d(32, 64, 3, 2, 1),
                nn.Conv2d(64, 64, 3, 2, 1),
                nn.Conv2d(64, 8, 3, 1, 1),
            ]
        )
        self.spectra = _leaky(
            [
                nn.Conv2d(3 * POINTS, 192, (3, 1), 1, (1, 0)),
                nn.Conv2d(192, 192, (5, 1), (2, 1), (2, 0)),
                nn.Conv2d(192, 192, (5, 1), (2, 1), (2, 0)),
                nn.Conv2d(192, 8, (3, 1), 1, (1, 0)),
            ]
        )

    def _miss(self, heard: Tensor, verdict: float) -> Tensor:
        x = (heard + 5.5) / 2
        place = torch.linspace(-1, 1, POINTS).expand_as(x[:, :, :1])
        with reduced_precision(x):
            marks = [
                self.patches(torch.cat([x, place], 2).transpose(1, 2)),
                self.spectra(x.flatten(2).transpose(1, 2)[..., None]),
            ]
        return torch.stack([(m.float().mean(1) - verdict).square().mean() for m in marks]).mean()

    def forward(self, ours: Tensor, theirs: Tensor, weight: float) -> Tensor:
        """The critics' loss, whose gradient also teaches `ours` to fool them.

        That gradient is scaled to `weight` times that of a mean absolute error.
        """
        shown = ours.detach().requires_grad_()
        (push,) = torch.autograd.grad(self._miss(shown, 1), shown)
        push = functional.normalize(push.flatten(), dim=0).view_as(push) / push.numel() ** 0.5
        judging = self._miss(ours.detach(), 0) + self._miss(theirs, 1)
        total: Tensor = judging + weight * ((ours - ours.detach()) * push).sum()
        return total
