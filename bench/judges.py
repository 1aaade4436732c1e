"""Six judges of coded speech, and a store of their marks, since they are slow."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from tests.harness import BUILD
from tests.harness.audio import RATE, Audio, intelligibility, perceptual_quality, shifted
from tests.harness.transcripts import word_errors, words

from . import listeners

MARKS = BUILD / "marks"
DETOUR_RATE = 22050


@dataclass(frozen=True)
class Trial:
    original: Audio
    heard: Audio  # aligned with the original, and as long
    said: str = ""


def _one(_: Trial) -> int:
    return 1


@dataclass(frozen=True)
class Judge:
    title: str
    form: str
    mark: Callable[[Trial], float]
    key: str  # in the store; change it whenever the marks would change
    weight: Callable[[Trial], int] = _one


def _similarity(trial: Trial) -> float:
    return float(listeners.voice(trial.original) @ listeners.voice(trial.heard))


def _word_error_rate(trial: Trial) -> float:
    said = words(trial.said)
    return word_errors(said, words(listeners.transcript(trial.heard))) / len(said)


DISTILL_MOS = Judge("Distill-MOS", ".2f", lambda t: listeners.distill_mos(t.heard), "distill-1")
P808 = Judge("P.808", ".2f", lambda t: listeners.p808(t.heard), "p808-1")
SPEAKER = Judge("Speaker", ".3f", _similarity, "speaker-1")
WORDS = Judge("Word errors", ".1%", _word_error_rate, "words-2", lambda t: len(words(t.said)))
PESQ = Judge("PESQ", ".2f", lambda t: perceptual_quality(t.original, t.heard), "pesq-1")
STOI = Judge("STOI", ".3f", lambda t: intelligibility(t.original, t.heard), "stoi-1")
ALL = DISTILL_MOS, P808, SPEAKER, WORDS, PESQ, STOI
NATURALNESS, FIDELITY = (DISTILL_MOS, P808), (PESQ, STOI)


def levelled(audio: Audio) -> Audio:
    """Gives every system the same edge at 8 kHz, which can move Distill-MOS by a whole point."""
    back = soxr.resample(soxr.resample(audio, RATE, DETOUR_RATE), DETOUR_RATE, RATE)
    return shifted(back, 0, len(audio))


def _place(judge: Judge, trial: Trial, store: Path) -> Path:
    digest = hashlib.sha256(trial.said.encode() if judge is WORDS else b"")
    for audio in trial.original, trial.heard:
        digest.update(audio.astype(np.float32).tobytes())
    return store / judge.key / digest.hexdigest()[:32]


def _mark(judge: Judge, trial: Trial, store: Path) -> float:
    place = _place(judge, trial, store)
    # An interrupted run may leave an empty file.
    if place.exists() and (stored := place.read_text()):
        return float(stored)
    mark = judge.mark(Trial(levelled(trial.original), levelled(trial.heard), trial.said))
    place.parent.mkdir(parents=True, exist_ok=True)
    place.write_text(repr(mark))
    return mark


def mean_mark(judge: Judge, trials: Iterable[Trial], store: Path = MARKS) -> float:
    """Word errors are weighed by the words said, so clips without a transcript do not count."""
    counted = [trial for trial in trials if judge.weight(trial)]
    marks = [_mark(judge, trial, store) for trial in counted]
    return float(np.average(marks, weights=[judge.weight(trial) for trial in counted]))


def cell(judges: Iterable[Judge], trials: Sequence[Trial]) -> str:
    return ", ".join(format(mean_mark(judge, trials), judge.form) for judge in judges)
