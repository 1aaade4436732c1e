"""A loss on the features of a speech recogniser, Whisper's encoder, which keeps words clear."""

import itertools
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from .framing import HOP, RATE
from .layers import FAST_TYPE, reduced_precision
from .loss import power_spectra

PREFIX = "model.encoder."
WINDOW, HEAD_SIZE = 400, 64


def _slaney_filters(bands: int) -> Tensor:
    """[bins, bands], evenly spaced below 1 kHz and logarithmic above, each of unit area."""
    mels = torch.linspace(0, 45.2456, bands + 2)
    edges = torch.where(mels < 15, mels * 200 / 3, 1000 * torch.exp((mels - 15) / 14.545))
    hertz = torch.linspace(0, RATE / 2, WINDOW // 2 + 1)[:, None]
    rising = (hertz - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - hertz) / (edges[2:] - edges[1:-1])
    return torch.minimum(rising, falling).clamp_min(0) * 2 / (edges[2:] - edges[:-2])


class Listener:
    def __init__(self, folder: Path) -> None:
        with safe_open(folder / "model.safetensors", "pt") as stored:
            names = [name for name in stored.keys() if name.startswith(PREFIX)]  # noqa: SIM118
            self.weights = {
                name.removeprefix(PREFIX): stored.get_tensor(name).to(
                    torch.get_default_device(), torch.float32 if "norm" in name else FAST_TYPE
                )
                for name in names
            }
        if "conv1.weight" not in self.weights:
            raise SystemExit(f"{folder} holds no Whisper model")
        self.filters = _slaney_filters(self.weights["conv1.weight"].shape[1])

    def _pair(self, name: str) -> tuple[Tensor, Tensor | None]:
        return self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")

    def _layer(self, x: Tensor, layer: str) -> Tensor:
        def linear(name: str, inputs: Tensor) -> Tensor:
            return functional.linear(inputs, *self._pair(f"{layer}.{name}"))

        def norm(name: str, inputs: Tensor) -> Tensor:
            return functional.layer_norm(inputs, x.shape[-1:], *self._pair(f"{layer}.{name}"))

        normal = norm("self_attn_layer_norm", x)
        q, k, v = (
            linear(f"self_attn.{part}_proj", normal).unflatten(-1, (-1, HEAD_SIZE)).transpose(1, 2)
            for part in "qkv"
        )
        # On sequences this short, PyTorch's fused attention is slower.
        mixed = (((q * HEAD_SIZE**-0.5) @ k.mT).softmax(-1) @ v).transpose(1, 2).flatten(2)
        x = x + linear("self_attn.out_proj", mixed)
        return x + linear("fc2", functional.gelu(linear("fc1", norm("final_layer_norm", x))))

    def features(self, audio: Tensor) -> list[Tensor]:
        """Each layer's output, [clips, 50 tokens a second, width]."""
        mel = power_spectra(audio, WINDOW, HOP) @ self.filters * (0.375 * WINDOW)
        x = (torch.log10(mel + 1e-7).transpose(1, 2) + 4) / 4
        with reduced_precision(x):
            x = functional.gelu(functional.conv1d(x, *self._pair("conv1"), padding=1))
            x = functional.gelu(functional.conv1d(x, *self._pair("conv2"), stride=2, padding=1))
            x = x.mT.contiguous() + self.weights["embed_positions.weight"][: x.shape[-1]]
            outputs = []
            for layer in map("layers.{}".format, itertools.count()):
                if f"{layer}.fc1.weight" not in self.weights:
                    break
                x = self._layer(x, layer)
                outputs.append(x)
        return outputs

    def distance(self, decoded: Tensor, original: Tensor) -> Tensor:
        """The features' mean error, relative to how much they differ from clip to clip."""
        errors = [
            functional.l1_loss(ours, theirs) / (theirs - theirs.mean(0)).abs().mean()
            for ours, theirs in zip(self.features(decoded), self.features(original), strict=True)
        ]
        return torch.stack(errors).mean()
