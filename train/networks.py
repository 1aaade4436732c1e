"""What the two families' networks share (models/vocoder/)."""

import torch
from torch import Tensor, nn

from .analysis import PATCH_SIZE, PATCHES
from .framing import HOPS, PITCH_CENTRE
from .layers import Shape, Stage
from .rounding import OUTPUTS_PER_VALUE, Rounder

PATCH_OUTPUTS = 128
PROSODY = HOPS + 3
PITCH_WAVES = 8


def previous(x: Tensor) -> Tensor:
    """Each frame's predecessor, with zeros before the first."""
    return torch.cat([torch.zeros_like(x[:, :1]), x[:, :-1]], 1)


def prosody(track: Tensor, level: Tensor) -> Tensor:
    """Pitch, the level against the last frame's and the recent peak, and a start flag."""
    step = torch.diff(level, dim=1, prepend=level[:, :1])
    decay = torch.arange(level.shape[1]) / 16
    below_peak = (level + decay).cummax(1).values - decay - level
    first = 1 - previous(torch.ones_like(level))
    relative = torch.stack([step.clamp(-6, 6) / 2, below_peak.clamp_max(8) / 2 - 1, first], -1)
    return torch.cat([track - PITCH_CENTRE, relative], -1)


class Encoder(nn.Module):
    """A stage over patches, and one over frames that also takes `context` further inputs."""

    def __init__(self, context: int, layers: int, values: int, bits: int = 16) -> None:
        super().__init__()
        self.patches = Stage(
            PATCH_SIZE + PATCHES,
            Shape(160, 1, 3 * PATCHES, PATCHES, input_bits=bits),
            PATCH_OUTPUTS,
        )
        self.frame = Stage(
            6 * PATCH_OUTPUTS + context,
            Shape(256, layers, 6, input_bits=bits),
            OUTPUTS_PER_VALUE * values,
        )
        self.rounder = Rounder(values)

    def embed(self, patches: Tensor) -> Tensor:
        """Returns each frame's patch tokens, joined."""
        places = torch.eye(PATCHES).expand(*patches.shape[:2], -1, -1)
        tokens: Tensor = self.patches(torch.cat([patches, places], -1).flatten(1, 2))
        return tokens.reshape(*patches.shape[:2], -1)

    def forward(
        self,
        patches: Tensor,
        context: Tensor,
        noisy: Tensor | None = None,
        frame: nn.Module | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Returns the values after and before rounding. `frame` stands in for the frame stage."""
        joined = self.embed(patches)
        late_half = previous(joined[..., 2 * PATCH_OUTPUTS :])
        outputs = (frame or self.frame)(torch.cat([joined, late_half, context], -1))
        values: tuple[Tensor, Tensor] = self.rounder(outputs, noisy)
        return values


def split_tokens(tokens: Tensor) -> Tensor:
    return torch.unflatten(tokens, -1, (2, -1)).flatten(1, 2)


def with_pitch(hops: Tensor, pitch: Tensor) -> Tensor:
    """The last decoder stage's inputs."""
    angles = (pitch.flatten(1)[..., None] - PITCH_CENTRE) * torch.arange(PITCH_WAVES // 2).exp2()
    return torch.cat([hops, angles.sin(), angles.cos()], -1)
