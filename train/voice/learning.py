"""The voice's loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..layers import Stage, orthogonal
from ..pulse1 import Codec
from .classifier import phoneme_loss
from .corpus import Batch
from .network import HOP_TOKEN, Voice, frame_levels
from .planes import POINTS, audible, decode_planes, distance, hop_levels


def new_voice(codec: Codec, voice: Voice) -> Voice:
    """Initialises the last stage from the encoder's, whose output already suits the decoder."""
    voice.frames.layers.load_state_dict(codec.encoder.frame.layers.state_dict())
    voice.frames.output.load_state_dict(codec.encoder.frame.output.state_dict())
    voice.rounder.load_state_dict(codec.encoder.rounder.state_dict())
    return voice


def _mean(x: Tensor, weight: Tensor) -> Tensor:
    return (x * weight).sum() / weight.sum().clamp_min(1e-3)


class VoiceTrainer(nn.Module):
    """A voice, with an auxiliary output layer that is used only in training."""

    def __init__(self, voice: Voice) -> None:
        super().__init__()
        self.voice = voice
        # Predicts planes directly from the hops' tokens, which shortens the gradient's path.
        self.sketch = orthogonal(HOP_TOKEN, 2 * POINTS)

    def loss(self, codec: Codec, classifier: Stage, batch: Batch) -> Tensor:
        states, log_lengths = self.voice.read(batch.tokens, batch.present)
        hops, pitch, level = self.voice.spread(states, batch.timing)
        noisy = torch.rand(len(hops), 1) < 0.3 if self.training else None
        frames = self.voice.code(hops, batch.pitch, frame_levels(level.detach()), noisy)
        ours, theirs = audible(decode_planes(codec.decoder, frames)), audible(batch.planes)
        sketch = audible(self.sketch(hops).unflatten(-1, (2, POINTS)) - 5.5)
        lengths = functional.smooth_l1_loss(
            log_lengths, batch.timing.log_lengths, reduction="none", beta=0.5
        )
        return (
            _mean(distance(ours, theirs) + 0.5 * distance(sketch, theirs), batch.mask)
            + 0.15 * phoneme_loss(classifier, ours, batch)
            + 0.1 * _mean((level - hop_levels(batch.planes)).abs(), batch.mask)
            + _mean((pitch - batch.pitch).abs(), batch.mask * (batch.voicing + 0.1))
            + 0.5 * _mean(lengths, batch.present.float())
        )
