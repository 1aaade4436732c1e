"""Turns examples into targets for each hop, and draws batches of them."""

import itertools
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ..framing import CODEBOOKS, HOPS
from ..pulse1 import Codec
from .examples import Example
from .network import Timing
from .phonemes import FIRST_VOWEL, STRESSED
from .planes import decode_planes, hop_levels, point_hertz, polished

LONGEST_CLIP, LONGEST_TOKEN = 40 * HOPS, 60  # in hops
CONTEXT_TOKENS, NEAR_LENGTHS = 16, 40


@dataclass
class Batch:
    tokens: Tensor  # [clips, tokens]
    present: Tensor
    timing: Timing
    mask: Tensor  # [clips, hops]: 1 until the example ends
    planes: Tensor
    pitch: Tensor
    voicing: Tensor


@torch.no_grad()
def _decode(codec: Codec, codes: Tensor) -> tuple[Tensor, Tensor]:
    """The planes and the pitch of every hop. Pieces overlap, to give the decoder its history."""
    kept, history = 64, 12
    places = torch.arange(0, len(codes), kept)[:, None] + torch.arange(-history, kept)
    planes, pitch = [], []
    for pieces in codes[places.clamp(0, len(codes) - 1)].split(4):
        frames = codec.meaning(pieces, torch.full((len(pieces),), CODEBOOKS))
        planes.append(decode_planes(codec.decoder, frames)[:, history * HOPS :].flatten(0, 1))
        pitch.append(frames.pitch[:, history:].flatten())
    return torch.cat(planes), torch.cat(pitch)


def _smooth(x: Tensor, kernel: Tensor) -> Tensor:
    return functional.pad(x, (len(kernel) // 2,) * 2).unfold(0, len(kernel), 1).mul(kernel).sum(-1)


def without_room_noise(planes: Tensor) -> Tensor:
    """Subtracts the spectrum of the example's faintest hops."""
    power = torch.exp(2 * planes).sum(-2)
    inner = power[HOPS + 2 : -2 * HOPS]  # without the silence that was added
    faintest = inner.log().mean(-1).topk(len(inner) // 24 + 1, largest=False).indices
    kept = (1 - 1.5 * inner[faintest].mean(0) / power).clamp_min(0.06)
    return planes + kept.log()[:, None] / 2


def _voicing(planes: Tensor) -> Tensor:
    pulse, noise = (torch.exp(2 * planes) * (point_hertz() < 1200)).sum(-1).unbind(-1)
    return (pulse / (pulse + 2 * noise + 2e-3)).square()


def _steady_pitch(pitch: Tensor, voicing: Tensor) -> tuple[Tensor, Tensor]:
    """Interpolates across unvoiced hops and octave errors, whose pitch would leak the voicing."""
    centre = (pitch * voicing).sum() / voicing.sum().clamp_min(1e-6)
    weight = voicing * ((pitch - centre).abs() < 0.65)
    away = torch.arange(-40, 41).abs()
    kernel = torch.exp(-away.square() / 3) + 3e-3 * torch.exp(-away / 6)
    total, mass = _smooth(pitch * weight, kernel), _smooth(weight, kernel)
    return (total + 1e-6 * centre) / (mass + 1e-6), weight


class Corpus:
    """All examples, concatenated."""

    def __init__(self, examples: list[Example], codec: Codec) -> None:
        self.by_length = torch.tensor([e.edges[-1] - e.edges[0] for e in examples]).argsort()
        firsts = [0, *itertools.accumulate(HOPS * len(e.codes) for e in examples)]
        spans = [
            (first + a, first + b)
            for first, e in zip(firsts, examples, strict=False)
            for a, b in itertools.pairwise(e.edges)
        ]
        self.starts, self.ends = torch.tensor(spans).T.contiguous()
        self.tokens = torch.tensor([token for e in examples for token in e.tokens])
        self.bounds = torch.tensor([0, *itertools.accumulate(len(e.tokens) for e in examples)])
        codes = torch.cat([e.codes for e in examples]).long()
        self.planes, self.pitch = _decode(codec, codes)
        self.voicing = torch.zeros_like(self.pitch)
        for span in itertools.starmap(slice, itertools.pairwise(firsts)):
            self.planes[span] = polished(without_room_noise(self.planes[span]))
            steady = _steady_pitch(self.pitch[span], _voicing(self.planes[span]))
            self.pitch[span], self.voicing[span] = steady
        self._fade_pauses()

    def _fade_pauses(self) -> None:
        """Attenuates pauses: the text cannot predict breaths and clicks, which average to hiss."""
        hops = torch.arange(len(self.pitch))
        token = (torch.searchsorted(self.starts, hops, right=True) - 1).clamp_min(0)
        pause = self.tokens[token] % STRESSED < FIRST_VOWEL
        depth = (2 * _smooth(pause.float(), torch.full((11,), 1 / 11)) - 1).clamp_min(0)
        self.planes -= 1.5 * (depth * (hop_levels(self.planes) < 12))[:, None, None]

    def _choose(self, hops: int) -> tuple[Tensor, int]:
        """Examples of similar length, to limit padding, and a clip length for them."""
        middle = int(torch.randint(len(self.by_length), ()))
        near = self.by_length[max(middle - NEAR_LENGTHS, 0) : middle + NEAR_LENGTHS]
        own = self.ends[self.bounds[near + 1] - 1] - self.starts[self.bounds[near]]
        length = min(int(own.median()) // HOPS * HOPS, LONGEST_CLIP)
        return near[torch.randperm(len(near))[: hops // length], None], length

    def draw(self, hops: int) -> Batch:
        """A batch of about `hops` hops. Clips start at any hop, and some are time-stretched."""
        chosen, length = self._choose(hops)
        place, kind, change = torch.rand(3, len(chosen), 1)
        speed = torch.exp2((2 * change - 1) * (0.15 * (kind < 0.4) + 0.85 * (kind < 0.06)))
        first, last = self.bounds[chosen], self.bounds[chosen + 1] - 1
        begin, end = self.starts[first], self.ends[last]
        start = begin + (place * (end - begin - length * speed).clamp_min(HOPS)).long()
        times = start + (speed * torch.arange(length)).double()
        hop = times.long().minimum(end - 1)
        owner = torch.searchsorted(self.starts, hop, right=True) - 1
        first = first.maximum(owner[:, :1] - CONTEXT_TOKENS)
        last = last.minimum(owner[:, -1:] + CONTEXT_TOKENS)
        index = first + torch.arange(int((last - first).max()) + 1)
        present, index = index <= last, index.minimum(last)
        lengths = (self.ends - self.starts).clamp_min(1)
        progress = (times + 0.5 - self.starts[owner]) / lengths[owner]
        log_lengths = lengths[index].clamp_max(LONGEST_TOKEN).log()
        after, part = (hop + 1).minimum(end - 1), times.frac().float()
        return Batch(
            self.tokens[index],
            present,
            Timing(log_lengths, owner - first, progress.float(), speed),
            (times < end).float(),
            torch.lerp(self.planes[hop], self.planes[after], part[..., None, None]),
            torch.lerp(self.pitch[hop], self.pitch[after], part),
            self.voicing[hop],
        )
