"""The natural decoder: a pruned copy of a model's decoder that goes on learning against critics."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from .codec import Codec, Decoder, DecoderPlan, Frames
from .corpus import Corpus
from .critics import Critics
from .fitting import fit
from .framing import HOP, MARGIN
from .heads import Heads
from .layers import Shape
from .listener import Listener
from .loss import audio_loss
from .phases import draw_codebooks, draw_losses
from .pruning import prune
from .synthesis import NATURAL_CONTROLS, synthesise

# A weight costs one product a frame in the first stage and eight in the last, so those are thin.
NATURAL_PLAN = DecoderPlan(
    (
        Shape(256, 2, 8, expansion=2),
        Shape(128, 1, 8, expansion=2),
        Shape(96, 1, 12, expansion=2),
        Shape(96, 1, 9, expansion=2),  # with a frame's 8 tokens, this fills one vector of slots
    ),
    (128, 96, 88),
    NATURAL_CONTROLS,
)
CLIP_FRAMES = 16
PRUNING_FRAMES = 12_000
# Critics blur the timing of each band a little, which a heavier loss on envelopes makes up for.
CRITICS_WEIGHT, ENVELOPE_WEIGHT, LISTENER_WEIGHT = 7.0, 20.0, 2.0
LOSS_CHANCE = 0.02

Draw = Callable[[], tuple[Frames, Tensor]]


def new_natural_decoder(reference: Decoder, draw: Draw) -> Decoder:
    """Starts as near to `reference` as its size allows, with its further controls at rest."""
    drawn = [draw()[0]]
    while len(drawn) * drawn[0].level.numel() < PRUNING_FRAMES:
        drawn.append(draw()[0])
    frames = Frames(*map(torch.cat, zip(*(vars(each).values() for each in drawn), strict=True)))
    return prune(reference, NATURAL_PLAN, frames)


def decode_naturally(decoder: Decoder, frames: Frames) -> Tensor:
    controls = decoder(frames)
    noise = torch.randn(len(controls), (controls.shape[1] + 1) * HOP)
    return synthesise(controls, frames.pitch, frames.level, noise)


def natural_loss(networks: nn.ModuleDict, draw: Draw, listener: Listener | None) -> Tensor:
    frames, original = draw()
    decoder = networks["decoder"]
    assert isinstance(decoder, Decoder)
    decoded = decode_naturally(decoder, frames)
    # Critics would know a clip by its ends, where the synthesiser starts and stops.
    inner = slice(2 * HOP, -2 * HOP)
    total = audio_loss(decoded, original, ENVELOPE_WEIGHT)
    total += networks["critics"](decoded[:, inner], original[:, inner], CRITICS_WEIGHT)
    if listener:
        total += LISTENER_WEIGHT * listener.distance(decoded, original)
    return total


def draw_frames(codec: Codec, heads: Heads, corpus: Corpus) -> tuple[Frames, Tensor]:
    """Coded clips, some with few codebooks or lost frames, and the audio that they stand for."""
    clips = 48 if corpus.rows.is_cuda else 8
    batch = corpus.draw(clips, CLIP_FRAMES)
    frames = codec.meaning(codec.codes(batch), draw_codebooks(clips))
    heard = heads.conceal(frames, draw_losses(clips, CLIP_FRAMES, LOSS_CHANCE))
    return heard, batch.audio[:, MARGIN:-MARGIN]


def train_natural(
    decoder: Decoder, draw: Draw, listener: Listener | None, minutes: float, work: Path
) -> None:
    networks = nn.ModuleDict({"decoder": decoder, "critics": Critics()})
    fit(
        networks,
        lambda _: natural_loss(networks, draw, listener),
        minutes,
        5e-4,
        work / "natural.pt",
    )
