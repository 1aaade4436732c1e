"""Both modules, under the real Speech Dispatcher."""

import contextlib
import time

import numpy as np
import pytest

from ..harness.assistant import AUDIBLE, LONG_TEXT, trimmed
from ..harness.audio import RATE
from ..harness.dispatcher import running_dispatcher
from ..harness.rig import Daemon, wait_for
from ..support import PATIENT, ROOT, listening_voice

STRICT = ROOT / "build/strict"
MODULES = "speechd", "speechd-generic"


@contextlib.contextmanager
def speaking(rig, *options, module="speechd", mode="serve", build=STRICT, settings=""):
    options = *PATIENT, "--set", f"mode={mode}", *options
    with contextlib.closing(Daemon(rig, *options, build=build)) as daemon:
        daemon.wait_for_audio() if mode == "loop" else daemon.status()
        with running_dispatcher(rig, module, settings, build) as client:
            yield client, daemon


def heard(rig):
    return (rig.folder / "heard").read_text().splitlines()


def pitch_of(audio):
    frames = audio[: len(audio) // 800 * 800].reshape(-1, 800)
    loud = frames[frames.std(1) > frames.std(1).max() / 2]
    return np.median([RATE / (32 + np.correlate(x, x, "full")[831:1100].argmax()) for x in loud])


@pytest.mark.parametrize(
    ("module", "mode"), [(MODULES[0], "serve"), (MODULES[1], "serve"), (MODULES[1], "loop")]
)
def test_text_reaches_the_voice_whole_and_no_shell(rig, module, mode):
    texts = ["-It's $(touch made) \"Größe\" in Dr. Lee's 0.12.1", "1 < 2 & Да 好"]
    with speaking(rig, *listening_voice(rig.folder), module=module, mode=mode) as (client, _):
        client.set(rate=100)
        with rig.recording() as tracks:
            for text in texts:
                client.say(text)
    assert heard(rig) == texts and len(trimmed(tracks[1])) > RATE / 2


@pytest.mark.parametrize("build", ["strict", "sanitized"])
def test_characters_keys_and_marks_are_named(rig, build):
    with speaking(rig, *listening_voice(rig.folder), build=ROOT / "build" / build) as (client, _):
        client.set(rate=100)
        for character in "a", "space", "-", "_", ".":
            client.say(character, "CHAR")
        client.say("control_kp-enter", "KEY")
        for mode in "none", "some", "most", "all":
            client.set(punctuation=mode)
            client.say("a_b (c), d")
        client.set(punctuation="none", cap_let_recogn="spell")
        client.say("Q", "CHAR")
        client.say("to Rome")
        client.set(spelling="on")
        client.say("Ab 1")
    assert heard(rig) == [
        *("A", "space", "dash", "underscore", "dot", "control keypad enter", "a_b (c), d"),
        "a underscore b (c), d",
        "a underscore b left paren c right paren, d",
        "a underscore b left paren c right paren comma, d",
        *("capital Q", "to capital Rome", "capital A, B, space, 1"),
    ]


def test_with_the_stock_symbols_it_also_names_characters(rig):
    stock = 'SymbolsPreproc "char"\nSymbolsPreprocFile "symbols.dic"\n'
    with speaking(rig, *listening_voice(rig.folder), settings=stock) as (client, _):
        client.set(rate=100, punctuation="all")
        client.say("b", "CHAR")
        client.say(",", "CHAR")
        client.say("a, b")
    assert heard(rig) == ["B", "comma,", "a comma, b"]


@pytest.mark.parametrize(
    ("module", "voice"),
    [(MODULES[0], ""), (MODULES[0], "espeak-ng --stdout"), (MODULES[1], "")],
)
def test_rate_pitch_and_volume_are_heard(rig, module, voice):
    def sound(**settings):
        client.set(**{"rate": 0, "pitch": 0, "volume": 100} | settings)
        with rig.recording() as tracks:
            client.say("We all know how many more are on the way now")
        return trimmed(tracks[1])

    with speaking(rig, "--set", f"voice.command={voice}", module=module) as (client, _):
        usual, quick, high, soft = sound(), sound(rate=100), sound(pitch=50), sound(volume=0)
    assert len(quick) == pytest.approx(len(usual) / 4, rel=0.25)
    assert len(high) == pytest.approx(len(usual), rel=0.1)
    assert pitch_of(high) == pytest.approx(1.45 * pitch_of(usual), rel=0.12)
    assert soft.std() == pytest.approx(usual.std() / 2, rel=0.15)


def test_another_language_gets_another_voice_and_an_unknown_one_the_usual(rig):
    with speaking(rig, *listening_voice(rig.folder)) as (client, _):
        with rig.recording() as tracks:
            client.set(language="de-AT")
            client.say("Guten Morgen")
        client.set(language="xx")
        client.say("Hello")
    assert heard(rig) == ["Hello"] and len(trimmed(tracks[1])) > RATE / 2


def test_it_reports_marks_and_stops_and_resumes(rig):
    with speaking(rig) as (client, _):
        client.set(ssml_mode="on", rate=50)
        client.say('<speak>One <mark name="a"/>two. <mark name="b"/>Three &amp; four</speak>')
        assert client.events == ["BEGIN", "a", "b", "END"]
        client.set(ssml_mode="off")
        client.begin("This is the first one. Here is one more. And that is the last.")
        client.wait("BEGIN")
        client.send("PAUSE self")
        client.wait("PAUSED")
        client.send("RESUME self")
        client.wait("END")
        with rig.recording() as tracks:
            client.begin(LONG_TEXT * 30)
            client.wait("BEGIN")
            time.sleep(0.5)
            client.send("CANCEL self")
            client.wait("CANCELED")
            time.sleep(1)
        client.say("Still here")
    assert np.abs(tracks[1]).max() > AUDIBLE > np.abs(tracks[1][-RATE:]).max()


def spare_has_spoken(rig):
    return (rig.folder / "spare").exists() and "Hello" in (rig.folder / "spare").read_text()


def test_without_the_daemon_another_module_speaks(rig):
    with running_dispatcher(rig, build=STRICT) as client:
        client.say("Hello")
    assert spare_has_spoken(rig)


@pytest.mark.parametrize("module", MODULES)
def test_when_the_daemon_ends_another_module_takes_over(rig, module):
    with speaking(rig, module=module) as (client, daemon):
        client.say("Hi")
        assert daemon.stop() == 0
        client.begin("Lost")
        time.sleep(1)
        assert "END" not in client.events
        client.begin("Hello")
        wait_for(lambda: spare_has_spoken(rig))
