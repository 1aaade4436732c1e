"""The voice's networks, from tokens to the codec's values (models/voice/).

Every stage is causal with a short window, so a sentence may be of any length. The text is read
backwards and then forwards, which lets each token see both ways.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..framing import HOPS, LEVELS, PITCH_CENTRE
from ..layers import Shape, Stage
from ..networks import PROSODY, prosody
from ..pulse1 import SHAPE_CODES, VALUES, Frames, fill_pauses
from ..rounding import OUTPUTS_PER_VALUE, Rounder
from .phonemes import TOKEN_FEATURES, features

STATE, HOP_TOKEN = 128, 64
PROGRESS_POINTS = 6
TYPICAL_LOG_LENGTH, TYPICAL_LEVEL = 2.0, 10


@dataclass
class Timing:
    log_lengths: Tensor  # [clips, tokens], in hops at the usual speed
    owner: Tensor  # [clips, hops]: the token that each hop is in
    progress: Tensor  # through that token, from 0 to 1
    speed: Tensor  # [clips, 1]


def _pick(rows: Tensor, index: Tensor) -> Tensor:
    return rows.gather(1, index[..., None].expand(-1, -1, rows.shape[-1]))


def frame_levels(hop_levels: Tensor) -> Tensor:
    power = torch.exp2(2 * hop_levels.clamp(0, LEVELS)).unflatten(1, (-1, HOPS)).mean(-1)
    return (torch.log2(power) / 2).round().clamp(1, LEVELS - 1)


class Voice(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backwards = Stage(TOKEN_FEATURES, Shape(256, 2, 16), 256)
        self.forwards = Stage(256, Shape(256, 2, 16), STATE + 1)
        self.hops = Stage(STATE + PROGRESS_POINTS + 4, Shape(192, 2, 24), HOP_TOKEN + 2, 0.3)
        self.frames = Stage(
            HOPS * HOP_TOKEN + PROSODY, Shape(256, 2, 6), OUTPUTS_PER_VALUE * VALUES
        )
        self.rounder = Rounder(VALUES)

    def read(self, tokens: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """Each token's state, and the logarithm of its length in hops."""
        mirror = (present.sum(1, keepdim=True) - 1 - torch.arange(tokens.shape[1])).clamp_min(0)
        ahead = _pick(self.backwards(_pick(features(tokens, present), mirror)), mirror)
        outputs = self.forwards(ahead)
        return outputs[..., :STATE], outputs[..., STATE] / 2 + TYPICAL_LOG_LENGTH

    def spread(self, states: Tensor, timing: Timing) -> tuple[Tensor, ...]:
        """Each hop's token, pitch and level."""
        lengths = functional.pad(timing.log_lengths - TYPICAL_LOG_LENGTH, (1, 1)).unfold(1, 3, 1)
        place = timing.progress.clamp(0, 1)[..., None] * (PROGRESS_POINTS - 1)
        x = [
            _pick(torch.cat([states, 2 * lengths], -1), timing.owner),
            3 * (1 - (place - torch.arange(PROGRESS_POINTS)).abs()).clamp_min(0),
            2 * timing.speed.log2().clamp(-1, 1)[..., None].expand_as(place),
        ]
        outputs = self.hops(torch.cat(x, -1))
        pitch, level = outputs[..., HOP_TOKEN:].unbind(-1)
        return outputs[..., :HOP_TOKEN], pitch / 4 + PITCH_CENTRE, 2 * level + TYPICAL_LEVEL

    def code(self, hops: Tensor, pitch: Tensor, level: Tensor, noisy: Tensor | None) -> Frames:
        """Rounds values as the encoder does. `pitch` is by hop, and `level` by frame."""
        pitch = pitch.unflatten(1, (-1, HOPS))
        context = prosody(pitch, level)
        outputs = self.frames(torch.cat([hops.reshape(*level.shape, -1), context], -1))
        values = fill_pauses(self.rounder(outputs, noisy)[0], context)
        absent = torch.zeros(*level.shape, SHAPE_CODES)
        return Frames(pitch, level, values, absent, torch.zeros_like(level))
