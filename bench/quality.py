"""How speech comes out of speechd and its peers, by bit rate, in the ears of every judge."""

import sys
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tests.harness.audio import RATE

from . import judges, listeners, plot
from .codecs import codec2, matched_codebooks, ours
from .judges import Judge, Trial
from .lyra import lyra
from .measure import Setup, print_table
from .mimi import mimi
from .opus_library import opus
from .systems import UNCODED, System


def _downloads(name: str, use: Callable[[], object]) -> bool:
    try:
        use()
    except OSError as error:
        print(f"Leaving out {name}: {str(error).splitlines()[0]}", file=sys.stderr)
        return False
    return True


def _families(setup: Setup) -> Iterator[tuple[str, Sequence[System]]]:
    yield UNCODED.name, [UNCODED]
    for model in setup.models:
        yield f"speechd {model}", [ours(setup, model, count) for count in matched_codebooks(model)]
    if _downloads("Mimi", lambda: mimi(12).code(setup.clips[0])):
        yield "Mimi", [mimi(count) for count in (12, 8)]
    if setup.lyra:
        yield "Lyra v2", [lyra(setup.lyra, 3200)]
    yield "Opus", [opus(setup.opus, kilobits) for kilobits in (8, 6)]
    yield "Codec 2", [codec2(setup.work, mode) for mode in ("3200", "700C")]


def _panel(setup: Setup) -> list[Judge]:
    with_words = any(setup.transcripts) and _downloads("word errors", listeners.recogniser)
    return [judge for judge in judges.ALL if with_words or judge is not judges.WORDS]


def _measure(system: System, setup: Setup, panel: list[Judge]) -> plot.Point:
    bits, heard = zip(*map(system.code, setup.clips), strict=True)
    trials = list(map(Trial, setup.clips, heard, setup.transcripts))
    marks = {judge: judges.mean_mark(judge, trials) for judge in panel}
    return plot.Point(sum(bits) * RATE / sum(map(len, setup.clips)), marks)


def _long_rate(system: System, setup: Setup) -> str:
    """A short clip's header weighs on its rate."""
    joined = np.concatenate(setup.clips)
    return f"{system.code(joined).bits * RATE / len(joined):.0f}"


def quality(setup: Setup) -> None:
    panel = _panel(setup)
    curves: dict[str, list[plot.Point]] = {}

    def rows() -> Iterator[list[str]]:
        for family, systems in _families(setup):
            for system in systems:
                point = _measure(system, setup, panel)
                curves.setdefault(family, []).append(point)
                cells = (format(point.marks[judge], judge.form) for judge in panel)
                yield [
                    system.name,
                    f"{point.rate:.0f}" if point.rate else "",
                    _long_rate(system, setup) if family.startswith("speechd") else "",
                    *cells,
                ]

    print_table(["Codec", "Bit/s", "As one stream", *(judge.title for judge in panel)], rows())
    if setup.plot:
        (uncoded,) = curves.pop(UNCODED.name)
        setup.plot.write_text(plot.draw(curves, uncoded))
