"""The denoising encoder: a guide, and a copy of the encoder's frame stage that works with it.

The patch stage stays the model's own, so the speech detector can go on reading its tokens.
"""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from .. import guide
from ..analysis import Planes, measure
from ..fitting import fit
from ..framing import HOP, HOPS, MARGIN, PITCH_MIN, RATE
from ..listener import Listener
from ..loss import audio_loss, loudness_loss
from ..mixtures import Mixtures
from ..synthesis import synthesise
from .learning import ENVELOPE_WEIGHT, LISTENER_WEIGHT, Networks, charge_for_bits, draw_present
from .network import Frames, describe, in_range

CLIP_FRAMES = 24
PLANES_WEIGHT, PITCH_WEIGHT, SLIP_WEIGHT = 6.0, 0.4, 8.0


def guided_pitch(outputs: Tensor) -> Tensor:
    return torch.unflatten(guide.choose_pitch(outputs.detach())[0], 1, (-1, HOPS))


def _pitch_loss(outputs: Tensor, truth: Tensor, wanted: Tensor, loudness: Tensor) -> Tensor:
    """Cross-entropy, mostly where the talker is loud and voiced."""
    lag = (RATE / 2 / truth.exp2() - guide.MIN_LAG).round().long().clamp(0, guide.LAGS - 1)
    voicing = guide.correlations(wanted).gather(-1, lag)[..., 0].clamp_min(0)
    weights = voicing**3 * loudness.clamp_max(1) + 0.03
    away = torch.arange(guide.PITCH_STEPS) - (truth - PITCH_MIN) / guide.PITCH_STEP
    target = (-away.square()).softmax(-1)
    surprise = -(target * guide.pitch_logits(outputs).log_softmax(-1)).sum(-1)
    loss: Tensor = (weights * surprise).mean() / weights.mean()
    return loss


def _planes_loss(ours: Planes, wanted: Planes, unit: Tensor) -> Tensor:
    total = torch.zeros(())
    for guess, truth in ((ours.mel, wanted.mel), (ours.envelope, wanted.envelope)):
        error = (guess / unit + 1e-6) ** 0.15 - (truth / unit + 1e-6) ** 0.15
        # Speech that is lost costs more words than noise that is kept.
        error = torch.where(error < 0, 1.3 * error, error)
        total = total + error.abs().mean() + 3 * error.square().mean()
    audible = (wanted.mel / unit).unflatten(-1, (-1, 4)).mean(-1) ** 0.15
    total += (audible * (ours.periodicity - wanted.periodicity).square()).mean()
    return total


def _coding_loss(
    networks: Networks, frame: nn.Module, planes: Planes, track: Tensor, batch: Mixtures
) -> tuple[Tensor, Tensor]:
    """Returns the loss for the bits and the decoded pitch, and the decoded audio."""
    features = describe(planes, track)
    values, unrounded = networks.encoder(features.patches, features.context, frame=frame)
    frames = Frames(features.note, features.level, values, draw_present(*features.level.shape))
    controls, pitch = networks.decoder(frames)
    noise = torch.randn(len(pitch), (controls.shape[1] + 1) * HOP)
    # Audio passes no gradient to the pitch, which would drift without a loss of its own.
    weight = measure(batch.wanted, batch.pitch).voicing.view_as(pitch) ** 5
    slip = ((pitch - batch.pitch).abs().clamp_max(0.2) * weight).mean() / (weight.mean() + 1e-3)
    loss = charge_for_bits(networks, frames, unrounded)[0] + SLIP_WEIGHT * slip
    return loss, synthesise(controls, in_range(pitch), frames.level, noise)


def denoising_loss(
    networks: Networks,
    denoiser: nn.ModuleDict,
    batch: Mixtures,
    coded: bool,
    listener: Listener | None,
) -> Tensor:
    """The guide's own errors, and if `coded` those of the decoded audio too."""
    gain = torch.exp2(6.5 * torch.rand(len(batch.heard), 1) - 4.5)
    heard, wanted, unit = gain * batch.heard, gain * batch.wanted, 0.01 * gain[..., None] ** 2
    outputs = denoiser["guide"](guide.features(heard))
    track = guided_pitch(outputs) if coded else batch.pitch
    planes, ideal = guide.clean(measure(heard, track), outputs), measure(wanted, track)
    loudness = (ideal.mel / unit).mean(-1) ** 0.25
    total = PLANES_WEIGHT * _planes_loss(planes, ideal, unit)
    total += PITCH_WEIGHT * _pitch_loss(
        outputs, batch.pitch.flatten(1)[..., None], wanted, loudness
    )
    if not coded:
        return total
    loss, decoded = _coding_loss(networks, denoiser["frame"], planes, track, batch)
    pair = decoded / gain, batch.wanted[:, MARGIN:-MARGIN]
    # Loudness counts more here, or the frame stage learns to fade voices above the pitch range.
    total += loss + audio_loss(*pair, ENVELOPE_WEIGHT) + 2 * loudness_loss(*pair)
    return total + LISTENER_WEIGHT * listener.distance(*pair) if listener else total


def train_denoiser(
    networks: Networks,
    denoiser: nn.ModuleDict,
    draw: Callable[[int, int], Mixtures],
    listener: Listener | None,
    minutes: list[float],
    work: Path,
) -> None:
    """The guide learns alone at first, since the frame stage would learn from its wrong pitch."""
    clips = 48 if networks.prices.is_cuda else 6

    def loss(coded: bool) -> Callable[[float], Tensor]:
        return lambda _: denoising_loss(
            networks, denoiser, draw(clips, CLIP_FRAMES), coded, listener
        )

    fit(denoiser["guide"], loss(False), minutes[0], 2e-3, work / "guide.pt")
    fit(denoiser, loss(True), minutes[1], 3e-4, work / "denoiser.pt")
