"""The letter-to-sound network, for words that the lexicon lacks (models/voice/model.c).

Each letter has two slots, and each slot holds a sound or nothing. A word is read from its end,
since its suffix decides its stress.
"""

import zlib
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from ..layers import Shape, Stage
from .lexicon import Lexicon
from .phonemes import NAMES, STRESSED, Sounds

LETTERS, ALPHABET, NEIGHBOURS, SLOTS = 24, 26, 4, 2
CHOICES = 2 * len(NAMES)  # nothing is 0, and the second half is stressed
LETTER_GAIN, IMPOSSIBLE = 4, -1e4
SECOND_SLOT_COST = 2  # so that a lone sound always takes the first


def new_letters() -> Stage:
    return Stage(ALPHABET * (2 * NEIGHBOURS + 1), Shape(128, 2, LETTERS), SLOTS * CHOICES, 0.2)


def held_out(word: str) -> bool:
    return zlib.crc32(word.encode()) % 20 == 0


def _reversed(rows: Iterable[Iterable[int]]) -> Tensor:
    packed = bytearray(b"".join(bytes(row)[::-1].ljust(LETTERS, b"\0") for row in rows))
    return torch.frombuffer(packed, dtype=torch.uint8).view(-1, LETTERS).long()


def _spell(words: list[str]) -> Tensor:
    return _reversed(word.encode() for word in words) % 32


def _logits(stage: Stage, spelled: Tensor) -> Tensor:
    own = LETTER_GAIN * (spelled[..., None] == torch.arange(1, ALPHABET + 1)).float()
    padded = functional.pad(own, (0, 0, NEIGHBOURS, NEIGHBOURS))
    logits: Tensor = stage(padded.unfold(1, 2 * NEIGHBOURS + 1, 1).transpose(2, 3).flatten(2))
    return logits.reshape(len(spelled), -1, CHOICES)


def usable(lexicon: Lexicon) -> dict[str, Sounds]:
    return {
        word: sounds
        for word, (sounds, *_) in lexicon.items()
        if word.isalpha() and len(word) <= LETTERS and len(sounds) <= min(LETTERS, 2 * len(word))
    }


class Spellings:
    def __init__(self, lexicon: Lexicon) -> None:
        words = {word: sounds for word, sounds in usable(lexicon).items() if not held_out(word)}
        self.spelled = _spell(list(words))
        sounds = _reversed(words.values())
        self.choices = sounds % STRESSED + len(NAMES) * (sounds // STRESSED)
        self.lengths = (self.spelled > 0).sum(1)

    def loss(self, stage: Stage, count: int) -> Tensor:
        """A CTC-like loss over all alignments of sounds to slots, for words of one length."""
        length = self.lengths[torch.randint(len(self.lengths), ())]
        alike = (self.lengths == length).nonzero()[:, 0]
        chosen = alike[torch.randint(len(alike), (count,))]
        choices, slots = self.choices[chosen], SLOTS * int(length)
        log_probs = _logits(stage, self.spelled[chosen, :length]).log_softmax(-1)
        cost = SECOND_SLOT_COST * (torch.arange(slots) % SLOTS)[:, None]
        sounding = log_probs.gather(2, choices[:, None].expand(-1, slots, -1)) - cost
        placed = (IMPOSSIBLE * (torch.arange(LETTERS + 1) > 0)).expand(count, -1)
        for stay, move in zip(log_probs[..., :1].unbind(1), sounding.unbind(1), strict=True):
            moved = functional.pad(placed[:, :-1] + move, (1, 0), value=IMPOSSIBLE)
            placed = torch.logaddexp(placed + stay, moved)
        return -placed.gather(1, (choices > 0).sum(1, keepdim=True)).mean() / 6


@torch.no_grad()
def sound_out(stage: Stage, words: list[str]) -> list[Sounds]:
    best = _logits(stage, _spell(words)[:, : max(map(len, words))]).argmax(-1)
    sounds = (best % len(NAMES) + STRESSED * (best // len(NAMES))).tolist()
    return [
        tuple(filter(None, row[: SLOTS * len(word)]))[::-1]
        for word, row in zip(words, sounds, strict=True)
    ]


def _edits(ours: Sounds, theirs: Sounds) -> int:
    row = list(range(len(theirs) + 1))
    for i, a in enumerate(ours, 1):
        before, row = row, [i]
        for j, b in enumerate(theirs):
            row.append(
                min(before[j] + (a % STRESSED != b % STRESSED), before[j + 1] + 1, row[j] + 1)
            )
    return row[-1]


def held_out_errors(stage: Stage, lexicon: Lexicon) -> float:
    """The phoneme error rate on the held-out words, ignoring stress."""
    words = {word: sounds for word, sounds in usable(lexicon).items() if held_out(word)}
    wrong = sum(map(_edits, sound_out(stage, list(words)), words.values()))
    return wrong / sum(map(len, words.values()))
