"""The denoising encoder, beside the plain one with and without a suppressor in front."""

import functools
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from tests.harness.audio import Audio

from . import judges, suppressors
from .codecs import matched_codebooks, ours
from .judges import Trial
from .measure import Setup, print_table, read_folder
from .surroundings import mixed, room_echo
from .systems import UNCODED, Peer, System

DECIBELS = 5
PANEL = judges.DISTILL_MOS, judges.P808, judges.WORDS, judges.PESQ, judges.STOI


def _encoders(setup: Setup, codebooks: int) -> list[System]:
    plain = replace(ours(setup, setup.models[0], codebooks), name=f"Plain, {codebooks} codebooks")
    name = f"`--denoise`, {codebooks} codebooks"
    return [plain, replace(plain, name=name, encode=[*plain.encode, "--denoise"])]


def _behind(name: str, suppress: Callable[[Audio], Audio], codec: System) -> Peer:
    return Peer(f"{name}, then {codec.name.lower()}", lambda audio: codec.code(suppress(audio)))


def _all_systems(setup: Setup) -> Iterator[System]:
    plain, denoising = _encoders(setup, 16)
    yield from (UNCODED, plain, _behind("SpeexDSP", suppressors.speexdsp, plain))
    if setup.rnnoise:
        yield _behind("RNNoise", functools.partial(suppressors.rnnoise, setup.rnnoise), plain)
    _, half, _, least = matched_codebooks(setup.models[0])
    yield from (denoising, *_encoders(setup, half), *_encoders(setup, least))


def _rows(
    setup: Setup, condition: str, inputs: Sequence[Audio], systems: Sequence[System]
) -> Iterator[list[str]]:
    panel = [judge for judge in PANEL if judge is not judges.WORDS or any(setup.transcripts)]
    for system in systems:
        heard = [system.code(audio.clip(-1, 1)).heard for audio in inputs]
        trials = list(map(Trial, setup.clips, heard, setup.transcripts))
        cells = (judges.cell([judge], trials) if judge in panel else "" for judge in PANEL)
        yield [condition, system.name, *cells]


def denoising(setup: Setup) -> None:
    """Each result is scored against the clean speech."""
    if not setup.noise:
        print("This part needs --noise.", file=sys.stderr)
        return
    sounds = itertools.cycle([sound for folder in setup.noise for sound in read_folder(folder)])
    noisy = [mixed(clip, next(sounds), DECIBELS) for clip in setup.clips]
    rng = np.random.default_rng(0)
    echoing = [0.6 * (clip + room_echo(clip, rng)) for clip in setup.clips]
    print_table(
        ["Speech", "Encoder", *(judge.title for judge in PANEL)],
        itertools.chain(
            _rows(setup, f"Noise at {DECIBELS} dB", noisy, list(_all_systems(setup))),
            _rows(setup, "An echoing room", echoing, _encoders(setup, 16)),
            _rows(setup, "As recorded", setup.clips, _encoders(setup, 16)),
        ),
    )
