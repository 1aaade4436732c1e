"""Rounds a frame's values in turn, with error feedback (models/vocoder/frame.c).

The decoder's inputs overlap in what they control. Rounded each by itself, they would have to
repeat one another to gain precision, which wastes bits.
"""

import torch
from torch import Tensor, nn

# A value's target, how much feedback it takes, and how much of its error it passes on.
OUTPUTS_PER_VALUE = 3
# These only set how fast the feedback and its two gates learn.
FEEDBACK_GAIN, GATE_GAIN = 6, 0.3


def _squash(target: Tensor) -> Tensor:
    return 1.99 * torch.tanh(0.7 * target)


@torch.no_grad()
def _round_in_turn(parts: list[Tensor], feedback: Tensor, noisy: Tensor | None) -> list[Tensor]:
    """Returns the values before and after rounding."""
    target, taken, passed = (part.movedim(-1, 0).contiguous() for part in parts)
    values, rounded, owed = (torch.zeros_like(target) for _ in range(3))
    for i in range(len(target)):
        values[i] = _squash(torch.addcmul(target[i], taken[i], owed[i]))
        rounded[i] = values[i].floor() + 0.5
        if noisy is not None:
            dithered = values[i] + torch.rand_like(values[i]) - 0.5
            rounded[i] = torch.where(noisy, dithered, rounded[i])
        owed[i + 1 :].addcmul_(
            feedback[i, i + 1 :, None, None], (rounded[i] - values[i]) * passed[i]
        )
    return [x.movedim(0, -1).contiguous() for x in (values, rounded)]


class Rounder(nn.Module):
    def __init__(self, values: int) -> None:
        super().__init__()
        self.feedback = nn.Parameter(torch.zeros(values, values))  # [from, to]

    def forward(self, outputs: Tensor, noisy: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """For [clips, frames, outputs]: each value as -1.5, -0.5, 0.5 or 1.5, and before rounding.

        Gradients pass straight through. Clips that are `noisy`, [clips, 1], get uniform noise in
        place of rounding, which has true gradients.
        """
        target, taken, passed = outputs.chunk(OUTPUTS_PER_VALUE, -1)
        taken, passed = 1 + GATE_GAIN * taken, 1 + GATE_GAIN * passed
        feedback = FEEDBACK_GAIN * self.feedback.triu(1)
        exact, rounded = _round_in_turn([target, taken, passed], feedback, noisy)
        values = _squash(target + taken * (((rounded - exact) * passed) @ feedback))
        gradient = values - values.detach()
        return rounded + gradient, exact + gradient
