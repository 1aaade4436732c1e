"""The heads: a global stage over frames and a local one over their codes (models/vocoder/heads.c).

A code is predicted field by field. A field's choices are symbols, and every symbol of every code
has one row in the embedding table and one in the table of output rows.
"""

import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from .codec import Frames, previous
from .framing import (
    CODEBOOKS,
    CONTOURS,
    CORRECTIONS,
    DIGITS,
    HOPS,
    LEVELS,
    PITCH_CENTRE,
    PITCH_MAX,
    PITCH_MIN,
    SHAPE_CODES,
    VALUES,
)
from .layers import Shape, Stage, orthogonal

FIELDS = [[CONTOURS], [LEVELS, CORRECTIONS]] + [[4] * DIGITS] * SHAPE_CODES
LOCAL_WIDTH = 32
# The global stage adds to the logits of every code but the first, so the local one can be narrow.
HINTS = [sum(fields) for fields in FIELDS[1:]]
CONTEXT = LOCAL_WIDTH + sum(HINTS)
FORECAST = VALUES + HOPS + 1
FEATURES = FORECAST + SHAPE_CODES + 2
CONTOUR_FEATURES = 48
MAX_POSITIONS = 64


def _features(frames: Frames) -> Tensor:
    """The global stage's tokens: each frame's predecessor, and a flag that there is one."""
    level = frames.level[..., None]
    parts = [frames.values, 2 * (frames.pitch - PITCH_CENTRE), (level - 10) / 2]
    return previous(
        torch.cat([*parts, frames.absent, frames.lost[..., None], torch.ones_like(level)], -1)
    )


def _symbols(code: Tensor, fields: list[int]) -> Tensor:
    """[..., fields]: the symbols of one code, counted from that code's first."""
    offsets = itertools.accumulate(fields, initial=0)
    chosen = [code // math.prod(fields[:i]) % size + next(offsets) for i, size in enumerate(fields)]
    return torch.stack(chosen, -1)


class CodeHead(nn.Module):
    """Tables for a code with several fields; `pairs` lets a field depend on those before it."""

    def __init__(self, fields: list[int]) -> None:
        super().__init__()
        symbols = sum(fields)
        self.fields = fields
        self.embedding = nn.Parameter(0.1 * torch.randn(symbols, LOCAL_WIDTH))
        self.rows = nn.Parameter(torch.zeros(symbols, LOCAL_WIDTH))
        self.bias = nn.Parameter(torch.zeros(symbols))
        self.pairs = nn.Parameter(torch.zeros(symbols, symbols))

    def tables(self) -> dict[str, Tensor]:
        field = torch.arange(len(self.fields)).repeat_interleave(torch.tensor(self.fields))
        pairs = 4 * self.pairs * (field[:, None] < field)
        return {
            "embedding": self.embedding,
            "rows": self.rows,
            "bias": 4 * self.bias,
            "pairs": pairs,
        }


class ContourHead(nn.Module):
    """Tables that are functions of each contour, so that similar contours share what is learned."""

    contours: Tensor

    def __init__(self, contours: Tensor) -> None:
        super().__init__()
        centre = contours.mean(-1, keepdim=True)
        angles = torch.cat([contours[:, :1], centre], -1)[..., None] * torch.tensor(
            [2.0, 4, 8, 16, 32]
        )
        waves = [angles.sin().flatten(1), angles.cos().flatten(1)]
        self.register_buffer(
            "contours", torch.cat([2 * contours, (8 * (contours - centre)).tanh(), *waves], -1)
        )
        self.describe = nn.Sequential(
            orthogonal(self.contours.shape[1], 128), nn.GELU(), orthogonal(128, CONTOUR_FEATURES)
        )
        self.embedding = orthogonal(CONTOUR_FEATURES, LOCAL_WIDTH, 0.5)
        self.rows = orthogonal(CONTOUR_FEATURES, LOCAL_WIDTH, 0.05)
        self.bias = nn.Parameter(torch.zeros(CONTOURS))

    def tables(self) -> dict[str, Tensor]:
        described = self.describe(self.contours)
        return {
            "embedding": self.embedding(described),
            "rows": self.rows(described),
            "bias": 4 * self.bias,
        }


class Heads(nn.Module):
    def __init__(self, contours: Tensor) -> None:
        super().__init__()
        self.frames = Stage(FEATURES, Shape(128, 2, 10, activation="relu"), CONTEXT + FORECAST, 0.2)
        self.local = Stage(
            LOCAL_WIDTH + CODEBOOKS,
            Shape(LOCAL_WIDTH, 1, CODEBOOKS, activation="relu"),
            LOCAL_WIDTH,
        )
        self.codes = nn.ModuleList([ContourHead(contours), *map(CodeHead, FIELDS[1:])])

    def code_tables(self) -> list[dict[str, Tensor]]:
        return [head.tables() for head in self.codes if isinstance(head, CodeHead | ContourHead)]

    def read(self, frames: Frames) -> tuple[Tensor, Frames]:
        """From the frames before each frame: the local stage's context, and a forecast."""
        context, values, pitch, level = self.frames(_features(frames)).split(
            [CONTEXT, VALUES, HOPS, 1], -1
        )
        pitch = (previous(frames.pitch)[..., -1:] + pitch / 8).clamp(PITCH_MIN, PITCH_MAX)
        level = previous(frames.level) + level[..., 0]
        values = values * (1 - frames.absent).repeat_interleave(DIGITS, -1)
        return context, Frames(pitch, level, values, frames.absent, torch.ones_like(level))

    def bits(self, context: Tensor, codes: Tensor) -> Tensor:
        """What each code costs, [frames, CODEBOOKS], for context [frames, CONTEXT]."""
        context, *hints = context.split([LOCAL_WIDTH, *HINTS], -1)
        tables = self.code_tables()
        symbols = [
            _symbols(code, fields) for code, fields in zip(codes.unbind(-1), FIELDS, strict=True)
        ]
        chosen = [
            torch.zeros(len(s), len(t["bias"])).scatter_(1, s, 1)
            for s, t in zip(symbols, tables, strict=True)
        ]
        embedded = [c @ t["embedding"] for c, t in zip(chosen[:-1], tables, strict=False)]
        known = torch.stack([context, *embedded], 1).cumsum(1)
        hidden = self.local(torch.cat([known, torch.eye(CODEBOOKS).expand(len(known), -1, -1)], -1))
        costs = []
        for state, hint, table, picks, fields in zip(
            hidden.unbind(1), [0, *hints], tables, chosen, FIELDS, strict=True
        ):
            logits = functional.linear(state, table["rows"], table["bias"]) + hint
            if "pairs" in table:
                logits = logits + picks @ table["pairs"]
            log_chances = torch.cat([part.log_softmax(-1) for part in logits.split(fields, -1)], -1)
            costs.append(-(log_chances * picks).sum(-1) / math.log(2))
        return torch.stack(costs, -1)

    @torch.no_grad()
    def conceal(self, frames: Frames, lost: Tensor) -> Frames:
        """Replaces lost frames by forecasts. The second of a run builds on the first's."""
        patched = frames
        for _ in range(2):
            _, forecast = self.read(patched)
            patched = Frames(
                torch.where(lost[..., None], forecast.pitch, frames.pitch),
                torch.where(lost, forecast.level.clamp(0, LEVELS - 1), frames.level),
                torch.where(lost[..., None], forecast.values, frames.values),
                frames.absent,
                lost.float(),
            )
        return patched
