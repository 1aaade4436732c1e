"""Reads Festival's CMUdict, and packs it for the product (models/voice/model.c)."""

import re
from pathlib import Path

import torch
from torch import Tensor

from .phonemes import NAMES, STRESSED, Sounds, is_vowel, parse

FESTIVAL = Path("/usr/share/festival/dicts/cmu/cmudict-0.4.out")
BLOCK_WORDS = 32
VERB_MARK = "+"

# A word's usual sounds, and then its sounds as a verb if they differ.
Lexicon = dict[str, list[Sounds]]


def _syllables(text: str) -> Sounds:
    sounds = []
    for names, stress in re.findall(r"\(\(([a-z ]+)\) (\d)\)", text):
        sounds += [s + STRESSED * (stress != "0" and is_vowel(s)) for s in parse(names)]
    return tuple(sounds)


def read_festival(path: Path = FESTIVAL) -> Lexicon:
    readings: dict[str, dict[bool, Sounds]] = {}
    for word, kind, text in re.findall(r'^\("([A-Za-z]+)" (\w+) (.*)', path.read_text(), re.M):
        readings.setdefault(word.lower(), {}).setdefault(kind == "v", _syllables(text))
    return {
        word: list(dict.fromkeys(kinds[verb] for verb in sorted(kinds)))
        for word, kinds in readings.items()
    }


def read_lexicon() -> Lexicon:
    lexicon = read_festival()
    for line in Path(__file__).with_name("additions.txt").read_text().splitlines():
        if not line.startswith("#"):
            word, readings = line.split(" ", 1)
            lexicon[word] = [parse(reading) for reading in readings.split(",")]
    return lexicon


def _clitic(ending: str, last: int) -> Sounds:
    name = NAMES[last % STRESSED]
    if ending != "s":
        sound = {"ll": "l", "ve": "v", "d": "d", "re": "r"}[ending]
        return parse(sound if is_vowel(last) else f"ax {sound}")
    if name in ("s", "z", "sh", "zh", "ch", "jh"):
        return parse("ih z")
    return parse("s" if name in ("p", "t", "k", "f", "th") else "z")


def look_up(lexicon: Lexicon, word: str) -> list[Sounds]:
    stem, _, ending = word.rpartition("'")
    if word not in lexicon and ending in ("s", "ll", "ve", "d", "re"):
        return [sounds + _clitic(ending, sounds[-1]) for sounds in lexicon.get(stem, [])]
    return lexicon.get(word, [])


def _changed_end(before: bytes, now: bytes) -> bytes:
    shared = max(size for size in range(len(now)) if before[:size] == now[:size])
    return bytes([shared]) + now[shared:-1] + bytes([now[-1] | 128])


def pack(lexicon: Lexicon) -> tuple[Tensor, Tensor]:
    """Returns the sorted entries, and where each block of them starts, in four bytes.

    An entry is a word and then its sounds, both front-coded: the length of the prefix shared with
    the previous entry in the block, then the other bytes, the last with its top bit set.
    """
    entries = sorted(
        ((word + VERB_MARK * verb).encode(), bytes(sounds))
        for word, readings in lexicon.items()
        for verb, sounds in enumerate(readings)
    )
    packed, starts = bytearray(), bytearray()
    for index, entry in enumerate(entries):
        before = entries[index - 1] if index % BLOCK_WORDS else (b"", b"")
        if index % BLOCK_WORDS == 0:
            starts += len(packed).to_bytes(4, "little")
        packed += b"".join(map(_changed_end, before, entry))
    return torch.frombuffer(packed, dtype=torch.int8), torch.frombuffer(starts, dtype=torch.int8)
