"""The codec's loss, from which both ends, the heads and the critics learn together."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..analysis import measure
from ..corpus import Batch
from ..critics import Critics
from ..framing import CODEBOOKS, HOP, HOPS, MARGIN
from ..listener import Listener
from ..loss import audio_loss, loudness_loss
from ..networks import Encoder, previous
from ..pitch import Floats, track
from ..synthesis import synthesise
from .heads import Heads, code_bits
from .network import (
    MIN_CODEBOOKS,
    VALUE_CODES,
    Decoder,
    Frames,
    describe,
    in_range,
    lose,
    new_encoder,
    presence,
)
from .segments import Pool

ENVELOPE_WEIGHT, PITCH_WEIGHT, CRITICS_WEIGHT, LISTENER_WEIGHT = 14.0, 15.0, 9.0, 18.0
DITHER_CHANCE = 0.2
# Of the spectral losses in a lost frame, where they would teach the blur of all that might follow.
LOST_WEIGHT = 0.15
# The bits that each code after the first should cost on the training audio. In a stream, these give
# read speech just under 450, 850 and 1550 bit/s at 5, 9 and 16 codebooks.
TARGET_BITS = [7.15] * 4 + [8.15] * 4 + [8.2] * 7


class BatchSize(NamedTuple):
    clips: int
    frames: int
    heard: int  # of the clips, by the listener, which is slow
    judged: int  # of those, by the critics
    pool: int  # segments to cut them from


def batch_size() -> BatchSize:
    if torch.get_default_device().type == "cpu":
        return BatchSize(32, 12, 16, 16, 512)
    return BatchSize(64, 24, 64, 24, 2048)


class Networks(nn.Module):
    prices: Tensor  # of a bit of each code, in units of the loss

    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.decoder, self.heads = new_encoder(), Decoder(), Heads()
        self.critics = Critics()
        self.register_buffer("prices", 0.02 * 0.85 ** torch.arange(VALUE_CODES))


def draw_present(clips: int, frames: int) -> Tensor:
    """A quarter of the clips have all codes, and the rest favour few. Some change halfway."""
    fewer = MIN_CODEBOOKS * (CODEBOOKS / MIN_CODEBOOKS) ** torch.rand(clips, 2)
    counts = torch.where(torch.rand(clips, 2) < 0.25, CODEBOOKS, fewer.floor())
    changed = (torch.rand(clips, 1) < 0.08) & (torch.arange(frames) >= frames // 2)
    return presence(torch.where(changed, counts[:, 1:], counts[:, :1]))


def draw_arrived(clips: int, frames: int) -> Tensor:
    """Some clips lose frames, which may take the next one along. The first two arrive."""
    lossy = (torch.rand(clips, 1) < 0.3) & (torch.arange(frames) > 1)
    lost = lossy & (torch.rand(clips, frames) < 0.12)
    return ~(lost | (previous(lost) & (torch.rand(clips, frames) < 0.3)))


def draw_gains(clips: int) -> Tensor:
    quiet = torch.rand(clips, 1) < 0.1
    return torch.where(quiet, -6 * torch.rand(clips, 1), 4.5 * torch.rand(clips, 1) - 2.3).exp2()


@torch.no_grad()
def detector_features(encoder: Encoder, audio: Floats) -> Tensor:
    pitch = torch.tensor(track(audio)[0])[None]
    features = describe(measure(torch.tensor(np.pad(audio, MARGIN))[None], pitch), pitch)
    return torch.cat([encoder.embed(features.patches), features.context], -1)[0]


def decode_clips(networks: Networks, batch: Batch) -> tuple[Tensor, Tensor]:
    """Each hop's controls, and each frame's level."""
    features = describe(measure(batch.audio, batch.pitch), batch.pitch)
    values, _ = networks.encoder(features.patches, features.context)
    frames = Frames(features.note, features.level, values, draw_present(*features.level.shape))
    return networks.decoder(frames)[0], features.level


def _pitch_loss(slip: Tensor, voicing: Tensor, wanted: Tensor) -> Tensor:
    """For the error in octaves, [clips, hops], mostly where the talker is loud and voiced."""
    loudness = (wanted.unflatten(1, (-1, HOP)).square().mean(-1).sqrt() / 0.05).clamp_max(1.5)
    weight = voicing**5 * loudness.sqrt() + 0.004
    weight = weight / weight.mean()
    # Beyond a semitone, a slip is mostly the tracker's own.
    error = 0.08 * torch.log1p(slip.abs() / 0.1) + 0.2 * slip.abs()
    turn = torch.diff(slip).abs() * torch.minimum(weight[:, 1:], weight[:, :-1])
    return torch.mean(error * weight) + 0.5 * turn.clamp_max(0.1).mean()


def charge_for_bits(networks: Networks, frames: Frames, unrounded: Tensor) -> tuple[Tensor, ...]:
    """The encoder's loss for its bits; then the bits of code 0, and of each later code sent."""
    rounded = unrounded.detach().floor() + 0.5
    first_bits, costs = networks.heads(Frames(frames.note, frames.level, rounded, frames.present))
    priced = code_bits(costs.detach(), unrounded) * frames.present * networks.prices.clone()
    return priced.sum(-1).mean(), first_bits, code_bits(costs, rounded) * frames.present


def in_fours(clips: Tensor) -> Tensor:
    """Joins clips, since a recogniser hears little in one second."""
    return clips.reshape(len(clips) // 4, -1)


class Loss:
    def __init__(self, networks: Networks, pool: Pool, listener: Listener | None) -> None:
        self.networks, self.pool, self.listener = networks, pool, listener
        self.target_bits = torch.tensor(TARGET_BITS)
        self.size = batch_size()

    def _rate_loss(self, frames: Frames, unrounded: Tensor) -> Tensor:
        """Trains the heads, charges the encoder for its bits, and steers the price of a bit."""
        charge, first_bits, bits = charge_for_bits(self.networks, frames, unrounded)
        with torch.no_grad():
            excess = bits.sum((0, 1)) / frames.present.sum((0, 1)).clamp_min(1) - self.target_bits
            self.networks.prices.mul_((0.002 * excess.clamp(-1, 1)).exp()).clamp_(2e-4, 0.1)
        return charge + bits.mean() + first_bits.mean() / VALUE_CODES

    def _judged_loss(self, decoded: Tensor, wanted: Tensor) -> Tensor:
        """Its gradient must reach both ends, or they pull each other into saturation."""
        # Critics would know a clip by its ends, where the synthesiser starts and stops.
        inner = slice(self.size.judged), slice(2 * HOP, -2 * HOP)
        total: Tensor = self.networks.critics(decoded[inner], wanted[inner], CRITICS_WEIGHT)
        total = total + loudness_loss(decoded, wanted)
        if self.listener:
            total = total + LISTENER_WEIGHT * self.listener.distance(
                in_fours(decoded), in_fours(wanted)
            )
        return total

    def __call__(self, _: float) -> Tensor:
        clips, length, judged = self.size.clips, self.size.frames, slice(self.size.heard)
        audio, true_pitch = self.pool.draw(clips, length)
        gains, wanted = draw_gains(clips), audio[:, MARGIN:-MARGIN].contiguous()
        planes = measure(audio * gains, true_pitch)
        features = describe(planes, true_pitch)
        values, unrounded = self.networks.encoder(
            features.patches, features.context, torch.rand(clips, 1) < DITHER_CHANCE
        )
        frames = Frames(features.note, features.level, values, draw_present(clips, length))
        arrived = draw_arrived(clips, length)
        heard = lose(frames, arrived)
        controls, pitch = self.networks.decoder(heard)

        # Spectra are compared at the true pitch, so that a slip of pitch does not teach hoarseness.
        noise = torch.randn(clips, (length * HOPS + 1) * HOP)
        weight = torch.where(arrived, 1, LOST_WEIGHT).repeat_interleave(HOPS, 1)[..., None]
        weighed = torch.lerp(controls.detach(), controls, weight.to(controls.dtype))
        taught = synthesise(weighed, true_pitch, heard.level, noise) / gains
        own = synthesise(*(x[judged] for x in (controls, in_range(pitch), heard.level, noise)))
        return (
            audio_loss(taught, wanted, ENVELOPE_WEIGHT)
            + PITCH_WEIGHT * _pitch_loss((pitch - true_pitch).flatten(1), planes.voicing, wanted)
            + self._rate_loss(frames, unrounded)
            + self._judged_loss(own / gains[judged], wanted[judged])
        )
