"""voice.dictionary, in the forms that people type."""

# ruff: noqa: RUF001

import pytest

from ..support import listening_voice
from .test_builtin_voice import codes

ENTRIES = "# Names\nSiobhan = her\nNew York = big apple\nUS = the states\nC++ = see\nZoë's = hers\n"
TEXT = "SIOBHAN left New York, the US and us for C++ at zoë’s, not New Yorker"
SAID = "her left big apple, the the states and us for see at hers, not New Yorker"


def given(program, content):
    (program.folder / "words").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    return "--set", "voice.dictionary=words"


def with_entries(form):
    pairs = (line.split(" = ") for line in ENTRIES.splitlines()[1:])
    return "".join(form.format(*pair) for pair in pairs)


FORMS = {
    "plain": ENTRIES,
    "windows": "\ufeff" + ENTRIES.replace("\n", "\r\n"),
    "utf-16": ENTRIES.encode("utf-16"),
    "utf-16-be": ("\ufeff" + ENTRIES).encode("utf-16-be"),
    "mac": ENTRIES.replace("\n", "\r").strip(),
    "tabs": with_entries("{}\t{}\t\n\n"),
    "csv": "word,pronunciation\n" + with_entries('"{}","{}"\n'),
    "curly": with_entries("  “{}”\u00a0=\u00a0“{}”;  # a note\n"),
    "colon": with_entries("{}: {}\n"),
    "arrow": with_entries("{} -> {}\n"),
    "columns": with_entries("{:12}{}\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_words_are_respelled(speechd, form):
    assert (codes(speechd, TEXT, *given(speechd, FORMS[form])) == codes(speechd, SAID)).all()


@pytest.mark.parametrize(
    "line",
    [
        "= /b ax l uw1 n/",
        "= [B AH0 L UW1 N]",
        " B AH0 L UW1 N",
        "= /bəˈluːn/",
        "/bəlun/",
        "= bəˈlun",
    ],
)
def test_phonemes_are_spoken_with_any_ending(speechd, line):
    said = codes(speechd, "The Xq's end", *given(speechd, f"xq {line}"))
    assert (said == codes(speechd, "The balloon's end")).all()


def test_a_respelling_shows_its_stress(fast):
    said = codes(fast, "xq", *given(fast, "xq = shih-VAWN"))
    assert (said == codes(fast, "xq", *given(fast, "xq = /sh ih v ao1 n/"))).all()


def test_another_voice_gets_the_respellings(speechd):
    words = given(speechd, "Siobhan = shih-VAWN\nkWh = units\nxq = /k y uw1/")
    speechd.run("--say", "Siobhan's 5kWh xq", *words, *listening_voice(speechd.folder))
    assert (speechd.folder / "heard").read_text() == "shih-vawn's 5 units xq\n"
    assert "only the built-in voice takes phonemes" in speechd.said


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a = b\nNew York noo york", "words:2: cannot tell the word from its sound"),
        ("word =", "words:1: cannot tell"),
        ("x = /k qq t/", 'words:1: "qq" is no phoneme'),
        ("x = /k ae1 t", "never closed"),
        ("a = b\r\nZoë = zoey".encode("latin-1"), "words:2: this is not UTF-8"),
        ("x = " + "y" * 201, "200 bytes"),
        ("#" * (2**20 + 1), "larger than 1 MiB"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_line_is_named(speechd, content, cause):
    for command in ("--say", "Hi"), ("--check-config",):
        speechd.run(*command, *given(speechd, content), status=1)
        assert cause in speechd.said
