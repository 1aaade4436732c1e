"""Programs as voices, and what is done to text on its way to them."""

import io
import os
import select
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile

from ..harness import piper
from ..harness.transcripts import word_errors, words
from ..support import installed, listening_voice


def seconds_of(wav):
    audio, rate = soundfile.read(io.BytesIO(wav))
    return len(audio) / rate


def sentences(program, text):
    program.run("--say", "-", *listening_voice(program.folder), given=text.encode())
    heard = program.folder / "heard"
    return heard.read_text().splitlines() if heard.exists() else []


def test_without_moss_espeak_speaks_other_languages_and_that_is_said(speechd):
    assert 0.5 < seconds_of(speechd.run("--say", "Guten Morgen.", "--language", "de")) < 2
    assert "speaking with espeak-ng" in speechd.said


def test_without_a_voice_for_the_language_the_message_lists_the_choices(speechd):
    speechd.run("--say", "Hallo", "--language", "de", env=os.environ | {"PATH": "/none"}, status=1)
    assert "install espeak-ng, set voice.command, or run: speechd --fetch" in speechd.said


def test_text_reaches_the_program_whole_and_no_shell(speechd):
    text = "--help $(touch made) && echo 'a' \"b\" %s %n Größe"
    assert sentences(speechd, text) == [text]
    assert not (speechd.folder / "made").exists()


def test_a_program_gets_clean_sentences_with_their_numbers(speechd):
    text = "# News\n\n**Dr. Lee** paid $5 for 0.12.1 today 🎉. See https://example.org/a.b?c=1 now!"
    assert [line.replace(" .", ".") for line in sentences(speechd, text)] == [
        "News",
        "Dr. Lee paid $5 for 0.12.1 today.",
        "See https://example.org/a.b?c=1 now!",
    ]


def test_a_terminals_output_is_spoken_without_its_decoration(speechd):
    text = "\x1b]0;make. all\x07\x1b[1m── Build \x1b[32mpassed.\x1b[0m Ask the \\*owner\\* ██░░"
    assert sentences(speechd, text) == ["Build passed.", "Ask the owner"]


@pytest.mark.parametrize(("language", "voice"), [("de", "de"), ("pt_BR.UTF-8", "pt-br")])
def test_espeak_speaks_the_language_of_the_settings(fast, language, voice):
    say = "--say", "Am 3. Mai, 21", "--set", f"voice.language={language}"
    spoken = fast.run(*say)
    assert spoken == fast.run(*say, "--set", f"voice.command=env espeak-ng --stdout -v {voice}")
    assert spoken == fast.run(*say, "--set", "voice.command=espeak-ng --stdout")
    assert spoken != fast.run(*say, "--set", "voice.command=espeak-ng --stdout -v en")


def test_a_language_that_espeak_lacks_is_named(fast):
    fast.run("--say", "Hello", "--set", "voice.language=xx", status=1)
    assert 'voice.language = "xx"' in fast.said


@pytest.mark.parametrize("text", ["", " \n", "🎉🎉", "*** ...", " ---"])
def test_nothing_to_say_starts_no_program(fast, text):
    assert seconds_of(fast.run("--say", text, *listening_voice(fast.folder))) == 0
    assert not (fast.folder / "heard").exists()


def test_a_sentence_is_spoken_before_the_next_has_come(fast):
    command = fast.command("--say", "-", "--format", "raw")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"This is the first sentence. And the")
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 60)[0]
        assert len(process.stdout.read(20000)) == 20000
        process.communicate()


@pytest.mark.parametrize("rate", [25, 70, 200, 400])
def test_the_rate_sets_the_length(speechd, rate):
    text = "The train to the coast leaves at noon."
    say = "--say", text, "--set", "voice.command=espeak-ng --stdout"
    usual, changed = (seconds_of(speechd.run(*say, "--rate", r)) for r in (100, rate))
    assert changed == pytest.approx(usual * 100 / rate, rel=0.06)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("no-such-voice -x", 'no program "no-such-voice"'),
        ("sh -c 'echo no model >&2; exit 3'", "status 3; it said: no model"),
        ("true", "wrote no audio"),
        ("yes", "its output"),
        ("espeak-ng 'open", "never closed"),
    ],
)
def test_a_failing_program_is_named_with_the_cause(speechd, command, cause):
    speechd.run("--say", "Hello.", "out.wav", "--set", f"voice.command={command}", status=1)
    assert cause in speechd.said
    assert not (speechd.folder / "out.wav").exists()


@pytest.fixture
def piper_voice():
    try:
        return piper.fetch_voice()
    except OSError as error:
        pytest.skip(f"Piper's voice could not be fetched: {error}")


def test_piper_speaks_so_that_whisper_understands(fast, piper_voice):
    text = "The weather is very nice today. Please open the window."
    command = f"voice.command='{Path(sys.executable).parent}/piper' -m '{piper_voice}' -f -"
    wav = fast.run("--say", text, "--set", f"{command} --noise-scale 0 --noise-w-scale 0")
    heard = fast.pipe(wav, "txt", "--model", installed("whisper-base")).decode()
    assert word_errors(words(text), words(heard)) <= 1
