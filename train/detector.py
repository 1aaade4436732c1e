"""The speech detector: a stage over the patch encoder's tokens (models/vocoder/encoder.c)."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from .analysis import PATCHES
from .fitting import fit
from .layers import Shape, Stage
from .networks import PATCH_OUTPUTS
from .pitch import Floats
from .scenes import SCENE_FRAMES, Scenes

SCENES_PER_MINUTE = 600
CLIPS, CLIP_FRAMES = 16, 96

# Gives [frames, features] for whole frames of filtered audio: the patch tokens, then the context.
Describe = Callable[[Floats], Tensor]


def new_detector(context: int) -> Stage:
    return Stage(PATCHES * PATCH_OUTPUTS + context, Shape(96, 2, 20), 1)


def _examples(describe: Describe, scenes: Scenes, count: int, cache: Path) -> Tensor:
    """[scenes, frames, features and then the label]"""
    if not cache.exists():
        drawn = (scenes.draw() for _ in range(count))
        rows = [
            torch.column_stack([describe(audio), torch.tensor(labels)]).half()
            for audio, labels in drawn
        ]
        torch.save(torch.stack(rows), cache.with_suffix(".tmp"))
        cache.with_suffix(".tmp").replace(cache)
    examples: Tensor = torch.load(cache)
    return examples


def train_detector(
    detector: Stage, describe: Describe, scenes: Scenes, minutes: float, work: Path
) -> None:
    examples = _examples(
        describe, scenes, max(2, int(minutes * SCENES_PER_MINUTE)), work / "scenes.pt"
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
