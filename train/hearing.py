"""Two losses that follow hearing: audible changes of loudness, and the shape of band envelopes.

The first has the structure of ITU-T P.862 and the second that of STOI (Taal and others, 2011).
Both ignore errors that the spectral loss sees, so neither is safe without it. Powers are for
speech at augment.SPEECH_RMS.
"""

import functools

import torch
from torch import Tensor

from .framing import BINS, FFT, RATE

# Brings speech to a listening level, where the threshold of hearing is about 1.
LISTENING_GAIN = 4e9
BARK_BANDS = 48
ENVELOPE_GRID = 400, 200  # window and hop
SEGMENT_HOPS = 30
# An envelope window whose mean power is below this is a pause.
PAUSE_POWER = 4e-6


def _band_sums(edges: Tensor, bins: int) -> Tensor:
    """[bins, bands], for edges in Hz. A bin that straddles an edge is shared."""
    below = (edges * 2 * (bins - 1) / RATE + 0.5 - torch.arange(bins)[:, None]).clamp(0, 1)
    return below.diff(dim=1)


@functools.cache
def _critical_bands() -> tuple[Tensor, Tensor, Tensor]:
    """The map from bins to power per band, and the bands' thresholds and widths in Bark."""
    widths = torch.linspace(0.33, 0.595, BARK_BANDS)
    edges = 650 * torch.sinh((0.168 + torch.cat([torch.zeros(1), widths.cumsum(0)])) / 7)
    edges = ((edges * FFT / RATE - 0.5).round() + 0.5) * RATE / FFT
    centres = (edges[1:] + edges[:-1]) / 2
    earpiece = 1 / (1 + (100 / centres) ** 4)
    sums = _band_sums(edges, BINS) * LISTENING_GAIN * earpiece * 0.42 / widths
    return sums, 0.3 + (450 / centres) ** 5, widths


def _norm(x: Tensor, power: float) -> Tensor:
    result: Tensor = (x.pow(power).mean(-1) + 1e-9) ** (1 / power)
    return result


def disturbance(ours: Tensor, theirs: Tensor) -> Tensor:
    """From power spectra [clips, hops, BINS]. Added sound counts for more than missing sound."""
    sums, threshold, widths = _critical_bands()
    ours, theirs = ours @ sums, theirs @ sums
    heard, meant = (
        0.187 * (2 * threshold) ** 0.23 * ((0.5 + 0.5 * power / threshold) ** 0.23 - 1).relu()
        for power in (ours, theirs)
    )
    audible = ((heard - meant).abs() - 0.25 * torch.minimum(heard, meant).detach()).relu() * widths
    excess = 1.2 * torch.log((ours + 50) / (theirs + 50))
    added = excess.clamp_max(2.5).exp() * torch.sigmoid(5 * (excess - 1.1))
    emphasis = (theirs.sum(-1) / 1e7 + 0.01) ** -0.04
    changed = 32 * _norm(audible, 2) * emphasis
    intruding = (audible * added).sum(-1) * emphasis
    # The worst moments decide how a clip is judged.
    return (0.1 * _norm(changed, 3) + 0.031 * _norm(45 * torch.tanh(intruding / 45), 3)).mean()


@functools.cache
def _third_octaves() -> Tensor:
    return _band_sums(150 * 2 ** ((torch.arange(16) - 0.5) / 3), ENVELOPE_GRID[0] // 2 + 1)


def envelope_mismatch(ours: Tensor, theirs: Tensor) -> Tensor:
    """One less the mean correlation of band envelopes over 375 ms, pauses left out."""
    speech = (theirs.mean(-1, keepdim=True) > PAUSE_POWER).float().unfold(1, SEGMENT_HOPS, 4)
    heard, meant = (
        (power @ _third_octaves() + 1e-9).sqrt().unfold(1, SEGMENT_HOPS, 4) * speech
        for power in (ours, theirs)
    )
    count = speech.sum(-1, keepdim=True)
    heard, meant = (
        (x - x.sum(-1, keepdim=True) / count.clamp_min(1)) * speech for x in (heard, meant)
    )
    spreads = (heard.square().sum(-1) + 1e-9) * (meant.square().sum(-1) + 1e-9)
    weight = (count[..., 0] - 8).relu()
    mismatch = (1 - (heard * meant).sum(-1) * spreads.rsqrt()) * weight
    return mismatch.mean() / (weight.mean() + 1e-3)
