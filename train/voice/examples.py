"""A training example, made from one recording, and the file that caches them."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor


@dataclass
class Example:
    text: str
    codes: Tensor  # [frames, CODEBOOKS]
    tokens: list[int]
    edges: list[int]  # the hop at which each token starts, and at which the last one ends


def save_examples(examples: list[Example], path: Path) -> None:
    torch.save([vars(example) for example in examples], path.with_suffix(".tmp"))
    path.with_suffix(".tmp").replace(path)


def load_examples(path: Path) -> list[Example]:
    return [Example(**fields) for fields in torch.load(path, "cpu")]
