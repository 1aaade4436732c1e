"""Rounds a frame's values in turn, with error feedback (models/pulse/quantizer.c).

The decoder's inputs overlap in what they control. Rounded each by itself, they would have to
repeat one another to gain precision, which wastes bits.
"""

import torch
from torch import Tensor, nn

from .framing import VALUES

# For each value: its target, how much feedback it takes, and how much of its error it passes on.
TARGETS = 3 * VALUES
# These only set how fast the feedback and its two gates learn.
FEEDBACK_GAIN, GATE_GAIN = 6, 0.3


def _squash(target: Tensor) -> Tensor:
    return 1.99 * torch.tanh(0.7 * target)


class Rounder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.feedback = nn.Parameter(torch.zeros(VALUES, VALUES))  # [from, to]

    def forward(self, outputs: Tensor, noisy: Tensor | None = None) -> Tensor:
        """Returns -1.5, -0.5, 0.5 or 1.5 for each value, and passes gradients straight through.

        Clips that are `noisy` get uniform noise in place of rounding, which has true gradients.
        """
        target, taken, passed = outputs.split(VALUES, -1)
        taken, passed = 1 + GATE_GAIN * taken, 1 + GATE_GAIN * passed
        feedback = FEEDBACK_GAIN * self.feedback.triu(1)
        with torch.no_grad():
            errors, rounded = torch.zeros_like(target), torch.zeros_like(target)
            for i in range(VALUES):
                value = _squash(
                    target[..., i] + taken[..., i] * ((errors * passed) @ feedback[:, i])
                )
                rounded[..., i] = value.floor() + 0.5
                if noisy is not None:
                    dithered = value + torch.rand_like(value) - 0.5
                    rounded[..., i] = torch.where(noisy, dithered, rounded[..., i])
                errors[..., i] = rounded[..., i] - value
        values = _squash(target + taken * ((errors * passed) @ feedback))
        return rounded + (values - values.detach())
