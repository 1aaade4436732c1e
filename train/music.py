"""Trains the classifier: python -m train.music --music DIR... --speech DIR... --noise DIR...

The features mirror dsp/signal/texture.c, and the network models/classifier.c.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save_file
from scipy import fft, ndimage, signal
from torch import Tensor, nn

from .music_scenes import FRAME, RATE, Floats, Scenes, load_clips

WINDOW, HOP, SMOOTHING = 1024, 640, 9
LEVEL_EDGES = [4, 8, 12, 17, 24, 33, 46, 64, 86, 116, 152, 200, 256]
DETAIL_EDGES = [4, 20, 48, 112, 256]
LAGS = [1, 2, 4, 8]
PEAK_DECAY = 0.02
COMB_BINS, COMB_BANDS, COMBS = slice(4, 132), 4, 80
WIDTH, DILATIONS = 56, [1, 2, 4, 8, 16]


def _sums(values: Floats, edges: list[int]) -> Floats:
    return np.add.reduceat(values[:, : edges[-1]], edges[:-1], 1)


def _combs() -> Floats:
    """[COMBS, bins]: 1 at the harmonics of pitches from 70 to 500 Hz, and -1 between them."""
    hertz = 70 * 2 ** (np.arange(COMBS)[:, None] / 28)
    order = np.arange(260)[COMB_BINS] * (RATE / WINDOW) / hertz
    return np.cos(2 * np.pi * np.maximum(order, 0.5)).astype(np.float32)


def _by_band(values: Floats) -> Floats:
    sums: Floats = values.reshape(len(values), COMB_BANDS, -1).sum(2)
    return sums


def _voices(power: Floats, detail: Floats, smooth: Floats) -> Floats:
    """[halves, 15]: how well one pitch explains the peaks, and a second one those that are left."""
    power, detail, smooth = (x[:, COMB_BINS] for x in (power, detail, smooth))
    combs, slope = _combs(), np.linspace(1, 0.25, power.shape[1], dtype=np.float32)
    peaks = detail * np.exp(0.1 * (smooth - smooth.max(1, keepdims=True)))
    fits = (peaks * slope) @ combs.T
    first = fits.argmax(1)
    between = np.maximum(0.3 - combs[first], 0)
    rest = np.maximum(peaks, 0) * between
    refits = (rest * slope) @ combs.T
    second = refits.argmax(1)
    old_first, old_second = (np.pad(x, (1, 0))[:-1] for x in (first, second))
    leaps = np.abs([first - old_first, first - old_second, second - old_second]).T
    parts = [
        _by_band(peaks * combs[first]) / 12,
        np.log(_by_band(power * between) / _by_band(power) + 1e-4) / 2 + 1,
        fits.max(1) / 25,
        refits.max(1) / 4,
        rest.sum(1) / 10,
        first / 20 - 2,
        np.minimum(leaps, 12) / 6 - 1,
    ]
    return np.column_stack(parts)


def features(audio: Floats) -> Floats:
    """[frames, 76], for whole frames of 80 ms at 16 kHz."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(audio, (WINDOW - HOP, 0)), WINDOW)
    hann = (signal.get_window("hann", WINDOW) / np.sqrt(WINDOW * 3 / 8)).astype(np.float32)
    power = np.abs(fft.rfft(windows[::HOP] * hann)[:, :260]) ** 2
    power += 1e-6 * power.mean(1, keepdims=True) + 1e-10
    smooth = ndimage.uniform_filter1d(np.log(power), SMOOTHING)
    detail = np.maximum(np.log(power) - smooth, -2)
    energy, bands = _sums(detail**2, DETAIL_EDGES) + 1, _sums(power, LEVEL_EDGES)
    likeness = []
    for lag in LAGS:
        old = np.pad(detail, ((lag, 0), (0, 0)))[:-lag]
        scale = np.sqrt(energy * (_sums(old**2, DETAIL_EDGES) + 1))
        likeness.append((_sums(detail * old, DETAIL_EDGES) / scale)[1::2])
    both = bands[::2] + bands[1::2]
    level = np.log(both.sum(1, keepdims=True))
    fall = PEAK_DECAY * np.arange(len(level))[:, None]
    peak = np.maximum.accumulate(level + fall) - fall
    parts = [
        (np.log(both) - level) / 4 + 1,
        np.log(bands[1::2] / bands[::2]) / 2,
        np.sqrt(energy[1::2] / np.diff(DETAIL_EDGES)) - 1,
        *(2 * each for each in likeness),
        (level - peak) / 4,
        level / 8,
        _voices(power, detail, smooth).reshape(len(level), -1),
    ]
    return np.hstack(parts).astype(np.float32)


class Detector(nn.Module):
    """Dilated convolutions, which see 2.5 s either way."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.input, self.output = nn.Conv1d(inputs, WIDTH, 1), nn.Conv1d(WIDTH, 2, 1)
        self.layers = nn.ModuleList(
            nn.Conv1d(WIDTH, WIDTH, 3, padding=step, dilation=step) for step in DILATIONS
        )

    def forward(self, frames: Tensor) -> Tensor:
        state = self.input(frames.transpose(1, 2)).relu()
        for layer in self.layers:
            state = state + layer(state).relu()
        scores: Tensor = self.output(state).transpose(1, 2)
        return scores


def fit(inputs: NDArray[np.float32], labels: NDArray[np.float32], steps: int) -> Detector:
    """Each frame has two labels: music, and overlap. Each is 1, 0, or -1 if either would do."""
    model = Detector(inputs.shape[2])
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=steps)
    for step in range(steps):
        # Short crops teach it the start and end of a recording.
        rows, length = np.random.randint(len(inputs), size=24), np.random.choice([25, 120, 200])
        crop = slice(start := np.random.randint(inputs.shape[1] - length), start + length)
        frames, wanted = (torch.from_numpy(each[rows, crop]) for each in (inputs, labels))
        logits = model(frames + 0.1 * torch.randn_like(frames))
        loss = nn.functional.binary_cross_entropy_with_logits(
            logits, 0.005 + 0.99 * wanted.clamp(min=0), (wanted >= 0).float()
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.4f}", flush=True)
    return model


def export(model: Detector, path: Path) -> None:
    """Each weight is [outputs, taps, inputs]."""
    tensors = {
        name: (values.transpose(1, 2) if values.ndim == 3 else values).half().contiguous()
        for name, values in model.state_dict().items()
    }
    save_file(tensors, path, {"family": "speechd-music-1"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for kind in "music", "speech", "noise":
        parser.add_argument(f"--{kind}", type=Path, nargs="+", required=True, metavar="DIR")
    parser.add_argument("--scenes", type=int, default=6000, help="of 20 s each")
    parser.add_argument("--steps", type=int, default=12000)
    parser.add_argument("--output", type=Path, default=Path("models/builtin/music.safetensors"))
    options = parser.parse_args()
    np.random.seed(0)
    torch.manual_seed(0)
    scenes = Scenes(
        *(
            [load_clips(folder) for folder in folders]
            for folders in (options.music, options.speech, options.noise)
        )
    )
    made = (scenes.make(250) for _ in range(options.scenes))
    pairs = [(features(audio), labels[FRAME // 2 :: FRAME].copy()) for audio, labels in made]
    inputs, labels = (np.stack(each) for each in zip(*pairs, strict=True))
    export(fit(inputs, labels, options.steps), options.output)


if __name__ == "__main__":
    main()
