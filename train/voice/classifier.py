"""A phoneme classifier, whose loss keeps the voice's consonants clear.

Regression averages over all ways to say a plosive, and the average has no burst. A spectral
distance barely penalises that, but a classifier does.
"""

import torch
from torch import Tensor
from torch.nn import functional

from ..layers import Shape, Stage
from .corpus import Batch
from .phonemes import END, NAMES, STRESSED
from .planes import POINTS

# The stage is causal, so it predicts the phoneme of this many hops ago.
LAG = 4


def new_classifier() -> Stage:
    """Its window is short, so that it uses the sound instead of memorising the words."""
    return Stage(3 * POINTS, Shape(128, 2, 6), len(NAMES))


def phoneme_loss(classifier: Stage, sound: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy, for a result of `audible`. Added noise masks inaudible cues."""
    x = (sound.flatten(-2) + 5) / 2
    x = x + 0.15 * torch.randn_like(x) + 0.3 * torch.randn(len(x), 1, 1)
    # The silences, which come first among the symbols, sound alike and form one class.
    said = (batch.tokens.gather(1, batch.timing.owner) % STRESSED).clamp_min(END)
    losses = functional.cross_entropy(
        classifier(x)[:, LAG:].mT, said[:, :-LAG], reduction="none", label_smoothing=0.05
    )
    return (losses * batch.mask[:, LAG:]).sum() / batch.mask[:, LAG:].sum()
