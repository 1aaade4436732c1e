"""Speech with frames lost or bits wrong."""

import itertools

import numpy as np

from tests.harness.audio import Audio

from . import judges
from .codecs import Codec, codec2, ours
from .judges import Trial
from .measure import Setup, print_table, run
from .systems import sparse

LOSSES = (0, "heads"), (10, "heads"), (10, "repeat"), (20, "heads"), (20, "repeat")


def loss(setup: Setup) -> None:
    panel = *judges.NATURALNESS, *judges.FIDELITY

    def row(percent: int, method: str, sound: str) -> list[str]:
        trials = []
        for seed, clip in enumerate(sparse(setup.clips)):
            codec = ours(setup, sound, 16, "--loss", percent, "--seed", seed, "--conceal", method)
            trials.append(Trial(clip, codec.code(clip).heard))
        cells = (judges.cell([judge], trials) for judge in panel)
        return [f"{percent}%", method if percent else "", sound, *cells]

    print_table(
        ["Frames lost", "Concealment", "Decoder", *(judge.title for judge in panel)],
        (row(*lost, sound) for lost, sound in itertools.product(LOSSES, setup.sounds)),
    )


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

    codecs = [ours(setup, sound, n, stored="packets") for n in (16, 8) for sound in setup.sounds]
    codecs += [codec2(setup.work, mode) for mode in ("3200", "1300", "700C")]
    print_table(
        ["PESQ, STOI", "No errors", "0.1% of bits wrong", "1%"],
        ([codec.name, *(cell(codec, chance) for chance in (0, 0.001, 0.01))] for codec in codecs),
    )
