"""The built-in voice: how it reads text, and the audio and the codes that it gives."""

# ruff: noqa: RUF001

import io
import os
import random

import numpy as np
import pytest
import soundfile
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from ..support import VOICE

SENTENCE = "The train to the coast leaves at noon."
NO_PROGRAMS = os.environ | {"PATH": "/none"}


def codes(program, text, *options):
    said = program.run("--say", "-", "--format", "npy", *options, given=text.encode())
    return np.load(io.BytesIO(said))


def levels(frames):
    return frames[:, 1] % 16


def pitch(frames):
    """In octaves, for each frame that is loud."""
    contours = load_file(VOICE.with_name("model.safetensors"))["contours"].astype(float)
    return contours[frames[:, 0]].mean(1)[levels(frames) >= levels(frames).max() - 2]


def test_it_is_the_default_and_needs_no_other_program(speechd):
    wav = speechd.run("--say", SENTENCE, env=NO_PROGRAMS)
    audio, rate = soundfile.read(io.BytesIO(wav))
    assert speechd.said == "" and 1.7 < len(audio) / rate < 3.3
    assert 0.13 < audio.std() < 0.2 and np.abs(audio).max() < 0.9
    for choice in ("--model", "builtin"), ("--voice", "Kathleen"), ("--model", VOICE.parent):
        assert speechd.run("--say", SENTENCE, *choice) == wav
    assert b"kathleen\tvoice" in speechd.run("--list-models")


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("It costs $5.50.", "It costs five dollars and fifty cents."),
        ("Dr. Lee ran 3 km", "Doctor Lee ran three kilometers"),
        ("the FBI and the US", "the F B I and the U S"),
        ("the U.S.A. today", "the U S A today"),
        ("NASA did NOT go", "nasa did not go"),
        ("DO IT FOR US NOW", "do it for us now"),
        ("two CPUs", "two C P U's"),
        ("html over usb", "H T M L over U S B"),
        ("call getHTTPStatus", "call get H T T P status"),
        ("on YouTube", "on youtube"),
        (
            "see https://x.org/a_b-2",
            "see H T T P S colon slash slash X dot org slash A underscore B dash two",
        ),
        ("ann@example.com", "ann at example dot com"),
        ("Zoë’s naïve cafe\u0301 in Łódź", "Zoe's naive cafe in Lodz"),
        ("ＦＩＮＥ ﬁsh", "fine fish"),
        ("π × ½ ≈ x²", "pi times one half approximately x squared"),
        ("Well — (yes) “no” - so", "Well, yes, no, so"),
        ("a well-known snake_case", "a well known snake case"),
        ("I have read it", "I have red it"),
        ("Plan A works", "Plan ay works"),
        ("The count != 5", "The count is not equal to five"),
        ("At –5 °C, $-1", "At minus five degrees Celsius, minus one dollar"),
        ("Henry VIII in Dec", "Henry the eighth in December"),
        ("They risked their lives", "They risked their lyves"),
        ("a nega-\ntive, well-\nknown LED", "a negative, well known L E D"),
    ],
)
def test_text_is_read_as(speechd, written, said):
    assert np.array_equal(codes(speechd, written), codes(speechd, said))
    assert speechd.said == ""


def test_every_letter_and_unknown_word_has_a_sound_of_its_own(fast):
    texts = [*"abcdefghijklmnopqrstuvwxyz", "Zorblax", "Zorblat", "quibbleth", "xkcd"]
    spoken = [codes(fast, text) for text in texts]
    assert len({frames.tobytes() for frames in spoken}) == len(texts)
    assert all(4 <= len(frames) <= 20 and levels(frames).max() >= 11 for frames in spoken)


@pytest.mark.parametrize("text", ["You are going home", "The door is open", "Really"])
def test_a_question_rises(fast, text):
    asked, told = pitch(codes(fast, text + "?")), pitch(codes(fast, text + "."))
    assert asked[-1] > told[-1] + 0.25 and asked[-1] > asked[-4:].min() + 0.15


def test_a_comma_pauses(fast):
    def faintest(text):
        return levels(codes(fast, text))[4:-5].min()

    assert (
        faintest("When we are in a row, we all lie low.")
        <= faintest("When we are in a row we all lie low.") - 3
    )


@pytest.mark.parametrize("rate", [25, 70, 200, 400])
def test_the_rate_sets_the_length_and_keeps_the_pitch(speechd, rate):
    usual, changed = codes(speechd, SENTENCE), codes(speechd, SENTENCE, "--rate", rate)
    assert len(changed) == pytest.approx(len(usual) * 100 / rate, abs=max(1, 100 / rate))
    assert np.median(pitch(changed)) == pytest.approx(np.median(pitch(usual)), abs=0.15)
    assert (
        len(speechd.run("--say", SENTENCE, "--rate", rate, "--format", "raw"))
        == len(changed) * 7680
    )


def test_the_seed_decides_the_reading(fast):
    first, again, other = (fast.run("--say", SENTENCE, "--seed", seed) for seed in (7, 7, 8))
    assert first == again != other


@pytest.mark.parametrize("joint", [" ", ", "])
def test_a_very_long_sentence_takes_as_long_as_its_words(speechd, joint):
    def frames(count):
        return len(codes(speechd, joint.join(["the old grey cat sat down"] * count)))

    assert frames(60) == pytest.approx(10 * frames(6), rel=0.12)


def test_any_text_ends_in_good_time(speechd):
    pieces = [*"wWaAsS'’.,?-/@:$09 é̸中Ж", "www.", "://", "'s", "w" * 30, "Ab" * 30, "'ll"]
    text = "".join(random.Random(0).choices(pieces, k=400))
    assert 0 < len(codes(speechd, text, "--rate", 400)) < 2 * len(text)


@pytest.mark.parametrize("sound", ["natural", "reference"])
@pytest.mark.parametrize("name", ["out.spch", "out.npy"])
def test_its_codes_play_as_it_speaks(speechd, name, sound):
    speechd.run("--say", SENTENCE, name, "--sound", sound)
    # At this volume the gain is 1.
    wav = speechd.run("--say", SENTENCE, "--sound", sound, "--set", "voice.volume=40")
    spoken, rate = soundfile.read(io.BytesIO(wav))
    played = speechd.run("--file", name, "--sound", sound, "--output-rate", rate)
    assert np.array_equal(soundfile.read(io.BytesIO(played))[0], spoken)


def test_the_volume_scales_the_sound_and_never_clips(speechd):
    def audio(volume):
        options = "--format", "raw", "--sample-format", "f32", "--set", f"voice.volume={volume}"
        return np.frombuffer(speechd.run("--say", "Stop! " + SENTENCE, *options), "f")

    plain, usual, loud = audio(40), audio(100), audio(200)
    assert np.array_equal(audio(20), plain / 2) and not audio(0).any()
    assert len(plain) == len(usual) == len(loud) and np.abs(loud).max() <= 0.8901
    assert np.corrcoef(plain, usual)[0, 1] > 0.995 and loud.std() > 1.25 * usual.std()


def test_a_region_puts_the_day_first(fast):
    british = codes(fast, "On 3/4/2025", "--language", "en_GB")
    assert np.array_equal(british, codes(fast, "On the third of April, twenty twenty five"))


def test_codes_follow_the_options(speechd):
    assert np.array_equal(
        codes(speechd, SENTENCE, "--codebooks", 6), codes(speechd, SENTENCE)[:, :6]
    )
    assert codes(speechd, "🎉").shape == (0, 16)
    assert speechd.facts(speechd.run("--say", SENTENCE, "--format", "spch"))["model"] == "builtin-1"
    speechd.run("--say", "Hallo", "out.spch", "--language", "de", status=1)
    assert "only the built-in voice gives codes" in speechd.said
    assert not (speechd.folder / "out.spch").exists()


def test_another_script_is_never_dropped_in_silence(speechd):
    mixed = codes(speechd, "The word 你好 means hello.")
    assert "cannot read U+4F60" in speechd.said
    assert np.array_equal(mixed, codes(speechd, "The word unreadable means hello."))
    alone = speechd.run("--say", "Доброе утро, как дела?", env=NO_PROGRAMS)
    assert "cannot read U+0414" in speechd.said
    helped = speechd.run("--say", "Доброе утро, как дела?")
    assert 'espeak-ng\'s "ru" speaks' in speechd.said
    assert alone != helped and soundfile.read(io.BytesIO(helped))[0].std() > 0.02


def changed_voice(folder, tensors=(), **metadata):
    with safe_open(VOICE, "numpy") as file:
        save_file(load_file(VOICE) | dict(tensors), folder / VOICE.name, file.metadata() | metadata)
    return folder


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model": "0" * 64}, "trained for another model"),
        ({"family": "speechd-natural-1"}, "should be speechd-voice-1"),
        ({"name": ""}, "name should be"),
        ({"tensors": {"lexicon.entries": np.zeros(9, "f")}}, "should hold bytes"),
    ],
)
def test_a_wrong_voice_is_refused(speechd, change, cause):
    speechd.run("--say", "Hi", "--model", changed_voice(speechd.folder, **change), status=1)
    assert cause in speechd.said


def test_a_damaged_lexicon_does_no_harm(speechd):
    noise = np.random.default_rng(0).integers(-128, 128, 4000, np.int8)
    folder = changed_voice(speechd.folder, {"lexicon.entries": noise})
    assert len(codes(speechd, SENTENCE + " It's the FBI's.", "--model", folder)) > 10
