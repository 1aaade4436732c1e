"""The peer of moss-nano's decoder: one frame's step in PyTorch, exported to ONNX Runtime.

The caches are rings that the caller writes, so no step copies them.
"""

import time
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import QuantType, quantize_dynamic
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from tests.harness.synthetic import DECODER

HEADS, HEAD, WIDTH = 4, 64, 256
TOKENS = (4, 8, 16, 32)
WINDOWS = tuple(round(12.5 * n * stage.seconds) for n, stage in zip(TOKENS, DECODER, strict=True))
LAYER_STAGES = [index for index, stage in enumerate(DECODER) for _ in range(stage.layers)]

Floats = NDArray[np.float32]


def _rotated(x: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    a, b = x[..., 0::2], x[..., 1::2]
    return torch.stack([a * cosines - b * sines, a * sines + b * cosines], -1).flatten(-2)


class Step(torch.nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.stored = load_file(folder / "model-00001-of-00001.safetensors")
        for name, values in self.stored.items():
            if name.startswith("decoder") and values.ndim == 2:
                self.register_buffer(name.replace(".", "_"), values.T.contiguous())

    def mapped(self, name: str, x: Tensor) -> Tensor:
        return x @ self.get_buffer(f"{name}.weight".replace(".", "_"))

    def normed(self, name: str, x: Tensor) -> Tensor:
        return functional.layer_norm(
            x, [WIDTH], self.stored[f"{name}.weight"], self.stored[f"{name}.bias"]
        )

    def layer(self, name: str, x: Tensor, place: list[Tensor], cache: list[Tensor]) -> list[Tensor]:
        (cosines, sines, mask), (keys, values) = place, cache
        mixed = self.mapped(f"{name}.self_attn.in_proj", self.normed(f"{name}.norm1", x))
        q, k, v = mixed.reshape(-1, 3, HEADS, HEAD).permute(1, 2, 0, 3).unbind()
        q, k = _rotated(q, cosines, sines) / 8, _rotated(k, cosines, sines).transpose(1, 2)
        weights = (torch.cat([q @ keys, q @ k], -1) + mask).softmax(-1)
        old, new = weights.split([values.shape[1], v.shape[1]], -1)
        heard = (old @ values + new @ v).transpose(0, 1).reshape(-1, WIDTH)
        x = x + self.stored[f"{name}.layer_scale_1.scale"] * self.mapped(
            f"{name}.self_attn.out_proj", heard
        )
        wide = functional.gelu(self.mapped(f"{name}.ffn.0", self.normed(f"{name}.norm2", x)))
        return [
            x + self.stored[f"{name}.layer_scale_2.scale"] * self.mapped(f"{name}.ffn.2", wide),
            k,
            v,
        ]

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        x, places, caches, added = inputs[0], list(inputs[1:13]), list(inputs[13:]), list[Tensor]()
        for index, stage in enumerate(DECODER):
            name = f"decoder.{2 * index + 1}"
            x = x.reshape(x.shape[0], -1, stage.patch).transpose(1, 2).reshape(TOKENS[index], -1)
            x = self.mapped(f"{name}.input_proj", x)
            for layer in range(stage.layers):
                place, cache = (
                    places[3 * index : 3 * index + 3],
                    caches[len(added) : len(added) + 2],
                )
                x, *new = self.layer(f"{name}.transformer.layers.{layer}", x, place, cache)
                added += new
            x = self.mapped(f"{name}.output_proj", x)
        return [x.reshape(-1, 2), *added]


def _place(frame: int, tokens: int, window: int) -> list[Floats]:
    """A stage's cosines and sines, and its mask over the ring and then the new tokens."""
    start = frame * tokens
    queries = start + np.arange(tokens)[:, None]
    keys = np.append(start - 1 - (start - 1 - np.arange(window)) % window, queries)
    angles = queries * 1e4 ** (-np.arange(HEAD // 2) / (HEAD // 2))
    mask = np.where((keys >= 0) & (keys <= queries) & (queries - keys < window), 0, -np.inf)
    return [x.astype(np.float32) for x in (np.cos(angles), np.sin(angles), mask)]


def _empty_caches() -> list[Floats]:
    shapes = ([(HEADS, HEAD, WINDOWS[s]), (HEADS, WINDOWS[s], HEAD)] for s in LAYER_STAGES)
    return [np.zeros(shape, np.float32) for pair in shapes for shape in pair]


def _inputs(frame: int, latent: Floats, caches: list[Floats]) -> list[Floats]:
    places = (_place(frame, *sizes) for sizes in zip(TOKENS, WINDOWS, strict=True))
    return [latent[None], *(x for place in places for x in place), *caches]


def export(folder: Path) -> dict[str, Path]:
    """Returns the model at each precision. int8 is ONNX Runtime's dynamic quantisation."""
    paths = {precision: folder / f"{precision}.onnx" for precision in ("f32", "int8")}
    example = tuple(map(torch.from_numpy, _inputs(0, np.zeros(768, np.float32), _empty_caches())))
    torch.onnx.export(Step(folder).eval(), example, paths["f32"], dynamo=False, opset_version=20)
    quantize_dynamic(
        paths["f32"],
        paths["int8"],
        per_channel=True,
        reduce_range=True,
        weight_type=QuantType.QInt8,
    )
    return paths


class Decoder:
    def __init__(self, path: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(path, options)
        self.names = [port.name for port in self.session.get_inputs()]
        self.caches, self.frame = _empty_caches(), 0

    def step(self, latent: Floats) -> tuple[Floats, float]:
        """Returns the audio, and the seconds spent inside the runtime."""
        inputs = dict(zip(self.names, _inputs(self.frame, latent, self.caches), strict=True))
        began = time.perf_counter()
        audio, *added = self.session.run(None, inputs)
        seconds = time.perf_counter() - began
        for layer, stage in enumerate(LAYER_STAGES):
            start = self.frame * TOKENS[stage] % WINDOWS[stage]
            slots = slice(start, start + TOKENS[stage])
            self.caches[2 * layer][:, :, slots] = added[2 * layer]
            self.caches[2 * layer + 1][:, slots] = added[2 * layer + 1]
        self.frame += 1
        return audio, seconds
