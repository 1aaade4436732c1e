"""The transformer stage that every network is made of (models/nn/stage.c)."""

import functools
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

HEAD_SIZE = 32
ROPE_BASE = 100
UNSEEN = -1e9
COARSE_BITS = 7
# Where the processor multiplies in bf16, a training step takes two thirds of the time.
FAST_TYPE = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


@dataclass(frozen=True)
class Shape:
    width: int
    layers: int
    window: int  # in tokens, the querying token's block included
    block: int = 1  # tokens of one block see each other
    activation: str = "gelu"
    expansion: int = 3  # of the feed-forward branch, in widths
    input_bits: int = 16  # that the program keeps of its layers' inputs; or COARSE_BITS


@functools.cache
def rotations(tokens: int) -> Tensor:
    """Complex [tokens, HEAD_SIZE / 2]."""
    speeds = ROPE_BASE ** -(torch.arange(0, HEAD_SIZE, 2, dtype=torch.float64) / HEAD_SIZE)
    return torch.exp(1j * torch.arange(tokens)[:, None] * speeds).to(torch.complex64)


@functools.cache
def _mask(tokens: int, window: int, block: int) -> Tensor:
    places = torch.arange(tokens)
    age = (places // block * block + block - 1)[:, None] - places
    return torch.where((age >= 0) & (age < window), 0, UNSEEN)


def reduced_precision(x: Tensor) -> torch.autocast:
    """For the networks that only judge, which need less precision than the codec's own."""
    fast = x.is_cuda or FAST_TYPE is torch.bfloat16
    return torch.autocast(x.device.type, torch.bfloat16, fast, cache_enabled=False)


def orthogonal(inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
    linear = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(linear.weight, gain * max(1, outputs / inputs) ** 0.5)
    nn.init.zeros_(linear.bias)
    return linear


def _coarse(x: Tensor) -> Tensor:
    """Rounds each token as quantize_coarse() does. Gradients pass straight through."""
    exact = x.detach()
    least, most = exact.aminmax(dim=-1, keepdim=True)
    step = (most - least).clamp_min(1e-12) / (2**COARSE_BITS - 1)
    error: Tensor = ((exact - least) / step).round_().mul_(step).add_(least).sub_(exact)
    return x + error


def _mix(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    """On sequences this short, PyTorch's fused attention is slower."""
    return torch.add(mask, q @ k.mT, alpha=HEAD_SIZE**-0.5).softmax(-1) @ v


def _mix_in_pieces(q: Tensor, k: Tensor, v: Tensor, shape: Shape) -> Tensor:
    """The same for long sequences: a piece of one window sees only itself and the one before."""
    tokens, piece = q.shape[2], shape.window
    q, k, v = (
        functional.pad(t, (0, 0, 0, -tokens % piece)).unflatten(2, (-1, piece)) for t in (q, k, v)
    )
    k, v = (torch.cat([t.roll(1, 2), t], 3) for t in (k, v))
    mask = _mask(2 * piece, piece, shape.block)[piece:].repeat(q.shape[2], 1, 1)
    mask[0, :, :piece] = UNSEEN
    return _mix(q, k, v, mask).flatten(2, 3)[:, :, :tokens]


class Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.width
        self.shape = shape
        self.attention_norm = nn.LayerNorm(width)
        self.qkv = orthogonal(width, 3 * width, 0.7)
        # Small residual branches make the whole codec start as a linear transform coder.
        self.attention_out = orthogonal(width, width, 0.1)
        self.feed_norm = nn.LayerNorm(width)
        self.feed_in = orthogonal(width, shape.expansion * width)
        self.feed_out = orthogonal(shape.expansion * width, width, 0.1)

    def _map(self, linear: nn.Linear, x: Tensor) -> Tensor:
        """Exact, except while learning."""
        learning = torch.is_grad_enabled() and (linear.weight.requires_grad or x.requires_grad)
        if learning and self.shape.input_bits == COARSE_BITS:
            x = _coarse(x.float())
        kind = FAST_TYPE if learning else torch.float32
        return functional.linear(x.to(kind), linear.weight.to(kind), linear.bias.to(kind))

    def attend(self, x: Tensor) -> Tensor:
        tokens = x.shape[1]
        q, k, v = self._map(self.qkv, x).float().unflatten(-1, (3, -1, HEAD_SIZE)).unbind(2)
        turn = rotations(tokens)[:, None]
        q, k = (
            torch.view_as_real(torch.view_as_complex(t.unflatten(-1, (-1, 2))) * turn).flatten(-2)
            for t in (q, k)
        )
        q, k, v = (t.transpose(1, 2) for t in (q, k, v))
        if tokens >= 4 * self.shape.window:
            mixed = _mix_in_pieces(q, k, v, self.shape)
        else:
            mixed = _mix(q, k, v, _mask(tokens, self.shape.window, self.shape.block))
        return mixed.transpose(1, 2).flatten(2)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self._map(self.attention_out, self.attend(self.attention_norm(x)))
        activation = getattr(functional, self.shape.activation)
        return x + self._map(self.feed_out, activation(self._map(self.feed_in, self.feed_norm(x))))


class Stage(nn.Module):
    """A linear map in, pre-norm layers with a sliding window, and a linear map out."""

    def __init__(self, inputs: int, shape: Shape, outputs: int, output_gain: float = 1.0) -> None:
        super().__init__()
        self.shape = shape
        self.input = orthogonal(inputs, shape.width)
        self.layers = nn.Sequential(*(Layer(shape) for _ in range(shape.layers)))
        self.output = orthogonal(shape.width, outputs, output_gain)

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.output(self.layers(self.input(x)))
        return result
