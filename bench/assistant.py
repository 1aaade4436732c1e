"""How soon the assistant answers, and how soon it stops, on the virtual devices of rig.py."""

import contextlib
import io
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from . import hub
from .measure import BUILD, RATE, Audio, Setup, print_table, read_audio
from .rig import Daemon, Rig, running_rig, wait_for

QUESTIONS = (
    "What is the capital of France?",
    "How many legs does a dog have?",
    "What color is the sky?",
    "Who wrote Romeo and Juliet?",
    "What is the largest planet?",
    "Where do penguins live?",
    "What do cows drink?",
)
LONG_TEXT = "This sentence goes on and on so that there is always something to interrupt " * 3
AUDIBLE = 0.01


def spoken(text: str, voice: str = "en-us") -> Audio:
    """In another voice than the assistant's, and without silence at either end."""
    wav = subprocess.check_output(["espeak-ng", "--stdout", "-v", voice, "-s", "140", text])
    return trimmed(0.5 * read_audio(io.BytesIO(wav)))


def trimmed(audio: Audio) -> Audio:
    first, last = np.flatnonzero(np.abs(audio) > AUDIBLE)[[0, -1]]
    return audio[first:last]


@contextlib.contextmanager
def running_assistant(rig: Rig, *options: object, build: Path = BUILD) -> Iterator[Daemon]:
    models = [
        word for name in ("whisper-tiny", "smollm2-135m") for word in ("--model", hub.find(name))
    ]
    fixed = ("--set", "mode=assistant", "--set", "voice.command=espeak-ng --stdout")
    with contextlib.closing(Daemon(rig, *fixed, *models, *options, build=build)) as daemon:
        daemon.wait_for_audio()
        yield daemon


def wait_for_state(daemon: Daemon, state: str) -> None:
    wait_for(lambda: daemon.status()["assistant"]["state"] == state, 60)


def _heard_at(track: Audio) -> tuple[float, float]:
    first, last = np.flatnonzero(np.abs(track) > AUDIBLE)[[0, -1]] / RATE
    return first, last


def answer_seconds(daemon: Daemon, question: Audio) -> float:
    """From the end of the question to the first sound of the answer, which is then stopped."""
    with daemon.rig.recording() as tracks, daemon.rig.say(question):
        time.sleep(len(question) / RATE + 2)  # asking for the status takes processor time
        wait_for(
            lambda: (
                daemon.status()["assistant"]["answer"]
                or daemon.status()["assistant"]["state"] == "speaking"
            )
        )
        time.sleep(0.5)
        daemon.control("stop")
    return _heard_at(tracks[1])[0] - _heard_at(tracks[0])[1]


def interruption_seconds(daemon: Daemon, words: Audio) -> float:
    """From the first sound of an interruption to the last of the voice. Any answer is stopped."""
    command = daemon.build / "speechctl", "-c", "/dev/null", "say", LONG_TEXT
    with daemon.rig.recording() as tracks, daemon.rig.spawn(*command) as saying:
        time.sleep(2)
        daemon.rig.say(words).wait()
        saying.wait(5)
        daemon.control("mute")
    daemon.control("stop")
    daemon.control("unmute")
    began, ended = _heard_at(tracks[0])
    return _heard_at(tracks[1][: int(ended * RATE)])[1] - began


def _row(name: str, seconds: list[float]) -> list[object]:
    return [name, len(seconds), *(f"{1000 * x:.0f}" for x in np.percentile(seconds, [50, 0, 100]))]


def assistant(setup: Setup) -> None:
    with running_rig() as rig, running_assistant(rig) as daemon:
        answers = [answer_seconds(daemon, spoken(question)) for question in QUESTIONS]
        people = [trimmed(clip)[: 2 * RATE] for clip in setup.clips[::5]]
        stops = [interruption_seconds(daemon, words) for words in people]
    print_table(
        ["What", "Tries", "Median, ms", "Least", "Most"],
        [_row("End of a question to its answer", answers), _row("Interruption to silence", stops)],
    )
