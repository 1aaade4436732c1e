"""builtin-1's networks, which the voice builds on and the tests compare the C code with."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .framing import CODEBOOKS, DIGITS, HOP, HOPS, LEVELS, PITCH_CENTRE, PITCH_MAX, PITCH_MIN
from .layers import Shape, Stage
from .networks import PITCH_WAVES, PROSODY, Encoder, previous, prosody, split_tokens, with_pitch
from .synthesis import GAINS, NATURAL_CONTROLS, synthesise

# Code 0 is a pitch contour. Code 1 holds the level (low 4 bits) and a correction to the contour.
CONTOURS, CORRECTIONS = 1024, 64
SHAPE_CODES = CODEBOOKS - 2
VALUES = SHAPE_CODES * DIGITS
NOISE_HOPS = 400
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


def fill_pauses(values: Tensor, context: Tensor) -> Tensor:
    """`context` is what prosody() gives."""
    pause = context[..., HOPS + 1, None] >= PAUSE_DEPTH / 2 - 1
    return values.masked_fill(pause & (torch.arange(VALUES) >= PAUSE_VALUES), -0.5)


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
NATURAL_PLAN = DecoderPlan(
    (
        Shape(256, 2, 8, expansion=2),
        Shape(128, 1, 8, expansion=2),
        Shape(96, 1, 12, expansion=2),
        Shape(96, 1, 9, expansion=2),
    ),
    (128, 96, 88),
    NATURAL_CONTROLS,
)


def describe_frames(frames: Frames) -> Tensor:
    """The first decoder stage's inputs."""
    flags = [frames.absent, frames.lost[..., None], prosody(frames.pitch, frames.level)]
    return torch.cat([frames.values, 0.5 * previous(frames.values), *flags], -1)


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

    def forward(self, frames: Frames) -> Tensor:
        """Returns [clips, hops, controls]."""
        *splitting, last = self.stages
        tokens = describe_frames(frames)
        for stage in splitting:
            tokens = split_tokens(stage(tokens))
        controls: Tensor = last(with_pitch(tokens, frames.pitch))
        return controls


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
        self.encoder = Encoder(PROSODY, 2, VALUES)
        self.decoder = Decoder()
        self.register_buffer("contours", torch.zeros(CONTOURS, HOPS))
        self.register_buffer("corrections", torch.zeros(CORRECTIONS, HOPS))
        self.register_buffer("noise", torch.zeros(NOISE_HOPS * HOP))

    def pitch(self, contour: Tensor, correction: Tensor) -> Tensor:
        pitch = self.contours[contour] + self.corrections[correction] + PITCH_CENTRE
        return pitch.clamp(PITCH_MIN, PITCH_MAX)

    def meaning(self, codes: Tensor, codebooks: Tensor) -> Frames:
        track = self.pitch(codes[..., 0], codes[..., 1] // LEVELS)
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
