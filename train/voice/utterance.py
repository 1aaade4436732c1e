"""What training needs of a recording, and files of them."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor


@dataclass
class Utterance:
    text: str
    codes: Tensor  # [frames, CODEBOOKS]
    tokens: list[int]
    edges: list[int]  # the hop at which each token starts, and at which the last one ends


def save_utterances(utterances: list[Utterance], path: Path) -> None:
    torch.save([vars(utterance) for utterance in utterances], path.with_suffix(".tmp"))
    path.with_suffix(".tmp").replace(path)


def load_utterances(path: Path) -> list[Utterance]:
    return [Utterance(**fields) for fields in torch.load(path, "cpu")]
