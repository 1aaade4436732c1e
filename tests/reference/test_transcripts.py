import json
import re

import numpy as np
import pytest
import soundfile
from scipy import signal

from ..harness.assistant import spoken, trimmed
from ..harness.transcripts import transformers_peer, word_errors, words
from ..support import SPEECH, installed, saved, shared

CUE = r"(\d\d):(\d\d):(\d\d)[,.](\d{3})"


@pytest.fixture(scope="module")
def tiny():
    return "--model", installed("whisper-tiny")


def cues(text):
    def seconds(h, m, s, ms):
        return 3600 * int(h) + 60 * int(m) + int(s) + int(ms) / 1000

    found = re.findall(rf"{CUE} --> {CUE}\n(.+(?:\n.+)*)", text)
    return [(seconds(*cue[:4]), seconds(*cue[4:8]), cue[8]) for cue in found]


@pytest.mark.parametrize("name", ["whisper-tiny", "whisper-base"])
def test_the_words_are_those_of_transformers(fast, speech, name):
    expected = words(transformers_peer(installed(name))(speech))
    heard = words(fast.pipe(saved(speech), "txt", "--model", installed(name)).decode())
    assert len(expected) > 15
    assert word_errors(expected, heard) <= 1


def test_each_form_has_the_same_words_at_the_right_times(fast, tiny, speech):
    first, second = speech[3200:62400], spoken("What is the largest planet?")
    audio = np.concatenate([np.zeros(48000), first, np.zeros(40 * 16000), second])
    soundfile.write(fast.folder / "talk.flac", audio, 16000)
    forms = {}
    for form in "txt", "srt", "vtt", "json":
        fast.run("--file", "talk.flac", f"talk.{form}", *tiny)
        forms[form] = (fast.folder / f"talk.{form}").read_text()
    report = json.loads(forms["json"])
    assert forms["srt"].startswith("1\n00:00:0")
    assert forms["vtt"].startswith("WEBVTT\n\n")
    assert cues(forms["srt"]) == cues(forms["vtt"])
    starts, ends, texts = zip(*cues(forms["srt"]), strict=True)
    assert starts == pytest.approx([3, (len(audio) - len(second)) / 16000], abs=0.35)
    assert ends == pytest.approx([3 + len(first) / 16000, len(audio) / 16000], abs=0.5)
    assert [text.replace("\n", " ") for text in texts] == forms["txt"].splitlines()
    assert "consider" in texts[0] and "planet" in texts[1]
    assert words(report["text"]) == words(forms["txt"])
    assert report["duration"] == pytest.approx(len(audio) / 16000, abs=0.01)


def test_a_coded_stream_is_transcribed(speechd, tiny, speech):
    assert b"consider how much" in speechd.pipe(speechd.pipe(saved(speech), "spch"), "txt", *tiny)


def test_speech_without_a_pause_loses_no_words(fast, tiny):
    paths = sorted(shared("data/speech-dev").glob("*.flac"))[:10]
    clips = [trimmed(soundfile.read(path)[0]) for path in paths]
    assert sum(map(len, clips)) > 40 * 16000
    apart = words(b"".join(fast.pipe(saved(clip), "txt", *tiny) for clip in clips).decode())
    text = fast.pipe(saved(np.concatenate(clips)), "srt", *tiny).decode()
    assert word_errors(apart, words(" ".join(cue[2] for cue in cues(text)))) < len(apart) / 5
    times = [time for cue in cues(text) for time in cue[:2]]
    assert times == sorted(times)


def test_the_language_is_detected_or_chosen(fast, tiny):
    audio = saved(spoken("Guten Morgen, ich möchte heute mit dem Zug nach Berlin fahren.", "de"))
    assert json.loads(fast.pipe(audio, "json", *tiny))["language"] == "de"
    assert json.loads(fast.pipe(audio, "json", *tiny, "--language", "nl"))["language"] == "nl"
    fast.run("--file", SPEECH, "out.txt", *tiny, "--language", "xx", status=1)
    assert "xx" in fast.said


@pytest.mark.parametrize("level", [0, 0.003, 0.1])
def test_silence_and_a_fan_give_no_text(fast, tiny, level):
    rumble = signal.lfilter([0.3], [1, -0.95], np.random.default_rng(0).normal(size=320000))
    hum = np.sin(2 * np.pi * 120 * np.arange(320000) / 16000)
    assert fast.pipe(saved(level * (rumble + hum)), "txt", *tiny) == b""


def test_empty_audio_gives_a_valid_empty_transcript(speechd, tiny):
    assert speechd.pipe(saved(np.zeros(0)), "vtt", *tiny).strip() == b"WEBVTT"
    assert json.loads(speechd.pipe(saved(np.zeros(160)), "json", *tiny))["segments"] == []


def test_without_a_model_the_message_gives_the_command(speechd):
    speechd.run("--file", SPEECH, "out.srt", status=1)
    assert "speechd --fetch whisper-" in speechd.said
    assert not (speechd.folder / "out.srt").exists()
