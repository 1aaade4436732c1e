"""The symbols that a voice reads (models/voice/phonemes.h).

A token has a symbol's number in its low bits, and flags in the higher ones.
"""

import torch
from torch import Tensor

VOWELS = "aa ae ah ao aw ax ay eh er ey ih iy ow oy uh uw"
CONSONANTS = "b ch d dh f g hh jh k l m n ng p r s sh t th v w y z zh"
NAMES = ["start", "pause", "end", *VOWELS.split(), *CONSONANTS.split()]
START, PAUSE, END, FIRST_VOWEL = range(4)
FIRST_CONSONANT = FIRST_VOWEL + len(VOWELS.split())
STRESSED, WORD_START, WORD_END, BEFORE_PAUSE = (64 << bit for bit in range(4))
FLAGS = 4
NEIGHBOURS = 2
TOKEN_FEATURES = (len(NAMES) + FLAGS) * (2 * NEIGHBOURS + 1)

Sounds = tuple[int, ...]


def parse(text: str) -> Sounds:
    """Reads "hh ax l ow1", where 1 marks stress."""
    return tuple(NAMES.index(n.rstrip("1")) + STRESSED * n.endswith("1") for n in text.split())


def is_vowel(token: int) -> bool:
    return FIRST_VOWEL <= token % STRESSED < FIRST_CONSONANT


def word_tokens(sounds: Sounds, before_pause: bool) -> list[int]:
    tokens = [sound + BEFORE_PAUSE * before_pause for sound in sounds]
    tokens[0] += WORD_START
    tokens[-1] += WORD_END
    return tokens


def features(tokens: Tensor, present: Tensor) -> Tensor:
    """[texts, tokens, TOKEN_FEATURES]: each token with its neighbours, one-hot."""
    symbols = tokens[..., None] % STRESSED == torch.arange(len(NAMES))
    flags = (tokens[..., None] // STRESSED >> torch.arange(FLAGS)) % 2 == 1
    own = (torch.cat([symbols, flags], -1) & present[..., None]).float()
    padded = torch.nn.functional.pad(own, (0, 0, NEIGHBOURS, NEIGHBOURS))
    return padded.unfold(1, 2 * NEIGHBOURS + 1, 1).transpose(2, 3).flatten(2)
