"""The voice's loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..codec import Codec
from ..layers import orthogonal
from .corpus import Batch
from .critic import Critics
from .network import HOP_TOKEN, Voice, frame_levels
from .planes import POINTS, audible, decode_planes, distance, hop_levels


def new_voice(codec: Codec, voice: Voice) -> Voice:
    """Starts the last stage as the encoder's, which knows how to drive the decoder."""
    voice.frames.layers.load_state_dict(codec.encoder.frame.layers.state_dict())
    voice.frames.output.load_state_dict(codec.encoder.frame.output.state_dict())
    voice.rounder.load_state_dict(codec.encoder.rounder.state_dict())
    return voice


def _mean(x: Tensor, weight: Tensor) -> Tensor:
    return (x * weight).sum() / weight.sum().clamp_min(1e-3)


class Pupil(nn.Module):
    """A voice, and the networks that only help to teach it."""

    def __init__(self, voice: Voice) -> None:
        super().__init__()
        self.voice = voice
        # Reads planes straight from the hops' tokens, which gives those a short path to the loss.
        self.sketch = orthogonal(HOP_TOKEN, 2 * POINTS)
        self.critics = Critics()

    def errors(self, codec: Codec, batch: Batch) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """Weighted errors, and what is audible of the voice's planes and of the true ones."""
        states, log_lengths = self.voice.read(batch.tokens, batch.present)
        hops, pitch, level = self.voice.spread(states, batch.timing)
        noisy = torch.rand(len(hops), 1) < 0.3 if self.training else None
        frames = self.voice.code(hops, batch.pitch, frame_levels(level.detach()), noisy)
        ours, theirs = audible(decode_planes(codec.decoder, frames)), audible(batch.planes)
        sketch = audible(self.sketch(hops).unflatten(-1, (2, POINTS)) - 5.5)
        lengths = functional.smooth_l1_loss(
            log_lengths, batch.timing.log_lengths, reduction="none", beta=0.5
        )
        errors = {
            "planes": _mean(distance(ours, theirs), batch.heard),
            "sketch": 0.5 * _mean(distance(sketch, theirs), batch.heard),
            "level": 0.1 * _mean((level - hop_levels(batch.planes)).abs(), batch.heard),
            "pitch": _mean((pitch - batch.pitch).abs(), batch.heard * (batch.voicing + 0.1)),
            "lengths": 0.5 * _mean(lengths, batch.present.float()),
        }
        return errors, torch.lerp(theirs, ours, batch.heard[..., None, None]), theirs

    def loss(self, codec: Codec, batch: Batch, judged: int = 0, weight: float = 0) -> Tensor:
        """The critics see the first `judged` clips."""
        errors, ours, theirs = self.errors(codec, batch)
        total = torch.stack(list(errors.values())).sum()
        if judged:
            total = total + self.critics(ours[:judged], theirs[:judged], weight)
        return total
