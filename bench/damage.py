"""Speech with frames lost or bits wrong, or joined in the middle."""

import itertools

import numpy as np
from scipy import signal

from tests.harness.audio import FRAME, Audio

from . import judges
from .codecs import Codec, codec2, ours
from .judges import Trial
from .measure import Setup, print_table, run
from .systems import sparse

LOSSES = (10, "heads"), (10, "repeat"), (20, "heads"), (20, "repeat")
COLD_FRAMES = 10


def loss(setup: Setup) -> None:
    words = [judges.WORDS] if any(setup.transcripts) else []
    panel = *judges.NATURALNESS, *words, *judges.FIDELITY

    def row(model: str, percent: int, method: str) -> list[str]:
        trials = []
        for seed, (clip, said) in enumerate(zip(setup.clips, setup.transcripts, strict=True)):
            codec = ours(setup, model, 16, "--loss", percent, "--seed", seed, "--conceal", method)
            trials.append(Trial(clip, codec.code(clip).heard, said))
        return [model, f"{percent}%", method, *(judges.cell([judge], trials) for judge in panel)]

    print_table(
        ["Model", "Frames lost", "`--conceal`", *(judge.title for judge in panel)],
        (row(model, *lost) for model, lost in itertools.product(setup.models, LOSSES)),
    )


def _spectral_errors(original: Audio, heard: Audio) -> Audio:
    """For each of the first frames: the mean error in decibels, over bands of 250 Hz."""
    length, levels = COLD_FRAMES * FRAME, []
    for audio in original, heard:
        bins = signal.spectrogram(audio[:length], window="hann", nperseg=FRAME // 4, noverlap=0)[2]
        levels.append(10 * np.log10(bins[1:].reshape(32, 5, -1).mean(1) + 1e-7))
    errors: Audio = np.abs(levels[0] - levels[1]).mean(0).reshape(COLD_FRAMES, -1).mean(1)
    return errors


def cold_start(setup: Setup) -> None:
    """A decoder that starts at each second of a clip, against one that has run from its start."""

    def row(model: str) -> list[str]:
        codec, excess = ours(setup, model, 8, stored="npy"), []
        for clip in sparse(setup.clips):
            warm, codes = codec.code(clip).heard, np.load(codec.stored)
            for first in range(12, len(clip) // FRAME - COLD_FRAMES, 12):
                np.save(codec.stored, codes[first : first + COLD_FRAMES + 1])
                run(codec.decode)
                rest = clip[first * FRAME :]
                cold = _spectral_errors(rest, codec.heard(rest))
                excess.append(cold - _spectral_errors(rest, warm[first * FRAME :]))
        return [model, *(f"{error:+.2f}" for error in np.mean(excess, 0))]

    times = (str(80 * frame) for frame in range(COLD_FRAMES))
    print_table(["Added error in dB, from ms", *times], map(row, setup.models))


def _flipped(codec: Codec, clip: Audio, chance: float, rng: np.random.Generator) -> Trial:
    codec.prepare(clip)
    run(codec.encode)
    clean = np.fromfile(codec.stored, np.uint8)
    (clean ^ np.packbits(rng.random(8 * len(clean)) < chance)).tofile(codec.stored)
    run(codec.decode)
    return Trial(clip, codec.heard(clip))


def bit_errors(setup: Setup) -> None:
    """Bare frames with no protection, as on a radio channel."""

    def cell(codec: Codec, chance: float) -> str:
        rng = np.random.default_rng(0)
        trials = [_flipped(codec, clip, chance, rng) for clip in sparse(setup.clips)]
        return judges.cell(judges.FIDELITY, trials)

    codecs = [ours(setup, model, n, stored="packets") for model in setup.models for n in (16, 8)]
    codecs += [codec2(setup.work, mode) for mode in ("3200", "1300", "700C")]
    print_table(
        ["PESQ, STOI", "No errors", "0.1% of bits wrong", "1%"],
        ([codec.name, *(cell(codec, chance) for chance in (0, 0.001, 0.01))] for codec in codecs),
    )
