"""The encoder's input and the decoder (models/pulse2/pulse2.c).

Code 0 is 16 x note + level. Each later code is five base-4 digits, whose meaning is learned. The
note and the level stay explicit because the networks are slow to learn pitch from nothing.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..analysis import Planes, patches_and_levels
from ..framing import CODEBOOKS, DIGITS, HOPS, LEVELS, PITCH_CENTRE, PITCH_MAX, PITCH_MIN
from ..layers import COARSE_BITS, Shape, Stage
from ..networks import PITCH_WAVES, Encoder, previous, prosody, split_tokens, with_pitch
from ..synthesis import NATURAL_CONTROLS

MIN_CODEBOOKS = 3
VALUE_CODES = CODEBOOKS - 1
VALUES = VALUE_CODES * DIGITS
NOTES, FIRST_NOTE = 64, 31
NOTE_STEP = (PITCH_MAX - PITCH_MIN) / (NOTES - 1)  # in octaves: 63 cents
VOICED = 0.6
GLIDE_GAIN = 0.05
CONTEXT = 3 * HOPS + 3


@dataclass
class Frames:
    """What codes mean. Every tensor starts [clips, frames]."""

    note: Tensor
    level: Tensor
    values: Tensor  # [..., VALUES]
    present: Tensor  # [..., VALUE_CODES]: 1 for each code that was sent

    def sent(self) -> Tensor:
        return self.values * self.present.repeat_interleave(DIGITS, -1)

    def codes(self) -> Tensor:
        """[clips, frames, CODEBOOKS]"""
        digits = (self.values.floor().long() + 2).unflatten(-1, (VALUE_CODES, DIGITS))
        first = (self.note * LEVELS + self.level).long()
        return torch.cat([first[..., None], (digits << 2 * torch.arange(DIGITS)).sum(-1)], -1)


def presence(codebooks: Tensor) -> Tensor:
    """Frames.present, for each frame's number of codes."""
    return (torch.arange(VALUE_CODES) + 1 < codebooks[..., None]).float()


def meaning(codes: Tensor, codebooks: Tensor) -> Frames:
    """For all CODEBOOKS codes, of which each frame keeps the first `codebooks`."""
    digits = (codes[..., 1:, None] >> 2 * torch.arange(DIGITS)) % 4
    note, level = (codes[..., 0] // LEVELS).float(), (codes[..., 0] % LEVELS).float()
    return Frames(note, level, digits.flatten(2) - 1.5, presence(codebooks.expand_as(note)))


def note_pitch(note: Tensor) -> Tensor:
    """PITCH_MIN + NOTE_STEP x note, in the fixed point that the heads read."""
    return PITCH_CENTRE + ((33 * note - 1008) * 4096).div(630, rounding_mode="trunc") / 4096


def _hold(x: Tensor, fresh: Tensor, first: float) -> Tensor:
    """Where a frame is not `fresh`, the last one's value stands."""
    last = torch.where(fresh, torch.arange(x.shape[1]), -1).cummax(1).values
    return torch.where(last >= 0, x.gather(1, last.clamp_min(0)), first)


def lose(frames: Frames, arrived: Tensor) -> Frames:
    """A lost frame keeps the last note and level, and has no other codes."""
    note, level = _hold(frames.note, arrived, FIRST_NOTE), _hold(frames.level, arrived, 0)
    return Frames(note, level, frames.values, frames.present * arrived[..., None])


@dataclass
class Features:
    """The encoder's input. Every tensor starts [clips, frames]."""

    patches: Tensor
    context: Tensor
    note: Tensor
    level: Tensor


def describe(planes: Planes, pitch: Tensor) -> Features:
    """For planes that were measured at `pitch`. Unvoiced frames hold the note, which is cheap."""
    patches, level = patches_and_levels(planes)
    voicing = planes.voicing.view_as(pitch)
    trust = voicing**4 * planes.mel.detach().mean(-1).sqrt().view_as(pitch) + 1e-12
    centre = (pitch * trust).sum(-1) / trust.sum(-1)
    nearest = ((centre - PITCH_MIN) / NOTE_STEP).round().clamp(0, NOTES - 1)
    note = _hold(nearest, (voicing.amax(-1) >= VOICED) & (level > 0), FIRST_NOTE)
    glide = (12 * (pitch - note_pitch(note)[..., None])).clamp(-4, 4) * voicing**2
    context = torch.cat([glide, 3 * voicing - 2], -1)
    return Features(patches, torch.cat([prosody(pitch, level), context], -1), note, level)


def new_encoder() -> Encoder:
    return Encoder(CONTEXT, 3, VALUES, COARSE_BITS)


def in_range(pitch: Tensor) -> Tensor:
    """The pitch as the last stage and the synthesiser take it."""
    return pitch.detach().clamp(PITCH_MIN, PITCH_MAX)


class Decoder(nn.Module):
    """Each stage but the last splits its output tokens in two. The first also gives the pitch."""

    def __init__(self) -> None:
        super().__init__()
        inputs = 2 * VALUES + VALUE_CODES + 5
        self.stages = nn.ModuleList(
            [
                Stage(inputs, Shape(256, 4, 8, expansion=2), 2 * 128 + HOPS),
                Stage(128, Shape(128, 1, 8, expansion=2), 2 * 96),
                Stage(96, Shape(96, 1, 12, expansion=2), 2 * 88),
                Stage(88 + PITCH_WAVES, Shape(96, 1, 9, expansion=2), NATURAL_CONTROLS, 0.2),
            ]
        )

    def forward(self, frames: Frames) -> tuple[Tensor, Tensor]:
        """Returns the synthesiser's controls, and each hop's pitch."""
        values, centre = frames.sent(), note_pitch(frames.note)[..., None]
        leap = (6 * torch.diff(centre, dim=1, prepend=centre[:, :1])).clamp(-3, 3)
        flags = [1 - frames.present, prosody(centre, frames.level), leap]
        outputs = self.stages[0](torch.cat([values, 0.5 * previous(values), *flags], -1))
        tokens, pitch = outputs[..., :-HOPS], centre + GLIDE_GAIN * outputs[..., -HOPS:]
        for stage in self.stages[1:3]:
            tokens = stage(split_tokens(tokens))
        return self.stages[3](with_pitch(split_tokens(tokens), in_range(pitch))), pitch
