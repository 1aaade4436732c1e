"""The patch encoder and the four-stage decoder."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from . import pitch
from .analysis import PATCH_SIZE, PATCHES, analyse
from .corpus import Batch
from .framing import (
    CONTOURS,
    CORRECTIONS,
    DIGITS,
    HOP,
    HOPS,
    LEVELS,
    PITCH_CENTRE,
    SHAPE_CODES,
    VALUES,
)
from .layers import Shape, Stage
from .rounding import OUTPUTS_PER_VALUE, Rounder
from .synthesis import GAINS, NOISE_HOPS, synthesise

PATCH_OUTPUTS = 128
PROSODY = HOPS + 3
PITCH_WAVES = 8
# A frame this many levels below the recent peak fills its later codes with a constant, which the
# heads make almost free (models/pulse1/pulse1.c).
PAUSE_DEPTH, PAUSE_VALUES = 6, 4 * DIGITS


@dataclass
class Frames:
    """What codes mean. Every tensor starts [clips, frames]."""

    pitch: Tensor  # [..., HOPS], log2 Hz
    level: Tensor
    values: Tensor  # [..., VALUES]; zeros where codes are absent
    absent: Tensor  # [..., SHAPE_CODES]
    lost: Tensor  # 1 where the heads made the frame up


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
    def __init__(self) -> None:
        super().__init__()
        self.patches = Stage(
            PATCH_SIZE + PATCHES, Shape(160, 1, 3 * PATCHES, PATCHES), PATCH_OUTPUTS
        )
        self.frame = Stage(
            6 * PATCH_OUTPUTS + PROSODY, Shape(256, 2, 6), OUTPUTS_PER_VALUE * VALUES
        )
        self.rounder = Rounder(VALUES)

    def embed(self, patches: Tensor) -> Tensor:
        """Returns each frame's patch tokens, joined."""
        places = torch.eye(PATCHES).expand(*patches.shape[:2], -1, -1)
        tokens: Tensor = self.patches(torch.cat([patches, places], -1).flatten(1, 2))
        return tokens.reshape(*patches.shape[:2], -1)

    def forward(
        self, patches: Tensor, context: Tensor, noisy: Tensor | None, frame: nn.Module | None = None
    ) -> Tensor:
        """Returns the rounded values. `frame` stands in for the frame stage."""
        joined = self.embed(patches)
        late_half = joined[..., 2 * PATCH_OUTPUTS :]
        outputs = (frame or self.frame)(torch.cat([joined, previous(late_half), context], -1))
        pause = context[..., HOPS + 1, None] >= PAUSE_DEPTH / 2 - 1
        unused = pause & (torch.arange(VALUES) >= PAUSE_VALUES)
        return torch.where(unused, -0.5, self.rounder(outputs, noisy)[0])


@dataclass(frozen=True)
class DecoderPlan:
    shapes: tuple[Shape, ...]
    tokens: tuple[int, ...]  # the size of a token between each two stages
    controls: int


REFERENCE_PLAN = DecoderPlan(
    (Shape(256, 2, 8), Shape(160, 1, 8), Shape(128, 1, 12), Shape(128, 1, 12)),
    (192, 160, 128),
    GAINS,
)


def describe_frames(frames: Frames) -> Tensor:
    """The first decoder stage's inputs."""
    flags = [frames.absent, frames.lost[..., None], prosody(frames.pitch, frames.level)]
    return torch.cat([frames.values, 0.5 * previous(frames.values), *flags], -1)


def split_tokens(tokens: Tensor) -> Tensor:
    return torch.unflatten(tokens, -1, (2, -1)).flatten(1, 2)


def with_pitch(hops: Tensor, frames: Frames) -> Tensor:
    """The last decoder stage's inputs."""
    speeds = torch.arange(PITCH_WAVES // 2).exp2()
    angles = (frames.pitch.flatten(1)[..., None] - PITCH_CENTRE) * speeds
    return torch.cat([hops, angles.sin(), angles.cos()], -1)


class Decoder(nn.Module):
    """Each stage but the last splits its output tokens in two."""

    def __init__(self, plan: DecoderPlan = REFERENCE_PLAN) -> None:
        super().__init__()
        *splitting, last = plan.shapes
        inputs = (2 * VALUES + SHAPE_CODES + 1 + PROSODY, *plan.tokens)
        self.stages = nn.ModuleList(
            Stage(size, shape, 2 * token)
            for size, shape, token in zip(inputs, splitting, plan.tokens, strict=False)
        )
        self.stages.append(Stage(inputs[-1] + PITCH_WAVES, last, plan.controls, output_gain=0.2))

    def run_stages(self, inputs: Tensor, frames: Frames) -> list[Tensor]:
        """Returns each stage's outputs."""
        *splitting, last = self.stages
        outputs = []
        for stage in splitting:
            outputs.append(stage(inputs))
            inputs = split_tokens(outputs[-1])
        return [*outputs, last(with_pitch(inputs, frames))]

    def forward(self, frames: Frames) -> Tensor:
        """Returns [clips, hops, controls]."""
        return self.run_stages(describe_frames(frames), frames)[-1]


def keep_codebooks(track: Tensor, level: Tensor, values: Tensor, codebooks: Tensor) -> Frames:
    """Frames that hold only each clip's first `codebooks` codes."""
    absent = (
        (torch.arange(SHAPE_CODES) + 2 >= codebooks[:, None, None]).expand(*level.shape, -1).float()
    )
    kept = values * (1 - absent).repeat_interleave(DIGITS, -1)
    return Frames(track, level, kept, absent, torch.zeros_like(level))


class Codec(nn.Module):
    contours: Tensor
    corrections: Tensor
    noise: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.decoder = Decoder()
        self.register_buffer("contours", torch.zeros(CONTOURS, HOPS))
        self.register_buffer("corrections", torch.zeros(CORRECTIONS, HOPS))
        self.register_buffer("noise", torch.zeros(NOISE_HOPS * HOP))

    def encode(self, batch: Batch, noisy: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the quantized pitch, the levels and the values."""
        track = pitch.dequantize(batch.pitch_indices, self.contours, self.corrections)
        patches, level = analyse(batch.audio, track)
        return track, level, self.encoder(patches, prosody(track, level), noisy)

    @torch.no_grad()
    def codes(self, batch: Batch) -> Tensor:
        """Returns [clips, frames, CODEBOOKS]."""
        _, level, values = self.encode(batch)
        contour, correction = batch.pitch_indices.unbind(-1)
        digits = (values.floor().long() + 2).unflatten(-1, (SHAPE_CODES, DIGITS))
        first = torch.stack([contour, correction * LEVELS + level.long()], -1)
        return torch.cat([first, (digits << 2 * torch.arange(DIGITS)).sum(-1)], -1)

    def meaning(self, codes: Tensor, codebooks: Tensor) -> Frames:
        indices = torch.stack([codes[..., 0], codes[..., 1] // LEVELS], -1)
        track = pitch.dequantize(indices, self.contours, self.corrections)
        digits = (codes[..., 2:, None] >> 2 * torch.arange(DIGITS)) % 4
        return keep_codebooks(
            track, (codes[..., 1] % LEVELS).float(), digits.flatten(2) - 1.5, codebooks
        )

    def decode(self, frames: Frames, noise_start: int = 0) -> Tensor:
        """Returns audio. All clips share one stretch of the noise loop."""
        outputs = self.decoder(frames)
        places = noise_start + torch.arange((outputs.shape[1] + 1) * HOP)
        noise = self.noise[places % len(self.noise)][None]
        return synthesise(outputs, frames.pitch, frames.level, noise)
