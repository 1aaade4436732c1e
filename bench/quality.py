"""How speech comes out: by bit rate, under hard conditions, and with frames or bits lost."""

from collections.abc import Iterator

import numpy as np
from scipy import signal

from . import plot
from .codecs import Codec, codec2, opus, speechd
from .measure import RATE, Audio, Setup, audio_files, print_table, read_audio, run, scores
from .surroundings import low_noise, room_echo

DNSMOS_SAMPLES = 144160
QUIET_FLOATS = "30 dB quieter, float files"


def _measure(codec: Codec, clips: list[Audio]) -> plot.Point:
    size, marks = 0, []
    for clip in clips:
        codec.round_trip(clip)
        size += codec.stored.stat().st_size
        marks.append(scores(clip, codec.heard(clip)))
    return plot.Point(8 * size * RATE / sum(map(len, clips)), *np.mean(marks, 0))


def _ours(setup: Setup, *codebooks: int) -> list[Codec]:
    return [
        speechd(setup.work, f"speechd, {n} codebooks", "--codebooks", n, *setup.options)
        for n in codebooks
    ]


def quality(setup: Setup) -> None:
    families = {
        "speechd": _ours(setup, 16, 12, 8, 6, 4),
        "Opus": [opus(setup.work, kilobits) for kilobits in (6, 8, 12)],
        "Codec 2": [codec2(setup.work, mode) for mode in ("3200", "1300", "700C")],
    }
    points = {name: [_measure(c, setup.clips) for c in codecs] for name, codecs in families.items()}
    print_table(
        ["Codec", "Stored bit/s", "PESQ", "STOI"],
        (
            [codec.name, f"{point.rate:.0f}", f"{point.pesq:.2f}", f"{point.stoi:.3f}"]
            for name, codecs in families.items()
            for codec, point in zip(codecs, points[name], strict=True)
        ),
    )
    if setup.plot:
        setup.plot.write_text(plot.draw(points))


def dnsmos(setup: Setup) -> None:
    """The clips are joined and cut to the model's own length, so that none is repeated."""
    from speechmos import dnsmos as model

    def row(name: str, clips: list[Audio]) -> list[str]:
        audio = np.concatenate(clips).clip(-1, 1)
        pieces = np.resize(audio, (max(1, len(audio) // DNSMOS_SAMPLES), DNSMOS_SAMPLES))
        marks = [model.run(piece, RATE) for piece in pieces]
        kinds = "sig_mos", "bak_mos", "ovrl_mos", "p808_mos"
        return [name, *(f"{np.mean([mark[kind] for mark in marks]):.2f}" for kind in kinds)]

    def rows() -> Iterator[list[str]]:
        yield row("The original", setup.clips)
        for codec in *_ours(setup, 16, 8, 4), opus(setup.work, 6), codec2(setup.work, "3200"):
            heard = []
            for clip in setup.clips:
                codec.round_trip(clip)
                heard.append(codec.heard(clip))
            yield row(codec.name, heard)

    print_table(["Codec", "Speech", "Background", "Overall", "P.808"], rows())


def _conditions(setup: Setup) -> Iterator[tuple[str, list[Audio]]]:
    rng, clips = np.random.default_rng(0), setup.clips
    telephone = signal.butter(8, [300, 3400], "band", fs=RATE, output="sos")
    yield "As recorded", clips
    quiet = [clip * 10**-1.5 for clip in clips]
    yield QUIET_FLOATS, quiet
    yield "30 dB quieter, 16-bit files", [np.rint(clip * 2**15) / 2**15 for clip in quiet]
    yield "Noise at 10 dB", [c + 10**-0.5 * c.std() * low_noise(len(c), rng) for c in clips]
    yield "An echoing room", [0.6 * (clip + room_echo(clip, rng)) for clip in clips]
    yield "Telephone band", [signal.sosfilt(telephone, clip) for clip in clips]
    for folder in setup.more_speech:
        yield folder.name, [read_audio(path) for path in audio_files(folder)]


def conditions(setup: Setup) -> None:
    """Each result is scored against what went in, noise and echo included."""
    codecs = [*_ours(setup, 16, 8), opus(setup.work, 6)]

    def row(name: str, clips: list[Audio]) -> list[str]:
        chosen = [codec.with_floats() for codec in codecs] if name == QUIET_FLOATS else codecs
        points = [_measure(codec, [clip.clip(-1, 1) for clip in clips]) for codec in chosen]
        return [name, f"{points[0].rate:.0f}", *(f"{p.pesq:.2f}, {p.stoi:.3f}" for p in points)]

    print_table(
        ["Speech", "Bit/s at 16", *(codec.name for codec in codecs)],
        (row(*condition) for condition in _conditions(setup)),
    )


def loss(setup: Setup) -> None:
    clips, work, options = setup.clips, setup.work, setup.options

    def row(percent: int, method: str) -> list[str]:
        marks = []
        for seed, clip in enumerate(clips):
            codec = speechd(
                work,
                method,
                *options,
                decoding=["--loss", percent, "--seed", seed, "--conceal", method],
            )
            codec.round_trip(clip)
            marks.append(scores(clip, codec.heard(clip)))
        pesq, stoi = np.mean(marks, 0)
        return [f"{percent}%", method, f"{pesq:.2f}", f"{stoi:.3f}"]

    rows = (row(percent, method) for percent in (10, 20) for method in ("heads", "repeat"))
    print_table(["Frames lost", "Concealment", "PESQ", "STOI"], rows)


def bit_errors(setup: Setup) -> None:
    """Bare frames with no protection, as on a radio channel."""

    def row(codec: Codec) -> list[str]:
        rng, marks = np.random.default_rng(0), []
        for clip in setup.clips:
            codec.round_trip(clip)
            clean = np.fromfile(codec.stored, np.uint8)
            for chance in (0, 0.001, 0.01):
                (clean ^ np.packbits(rng.random(8 * len(clean)) < chance)).tofile(codec.stored)
                run(codec.decode)
                marks.append(scores(clip, codec.heard(clip)))
        return [
            codec.name,
            *(f"{pesq:.2f}, {stoi:.3f}" for pesq, stoi in np.reshape(marks, (-1, 3, 2)).mean(0)),
        ]

    codecs = [
        speechd(
            setup.work,
            f"speechd, {125 * n} bit/s",
            "--codebooks",
            n,
            *setup.options,
            stored="packets",
        )
        for n in (16, 8)
    ]
    codecs += [codec2(setup.work, mode) for mode in ("3200", "1300", "700C")]
    print_table(["Codec", "PESQ and STOI, no errors", "0.1% of bits wrong", "1%"], map(row, codecs))
