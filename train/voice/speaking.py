"""Speaks tokens in PyTorch, as models/voice/generator.c does with a seed of 0."""

import torch
from torch import Tensor

from ..framing import HOPS
from .network import Timing, Voice
from .phonemes import END, PAUSE, START

SHORTEST, LONGEST = 3, 40  # in hops
FIXED_LENGTHS = {START: 6, PAUSE: 20, END: 16}


@torch.no_grad()
def perform(voice: Voice, tokens: list[int], speed: float = 1) -> tuple[Tensor, ...]:
    """Each hop's token, pitch and level, for whole frames."""
    text = torch.tensor([tokens])
    states, log_lengths = voice.read(text, torch.ones_like(text, dtype=torch.bool))
    lengths = log_lengths[0].exp().clamp(SHORTEST, LONGEST)
    for symbol, length in FIXED_LENGTHS.items():
        lengths[text[0] == symbol] = length
    ends = lengths.cumsum(0)
    times = (torch.arange(HOPS * int((ends[-1] / speed / HOPS).ceil())) + 0.5) * speed
    owner = torch.searchsorted(ends, times, right=True).clamp_max(len(tokens) - 1)
    progress = 1 - (ends[owner] - times) / lengths[owner]
    timing = Timing(lengths.log()[None], owner[None], progress[None], torch.tensor([[speed]]))
    return voice.spread(states, timing)
