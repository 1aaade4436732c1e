"""The speech detector: a stage over the patch encoder's tokens (models/vocoder/encoder.c)."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from . import pitch
from .analysis import PATCHES, analyse
from .codec import PATCH_OUTPUTS, PROSODY, Codec, prosody
from .fitting import fit
from .framing import MARGIN
from .layers import Shape, Stage
from .pitch import Floats
from .scenes import SCENE_FRAMES, Scenes

SCENES_PER_MINUTE = 600
CLIPS, CLIP_FRAMES = 16, 96


@torch.no_grad()
def features(codec: Codec, audio: Floats) -> Tensor:
    """[frames, features], for whole frames of filtered audio."""
    tables = codec.contours, codec.corrections
    heard, weights = pitch.track(audio)
    track = pitch.dequantize(
        pitch.quantize(torch.from_numpy(heard), torch.from_numpy(weights), *tables), *tables
    )[None]
    patches, level = analyse(torch.from_numpy(np.pad(audio, MARGIN))[None], track)
    return torch.cat([codec.encoder.embed(patches), prosody(track, level)], -1)[0]


def new_detector() -> Stage:
    return Stage(PATCHES * PATCH_OUTPUTS + PROSODY, Shape(96, 2, 20), 1)


def _examples(codec: Codec, scenes: Scenes, count: int, cache: Path) -> Tensor:
    """[scenes, frames, features and then the label]"""
    if not cache.exists():
        drawn = (scenes.draw() for _ in range(count))
        rows = [
            torch.column_stack([features(codec, audio), torch.from_numpy(labels)]).half()
            for audio, labels in drawn
        ]
        torch.save(torch.stack(rows), cache.with_suffix(".tmp"))
        cache.with_suffix(".tmp").replace(cache)
    examples: Tensor = torch.load(cache)
    return examples


def train_detector(
    detector: Stage, codec: Codec, scenes: Scenes, minutes: float, work: Path
) -> None:
    examples = _examples(
        codec, scenes, max(2, int(minutes * SCENES_PER_MINUTE)), work / "scenes.pt"
    )

    def loss_at(_: float) -> Tensor:
        start = (
            int(torch.randint(SCENE_FRAMES - CLIP_FRAMES + 1, ())) if torch.rand(()) < 0.8 else 0
        )
        batch = examples[
            torch.randint(len(examples), (CLIPS,)), start : start + CLIP_FRAMES
        ].float()
        logits = detector(functional.dropout(batch[..., :-1], 0.1))
        return functional.binary_cross_entropy_with_logits(logits, batch[..., -1:])

    fit(detector, loss_at, minutes, 2e-3, work / "detector.pt")
