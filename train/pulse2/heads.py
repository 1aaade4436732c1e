"""The heads, which predict the codes: a stage over frames, and a local one over a frame's codes.

Code 0's two fields are coded as steps from the frame before, wrapped round.
"""

import math

import torch
from torch import Tensor, nn

from ..framing import DIGITS, LEVELS, PITCH_CENTRE
from ..layers import Shape, Stage
from ..networks import previous
from .network import NOTES, VALUE_CODES, VALUES, Frames, note_pitch

LOCAL_WIDTH = 32
MAX_POSITIONS = 64
SYMBOLS = 4 * DIGITS  # of a code after the first
TABLE_GAIN = 4  # only sets how fast the biases and pairs learn


def _one_hot(x: Tensor, size: int) -> Tensor:
    return (x[..., None] == torch.arange(size)).float()


def _step(x: Tensor, size: int) -> Tensor:
    return _one_hot((x - previous(x)).flatten() % size, size)


def nearness(values: Tensor) -> Tensor:
    """A weight on each digit: one-hot for rounded values, and linear between them."""
    distance = (values.clamp(-1.5, 1.5)[..., None] + 1.5 - torch.arange(4)).abs()
    weights: Tensor = (1 - distance).clamp_min(0)
    return weights


def code_bits(digit_costs: Tensor, values: Tensor) -> Tensor:
    """[clips, frames, VALUE_CODES]. Unrounded values give a cost that has a gradient."""
    digit_bits = (digit_costs * nearness(values)).sum(-1)
    return torch.unflatten(digit_bits, -1, (VALUE_CODES, DIGITS)).sum(-1)


class Heads(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.outputs = [LOCAL_WIDTH, LEVELS, NOTES, VALUE_CODES * SYMBOLS]
        self.frames = Stage(
            VALUES + VALUE_CODES + 3, Shape(128, 2, 10, activation="relu"), sum(self.outputs), 0.2
        )
        self.local = Stage(
            LOCAL_WIDTH + VALUE_CODES,
            Shape(LOCAL_WIDTH, 1, VALUE_CODES, activation="relu"),
            LOCAL_WIDTH,
        )
        self.first_embedding = nn.Parameter(0.1 * torch.randn(LEVELS + NOTES, LOCAL_WIDTH))
        self.first_pairs = nn.Parameter(torch.zeros(LEVELS, NOTES))
        self.embedding = nn.Parameter(0.1 * torch.randn(VALUE_CODES, SYMBOLS, LOCAL_WIDTH))
        self.rows = nn.Parameter(torch.zeros(VALUE_CODES, SYMBOLS, LOCAL_WIDTH))
        self.bias = nn.Parameter(torch.zeros(VALUE_CODES, SYMBOLS))
        self.pairs = nn.Parameter(torch.zeros(VALUE_CODES, SYMBOLS, SYMBOLS))

    def digit_pairs(self) -> Tensor:
        """What each chosen symbol adds to the logits of its code's later digits."""
        digit = torch.arange(SYMBOLS) // 4
        return TABLE_GAIN * self.pairs * (digit[:, None] < digit)

    def _read(self, frames: Frames) -> list[Tensor]:
        """From the frames before each: the local stage's context, and hints for every logit."""
        pitch = 2 * (note_pitch(frames.note) - PITCH_CENTRE)
        first = torch.stack([pitch, (frames.level - 10) / 2, torch.ones_like(pitch)], -1)
        tokens = previous(torch.cat([frames.sent(), 1 - frames.present, first], -1))
        return list(self.frames(tokens).flatten(0, 1).split(self.outputs, -1))

    def _digit_logits(self, context: Tensor, hints: Tensor, values: Tensor) -> Tensor:
        picks = _one_hot(values + 1.5, 4).reshape(len(context), VALUE_CODES, SYMBOLS)
        embedded = torch.einsum("ncs,csd->ncd", picks, self.embedding)
        known = torch.cat([context[:, None], embedded[:, :-1]], 1).cumsum(1)
        places = torch.eye(VALUE_CODES).expand(len(known), -1, -1)
        hidden = self.local(torch.cat([known, places], -1))
        logits = torch.einsum("ncd,csd->ncs", hidden, self.rows) + TABLE_GAIN * self.bias
        pairs = torch.einsum("ncs,cst->nct", picks, self.digit_pairs())
        return (logits + hints.view_as(logits) + pairs).reshape(*values.shape, 4)

    def forward(self, frames: Frames) -> tuple[Tensor, Tensor]:
        """In bits, for rounded values: code 0's cost, and each digit's were it 0, 1, 2 or 3."""
        context, on_level, on_note, hints = self._read(frames)
        level, note = _step(frames.level, LEVELS), _step(frames.note, NOTES)
        on_note = on_note + level @ (TABLE_GAIN * self.first_pairs)
        chosen = torch.cat([level, note], -1)
        first = chosen * torch.cat([on_level.log_softmax(-1), on_note.log_softmax(-1)], -1)
        digits = self._digit_logits(context + chosen @ self.first_embedding, hints, frames.values)
        bit = -math.log(2)
        return first.sum(-1).view_as(frames.level) / bit, digits.log_softmax(-1) / bit
