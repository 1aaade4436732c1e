"""Speech that is quiet, noisy, echoing, narrow, or unlike the training data."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import signal

from tests.harness.audio import RATE, Audio

from . import judges
from .codecs import matched_codebooks, ours
from .judges import Trial
from .measure import Setup, print_table, read_folder
from .opus_library import opus
from .surroundings import low_noise, mixed, room_echo
from .systems import UNCODED, System, sparse

QUIET_FLOATS = "30 dB quieter, float files"


def _conditions(setup: Setup) -> Iterator[tuple[str, list[Audio]]]:
    rng, clips = np.random.default_rng(0), sparse(setup.clips)
    yield "As recorded", clips
    quiet = [clip * 10**-1.5 for clip in clips]
    yield QUIET_FLOATS, quiet
    yield "30 dB quieter, 16-bit files", [np.rint(clip * 2**15) / 2**15 for clip in quiet]
    yield "Steady noise at 10 dB", [mixed(c, low_noise(len(c), rng), 10) for c in clips]
    yield "An echoing room", [0.6 * (clip + room_echo(clip, rng)) for clip in clips]
    telephone = signal.butter(8, [300, 3400], "band", fs=RATE, output="sos")
    yield "Telephone band", [signal.sosfilt(telephone, clip) for clip in clips]
    for folder in setup.noise:
        sounds = itertools.cycle(read_folder(folder))
        yield f"{folder.name} at 10 dB", [mixed(clip, next(sounds), 10) for clip in clips]
    for folder in setup.more_speech:
        yield folder.name, read_folder(folder)


def _systems(setup: Setup, floats: bool) -> list[System]:
    codecs = [
        ours(setup, model, matched_codebooks(model)[rate])
        for rate in (0, 1, 3)
        for model in setup.models
    ]
    return [*(codec.with_floats() if floats else codec for codec in codecs), opus(setup.opus, 6)]


def _trials(system: System, clips: list[Audio]) -> list[Trial]:
    return [Trial(clip, system.code(clip).heard) for clip in (c.clip(-1, 1) for c in clips)]


def conditions(setup: Setup) -> None:
    """Each result is scored against what went in, noise and echo included."""
    natural, faithful = [], []
    for name, clips in _conditions(setup):
        systems = UNCODED, *_systems(setup, name == QUIET_FLOATS)
        results = [_trials(system, clips) for system in systems]
        natural.append([name, *(judges.cell(judges.NATURALNESS, r) for r in results)])
        faithful.append([name, *(judges.cell(judges.FIDELITY, r) for r in results[1:])])
    names = [system.name.removeprefix("speechd ") for system in _systems(setup, False)]
    print_table(["Distill-MOS, P.808", UNCODED.name, *names], natural)
    print_table(["PESQ, STOI", *names], faithful)
