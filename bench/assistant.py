"""How soon the assistant answers, and how soon it stops, on virtual devices."""

import time

import numpy as np

from tests.harness.assistant import AUDIBLE, LONG_TEXT, running_assistant, spoken, trimmed
from tests.harness.audio import RATE, Audio
from tests.harness.rig import Daemon, running_rig, wait_for

from .measure import Setup, print_table

QUESTIONS = (
    "What is the capital of France?",
    "How many legs does a dog have?",
    "What color is the sky?",
    "Who wrote Romeo and Juliet?",
    "What is the largest planet?",
    "Where do penguins live?",
    "What do cows drink?",
)


def _heard_at(track: Audio) -> tuple[float, float]:
    first, last = np.flatnonzero(np.abs(track) > AUDIBLE)[[0, -1]] / RATE
    return first, last


def answer_seconds(daemon: Daemon, question: Audio) -> float:
    """From the end of the question to the first sound of the answer, which is then stopped."""
    turns = daemon.status()["assistant"]["turns"]

    def has_answered() -> bool:
        now = daemon.status()["assistant"]
        return bool(now["turns"] > turns and (now["answer"] or now["state"] == "speaking"))

    with daemon.rig.recording() as tracks, daemon.rig.say(question):
        time.sleep(len(question) / RATE + 2)  # asking for the status takes processor time
        wait_for(has_answered)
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
    with running_rig() as rig, running_assistant(rig, "--set", "voice.model=builtin") as daemon:
        answers = [answer_seconds(daemon, spoken(question)) for question in QUESTIONS]
        people = [trimmed(clip)[: 2 * RATE] for clip in setup.clips[::5]]
        stops = [interruption_seconds(daemon, words) for words in people]
    print_table(
        ["What", "Tries", "Median, ms", "Least", "Most"],
        [_row("End of a question to its answer", answers), _row("Interruption to silence", stops)],
    )
