"""Model-written sentences and their right readings, through --phonemes.

In tests/readings, {written=>reading} is a token and a pattern for its words. In a reading, a
capital is a letter's name, and ~l.ay.v is any word with those sounds. The other words must be read
as they are written. set-aside.txt is a random quarter that the rules were not tuned on.
"""

import re

import pytest

from ..support import ROOT

TOKEN = re.compile(r"\{(.*?)=>(.*?)\}")
PART = re.compile(r"~[a-z1.]+|[A-Za-z][A-Za-z']*\??")


def cases(name):
    return (ROOT / "tests/readings" / name).read_text().splitlines()


def written(case):
    return TOKEN.sub(r"\1", case).replace(r"\n", "\n").replace(r"\r", "\r")


def word_pattern(part):
    word = part[0]
    if word.startswith("~"):
        sounds = (sound if "1" in sound else sound + "1?" for sound in word[1:].split("."))
        return r"\S+/(\S+\.)?" + r"\.".join(sounds) + r"(\.\S+)?"
    return "a/ey1" if word == "A" else word.lower() + r"/\S+"


def pattern(case):
    pieces = TOKEN.split(case)
    readings = (
        f"({piece})" if place % 3 else " ".join(re.findall(r"[a-z][a-z']*", piece.lower()))
        for place, piece in enumerate(pieces)
        if place % 3 != 1
    )
    return PART.sub(word_pattern, " ".join(filter(None, readings)))


def spoken(program, text, *options):
    """Each word as word/s.ou.nds."""
    lines = program.run("--phonemes", "-", *options, given=text.encode()).decode().splitlines()
    words = re.sub("[,.?]", "", " ".join(lines[::2])).lower().split()
    sounds = " | ".join(lines[1::2]).replace(" ", ".").split(".|.")
    return " ".join(f"{word}/{sound}" for word, sound in zip(words, sounds, strict=True))


def misreadings(program, name):
    readings = ((case, spoken(program, written(case))) for case in cases(name))
    return [(case, said) for case, said in readings if not re.fullmatch(pattern(case), said)]


@pytest.mark.full
@pytest.mark.parametrize("name", ["tuning.txt", "set-aside.txt", "more.txt"])
def test_sentences_are_read_rightly(fast, name):
    assert misreadings(fast, name) == []
