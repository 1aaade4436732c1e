"""The assistant on the virtual devices of rig.py, and questions to speak to it."""

import contextlib
import io
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from . import BUILD, hub
from .audio import Audio, read_audio
from .rig import Daemon, Rig, wait_for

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
def running_assistant(
    rig: Rig, *options: object, build: Path = BUILD, seconds: float = 20
) -> Iterator[Daemon]:
    models = [
        word for name in ("whisper-tiny", "smollm2-135m") for word in ("--model", hub.find(name))
    ]
    fixed = ("--set", "mode=assistant", "--set", "voice.command=espeak-ng --stdout")
    with contextlib.closing(Daemon(rig, *fixed, *models, *options, build=build)) as daemon:
        daemon.wait_for_audio(seconds)
        yield daemon


def wait_for_state(daemon: Daemon, state: str) -> None:
    wait_for(lambda: daemon.status()["assistant"]["state"] == state, 60)
