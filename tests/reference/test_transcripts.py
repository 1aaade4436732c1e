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


@pytest.fixture(scope="module")
def base():
    """For espeak-ng's speech, of which whisper-tiny makes little."""
    return "--model", installed("whisper-base")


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
    turns = [trimmed(soundfile.read(path)[0]) for path in paths]
    assert sum(map(len, turns)) > 40 * 16000
    apart = words(b"".join(fast.pipe(saved(turn), "txt", *tiny) for turn in turns).decode())
    text = fast.pipe(saved(np.concatenate(turns)), "srt", *tiny).decode()
    assert max(len(line) for cue in cues(text) for line in cue[2].splitlines()) <= 42
    assert word_errors(apart, words(" ".join(cue[2] for cue in cues(text)))) < len(apart) / 5
    times = [time for cue in cues(text) for time in cue[:2]]
    assert times == sorted(times)


def clips(*names):
    return [soundfile.read(shared(f"data/speech-dev/{name}.flac"))[0] for name in names]


def test_a_change_of_talker_loses_no_turn(fast, tiny):
    audio = np.concatenate(clips("367-130732-0003", "533-1066-0003"))
    assert {"patriotism", "fortunately"} <= set(
        words(fast.pipe(saved(audio), "txt", *tiny).decode())
    )


def test_a_change_of_language_loses_neither(fast, base, speech):
    spanish = spoken("Buenos días. Por favor, deje su mensaje. Muchas gracias por llamar.", "es")
    heard = words(fast.pipe(saved(np.concatenate([speech, spanish])), "txt", *base).decode())
    assert {"consider", "favor"} <= set(heard)


def test_the_word_after_a_long_repetition_is_kept(fast, tiny):
    audio = saved(spoken("four, " + "zero, " * 14 + "two"))
    assert re.search("2|two", fast.pipe(audio, "txt", *tiny, "--language", "en").decode().lower())


def test_each_word_is_timed_where_it_is_said(fast, base):
    parts = [spoken(text) for text in ("Good morning,", "what is the largest planet?")]
    audio = saved(np.concatenate([np.zeros(16000), parts[0], np.zeros(8000), parts[1]]))
    forms = {
        form: fast.pipe(audio, form, *base, "--word-times").decode()
        for form in ("json", "txt", "srt", "vtt")
    }
    timed = [(w["start"], w["end"], w["word"]) for w in json.loads(forms["json"])["words"]]
    starts = {words(word)[0]: start for start, _, word in timed}
    assert starts["good"] == pytest.approx(1, abs=0.2)
    assert starts["what"] == pytest.approx(1.5 + len(parts[0]) / 16000, abs=0.2)
    edges = [edge for word in timed for edge in word[:2]]
    assert edges == sorted(edges)
    assert forms["txt"] == "".join(f"{a:.3f}\t{b:.3f}\t{word}\n" for a, b, word in timed)
    assert [cue[2] for cue in cues(forms["srt"])] == [word for *_, word in timed]
    assert f"<00:00:{starts['planet']:06.3f}>planet" in forms["vtt"]


def test_split_channels_name_their_talkers_in_order(fast, tiny, speech):
    right = np.pad(spoken("What is the largest planet?"), (16000, len(speech)))[: len(speech)]
    lines = fast.pipe(saved(np.stack([speech, right], 1)), "txt", *tiny, "--split-channels")
    said = [line.split(": ", 1) for line in lines.decode().splitlines()]
    assert said[0][0] == "Left"
    assert [talker for talker, text in said if "consider" in text] == ["Left"]
    assert [talker for talker, text in said if "planet" in text] == ["Right"]
    assert b"Left" not in fast.pipe(saved(speech), "txt", *tiny, "--split-channels")
    assert "not split" in fast.said


@pytest.mark.parametrize("bleed", [0, 0.125])
def test_a_talker_on_each_side_is_named_once_without_being_asked(fast, tiny, speech, bleed):
    question = spoken("What is the largest planet?")
    left = np.pad(speech, (0, len(question)))
    right = np.pad(question * speech.std() / question.std(), (len(speech), 0))
    both = saved(np.stack([left + bleed * right, right + bleed * left], 1))
    said = [line.split(": ", 1) for line in fast.pipe(both, "txt", *tiny).decode().splitlines()]
    assert [talker for talker, text in said if "consider" in text] == ["Left"]
    assert [talker for talker, text in said if "planet" in text] == ["Right"]
    assert b"Left" not in fast.pipe(both, "txt", *tiny, "--mono")


@pytest.mark.parametrize("gains", [(1, 0.5), (1, 0.125), (0, 1)])
def test_one_voice_off_centre_has_no_name_and_is_heard_once(fast, tiny, speech, gains):
    text = fast.pipe(saved(np.outer(speech, gains)), "txt", *tiny)
    assert text.count(b"consider") == 1 and b"Left" not in text and b"Right" not in text


def test_a_translation_is_in_english(fast, base):
    audio = saved(spoken("Guten Morgen, ich möchte heute mit dem Zug nach Berlin fahren.", "de"))
    report = json.loads(fast.pipe(audio, "json", *base, "--translate"))
    assert report["task"] == "translate" and {"today", "train"} <= set(words(report["text"]))


def test_a_prompt_decides_a_spelling(fast, tiny):
    audio = saved(spoken("I will meet Catherine in the morning."))
    assert b"Kathryn" not in fast.pipe(audio, "txt", *tiny)
    assert b"Kathryn" in fast.pipe(audio, "txt", *tiny, "--prompt", "Kathryn called. Ask Kathryn.")


def test_a_tune_gives_no_words(fast, tiny):
    time = np.arange(6000) / 16000
    notes = 220 * 2 ** (np.random.default_rng(0).choice([0, 2, 4, 7, 9, 12], 32) / 12)
    tones = [sum(np.sin(2 * np.pi * k * f * time) / k for k in range(1, 9)) for f in notes]
    assert fast.pipe(saved(0.2 * np.ravel(tones * np.exp(-4 * time))), "txt", *tiny) == b""


@pytest.mark.parametrize(("name", "code"), [("nb", "no"), ("English", "en"), ("pt-BR", "pt")])
def test_a_language_has_other_names(fast, tiny, name, code):
    report = fast.pipe(saved(np.zeros(160)), "json", *tiny, "--language", name)
    assert json.loads(report)["language"] == code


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
