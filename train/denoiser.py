"""The denoising encoder: a guide, and a copy of the encoder's frame stage that works with it.

The patch stage stays the model's own, so the speech detector can go on reading its tokens.
"""

import copy
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from . import guide, pitch
from .analysis import BANDS, Planes, hop_spectra, measure, mel_filters, patches_and_levels, power_of
from .codec import Codec, keep_codebooks, prosody
from .fitting import fit
from .framing import BINS, CODEBOOKS, HOPS, MARGIN, MIN_CODEBOOKS, PITCH_MIN, RATE
from .listener import Listener
from .loss import audio_loss
from .mixtures import Mixtures
from .phases import RATE_WEIGHT, rate_proxy

CLIP_FRAMES = 24
PLANES_WEIGHT, PITCH_WEIGHT, LISTENER_WEIGHT = 6.0, 0.4, 2.0


def new_denoiser(codec: Codec) -> nn.ModuleDict:
    frame = copy.deepcopy(codec.encoder.frame).requires_grad_()
    return nn.ModuleDict({"guide": guide.new_guide(), "frame": frame})


@torch.no_grad()
def _coded_pitch(codec: Codec, audio: Tensor, outputs: Tensor) -> Tensor:
    heard, certainty = guide.choose_pitch(outputs)
    mel = power_of(hop_spectra(audio)) @ mel_filters(BANDS, BINS) * guide.mel_gains(outputs)
    weights, tables = guide.pitch_weights(certainty, mel), (codec.contours, codec.corrections)
    rows = (x.double() for x in (heard.reshape(-1, HOPS), weights.flatten(0, 1), *tables))
    return pitch.dequantize(pitch.quantize(*rows), *tables).view_as(weights)


def _values(codec: Codec, frame: nn.Module, planes: Planes, track: Tensor) -> tuple[Tensor, Tensor]:
    patches, level = patches_and_levels(planes)
    return level, codec.encoder(patches, prosody(track, level), None, frame)


def encode(codec: Codec, denoiser: nn.ModuleDict, audio: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the quantized pitch, the levels and the values."""
    outputs = denoiser["guide"](guide.features(audio))
    track = _coded_pitch(codec, audio, outputs)
    planes = guide.clean(measure(audio, track), outputs)
    return track, *_values(codec, denoiser["frame"], planes, track)


def _pitch_loss(outputs: Tensor, truth: Tensor, wanted: Tensor, loudness: Tensor) -> Tensor:
    """Cross-entropy, mostly where the talker is loud and voiced."""
    lag = (RATE / 2 / truth.exp2() - guide.MIN_LAG).round().long().clamp(0, guide.LAGS - 1)
    voicing = guide.correlations(wanted).gather(-1, lag)[..., 0].clamp_min(0)
    weights = voicing**3 * loudness.clamp_max(1) + 0.03
    away = torch.arange(guide.PITCH_STEPS) - (truth - PITCH_MIN) / guide.PITCH_STEP
    target = (-away.square()).softmax(-1)
    surprise = -(target * guide.pitch_logits(outputs).log_softmax(-1)).sum(-1)
    return (weights * surprise).mean() / weights.mean()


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


def _draw_codebooks(clips: int) -> Tensor:
    """Half of the clips have the 4 to 8 that a radio carries."""
    few = torch.randint(MIN_CODEBOOKS, 9, (clips,))
    many = torch.randint(9, CODEBOOKS + 12, (clips,)).clamp_max(CODEBOOKS)
    return torch.where(torch.rand(clips) < 0.5, few, many)


def denoising_loss(
    codec: Codec, denoiser: nn.ModuleDict, batch: Mixtures, coded: bool, listener: Listener | None
) -> Tensor:
    """The guide's own errors, and if `coded` those of the decoded audio too."""
    gain = torch.exp2(6.5 * torch.rand(len(batch.heard), 1) - 4.5)
    heard, wanted, unit = gain * batch.heard, gain * batch.wanted, 0.01 * gain[..., None] ** 2
    truth = pitch.dequantize(batch.pitch_indices, codec.contours, codec.corrections)
    outputs = denoiser["guide"](guide.features(heard))
    track = _coded_pitch(codec, heard, outputs) if coded else truth
    planes, ideal = guide.clean(measure(heard, track), outputs), measure(wanted, track)
    loudness = (ideal.mel / unit).mean(-1) ** 0.25
    total = PLANES_WEIGHT * _planes_loss(planes, ideal, unit)
    total += PITCH_WEIGHT * _pitch_loss(outputs, truth.flatten(1)[..., None], wanted, loudness)
    if not coded:
        return total
    level, values = _values(codec, denoiser["frame"], planes, track)
    frames = keep_codebooks(track, level, values, _draw_codebooks(len(level)))
    pair = codec.decode(frames) / gain, batch.wanted[:, MARGIN:-MARGIN]
    total += audio_loss(*pair) + RATE_WEIGHT * rate_proxy(values)
    return total + LISTENER_WEIGHT * listener.distance(*pair) if listener else total


def train_denoiser(
    codec: Codec,
    denoiser: nn.ModuleDict,
    draw: Callable[[int, int], Mixtures],
    listener: Listener | None,
    minutes: list[float],
    work: Path,
) -> None:
    """The guide learns alone at first, since the frame stage would learn from its wrong pitch."""
    clips = 48 if codec.noise.is_cuda else 6

    def loss(coded: bool) -> Callable[[float], Tensor]:
        return lambda _: denoising_loss(codec, denoiser, draw(clips, CLIP_FRAMES), coded, listener)

    fit(denoiser["guide"], loss(False), minutes[0], 2e-3, work / "guide.pt")
    fit(denoiser, loss(True), minutes[1], 5e-4, work / "denoiser.pt")
