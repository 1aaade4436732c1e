"""The band above 8 kHz, which the codes do not hold: a stage guesses its level from the gains."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from scipy import fft
from torch import Tensor, nn

from .analysis import power_of, spectrum
from .augment import SPEECH_RMS, band_limit, random_response, remove_rumble
from .corpus import Batch, Corpus
from .fitting import fit
from .framing import HOP, MARGIN, RATE
from .layers import Shape, Stage
from .pitch import Floats
from .synthesis import GAINS, hop_amplitudes, log_gains

# Bands of 1 kHz from 8 to 16 kHz. The stage gives a gain at each band's edges.
BANDS = 8
CLIPS, CLIP_FRAMES = 16, 24
BATCHES_PER_MINUTE = 80
FLOOR = 1e-9
UNTRAINED_BIAS = -4
# A band this far below its neighbour was removed by a low-pass filter.
CLIFF = 10 ** (-18 / 10)

# Passes clips through a codec, and gives each hop's controls and each frame's level.
Decode = Callable[[Batch], tuple[Tensor, Tensor]]


def new_treble() -> Stage:
    """Makes next to no sound until it is trained."""
    treble = Stage(GAINS, Shape(64, 1, 16), BANDS + 1, output_gain=0.02)
    nn.init.constant_(treble.output.bias, UNTRAINED_BIAS)
    return treble


def _recorded_bands(bins: Floats) -> int:
    """How many of the bands the recording holds whole, from its power up to 16 kHz."""
    quarters = np.array([part.mean() for part in np.array_split(bins, 8 * BANDS)]).reshape(-1, 4)
    below, top = quarters[BANDS - 2 : -1].mean(1), quarters[BANDS - 1 :, -1]
    return max(0, int(np.cumprod(top > CLIFF * below).sum()) - 1)


def split_bands(audio: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """Two rows at RATE: a variation's lower band, and its upper band shifted down by 8 kHz.

    Bands that the recording lacks are left empty, and a recording that lacks all gives no rows.
    """
    size = fft.next_fast_len(len(audio), real=True)
    half = BANDS * fft.next_fast_len(int(size * 2 ** rng.uniform(-0.1, 0.1) * RATE / rate / 16))
    bins = fft.rfft(audio, size)[: 2 * half]
    bins = np.pad(bins, (0, 2 * half - len(bins)))
    recorded = _recorded_bands(np.abs(bins) ** 2)
    if not recorded:
        return np.zeros((2, 0), np.float32)
    lower, upper = np.split(bins * random_response(2 * half, rng.uniform(0, 2), 0, rng), 2)
    upper[recorded * half // BANDS :] = 0
    # Resamplers differ in how much they leave below 8 kHz.
    lower *= np.interp(np.linspace(0, 8, half), [rng.uniform(7.2, 7.9), 8], [1, 0])
    if rng.random() < 0.08:
        lower, upper = lower * band_limit(half, rng), 0 * upper
    low, high = fft.irfft(lower, 2 * half), fft.irfft(upper, 2 * half)
    rows: Floats = np.stack([remove_rumble(low), high]) * (SPEECH_RMS / low.std())
    return rows


def _band_powers(shifted: Tensor) -> Tensor:
    """[clips, hops, BANDS], without the bins that a neighbouring band leaks into."""
    hops = shifted[:, MARGIN - HOP // 2 : HOP // 2 - MARGIN].unfold(1, 2 * HOP, HOP)
    bins = power_of(spectrum(hops, 2 * HOP))[..., :-1]
    bands: Tensor = bins.unflatten(-1, (BANDS, -1))[..., 4:-3].mean(-1)
    return bands


def treble_loss(controls: Tensor, truth: Tensor, unit: Tensor) -> Tensor:
    gains = log_gains(controls)
    guess = torch.exp(gains[..., 1:] + gains[..., :-1]) * unit
    # An empty band is unknown, unless all are empty, as in a telephone call.
    known = truth >= 1e-6 * truth.amax(-1, keepdim=True)
    guess, truth = guess * known + FLOOR, truth * known + FLOOR
    by_hop = ((guess / FLOOR) ** 0.15 - (truth / FLOOR) ** 0.15).abs().mean()
    # Errors by hop alone are least for a guess that is too faint on the whole.
    by_clip = (guess.mean(1) / truth.mean(1)).log().abs().mean()
    return by_hop + 0.3 * by_clip


@torch.no_grad()
def _examples(decode: Decode, corpus: Corpus) -> tuple[Tensor, Tensor]:
    """Each hop's gains, and its upper bands' powers. The last column is the level's power."""
    batch = corpus.draw(CLIPS, CLIP_FRAMES)
    assert batch.target is not None
    controls, level = decode(batch)
    powers = torch.cat([_band_powers(batch.target), hop_amplitudes(level) ** 2], -1)
    return controls[..., :GAINS].half(), powers


def train_treble(treble: Stage, decode: Decode, corpus: Corpus, minutes: float, work: Path) -> None:
    count = min(minutes * BATCHES_PER_MINUTE, corpus.frames / (CLIPS * CLIP_FRAMES))
    examples = [_examples(decode, corpus) for _ in range(max(1, int(count)))]
    gains, powers = (torch.cat(column) for column in zip(*examples, strict=True))

    def loss_at(_: float) -> Tensor:
        chosen = torch.randint(len(gains), (CLIPS,))
        return treble_loss(treble(gains[chosen].float()), *powers[chosen].split([BANDS, 1], -1))

    if (treble.output.bias == UNTRAINED_BIAS).all():
        nn.init.zeros_(treble.output.bias)
    fit(treble, loss_at, minutes, 3e-3, work / "treble.pt")
