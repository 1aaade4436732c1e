"""Quality, size, speed and memory of file conversion."""

import shutil
import subprocess
import time
from collections.abc import Iterator

import numpy as np
import soundfile

from .codecs import Codec, codec2, opus, speechd
from .measure import RATE, Audio, Setup, convert, print_table, run, scores


def _rate_and_scores(codec: Codec, clips: list[Audio]) -> list[str]:
    size, marks = 0, []
    for clip in clips:
        codec.round_trip(clip)
        size += codec.stored.stat().st_size
        marks.append(scores(clip, codec.heard(clip)))
    pesq, stoi = np.mean(marks, 0)
    return [
        codec.name,
        f"{8 * size * RATE / sum(map(len, clips)):.0f}",
        f"{pesq:.2f}",
        f"{stoi:.3f}",
    ]


def quality(setup: Setup) -> None:
    clips, work, options = setup.clips, setup.work, setup.options
    codecs = [
        speechd(work, f"speechd, {n} codebooks", "--codebooks", n, *options) for n in (16, 12, 8, 4)
    ]
    codecs.insert(1, speechd(work, "speechd, 16 codebooks, f32", "--precision", "f32", *options))
    codecs += [
        opus(work, 6),
        opus(work, 8),
        *(codec2(work, mode) for mode in ("3200", "1300", "700C")),
    ]
    print_table(
        ["Codec", "Stored bit/s", "PESQ", "STOI"],
        (_rate_and_scores(codec, clips) for codec in codecs),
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


def speed(setup: Setup) -> None:
    """The codecs take turns on each input, so that a busy spell slows all alike."""
    clips, work, options = setup.clips, setup.work, setup.options
    codecs = [
        opus(work, 6),
        speechd(work, "speechd", *options),
        speechd(work, "speechd, bare packets", *options, stored="packets"),
        speechd(work, "speechd, f32", "--precision", "f32", *options),
        speechd(work, "speechd, plain C", "--cpu", "c", *options),
        codec2(work, "3200"),
    ]
    joined = np.concatenate(clips)
    each = np.sum([[codec.round_trip(clip) for codec in codecs] for clip in clips], 0)
    whole = np.median([[codec.round_trip(joined) for codec in codecs] for _ in range(3)], 0)
    rows = [
        [
            codec.name,
            f"{each[i] / each[0]:.2f}",
            f"{whole[i] / whole[0]:.2f}",
            f"{len(joined) / RATE / whole[i]:.0f}",
        ]
        for i, codec in enumerate(codecs)
    ]
    print_table(
        ["Codec", "Time against Opus, clip by clip", "As one file", "Times real time"], rows
    )


def tree(setup: Setup) -> None:
    """Eight copies of the clips to npy, in elapsed time. One worker and two take turns."""
    source, target, clips = setup.work / "in", setup.work / "out", setup.clips * 8
    source.mkdir()
    for index, clip in enumerate(clips):
        soundfile.write(source / f"{index}.flac", np.clip(clip, -1, 1), RATE)

    def seconds(workers: int) -> float:
        shutil.rmtree(target, ignore_errors=True)
        began = time.monotonic()
        run(convert(source, target, "--format", "npy", "--threads", workers, *setup.options))
        return time.monotonic() - began

    times = np.median([[seconds(1), seconds(2)] for _ in range(3)], 0)
    length = sum(map(len, clips)) / RATE
    print_table(
        ["Workers", "Times real time", "Against one"],
        ([i + 1, f"{length / t:.0f}", f"{times[0] / t:.2f}"] for i, t in enumerate(times)),
    )


def _endless(clips: list[Audio], seconds: int) -> Iterator[bytes]:
    samples = (np.concatenate(clips) * 32767).astype("<i2").tobytes()
    for start in range(0, 2 * RATE * seconds, len(samples)):
        yield samples[: 2 * RATE * seconds - start]


def _peak_megabytes(setup: Setup, seconds: int) -> list[str]:
    """GNU time starts each process, so that Python's own memory is not counted as theirs."""

    def timed(report: str, *arguments: object) -> list[str]:
        return [
            str(word)
            for word in (
                "time",
                "-f",
                "%M",
                "-o",
                setup.work / report,
                *convert(*arguments, *setup.options),
            )
        ]

    encode = timed("encode", "--raw", f"s16le:{RATE}:1", "--format", "spch")
    with (
        subprocess.Popen(encode, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as encoder,
        subprocess.Popen(timed("decode"), stdin=encoder.stdout, stdout=subprocess.DEVNULL),
    ):
        assert encoder.stdin
        encoder.stdin.writelines(_endless(setup.clips, seconds))
        encoder.stdin.close()
    return [
        f"{int((setup.work / report).read_text()) * 1024 / 1e6:.1f}"
        for report in ("encode", "decode")
    ]


def memory(setup: Setup) -> None:
    lengths = {"1 minute": 60, "10 hours": 36000}
    rows = ([name, *_peak_megabytes(setup, seconds)] for name, seconds in lengths.items())
    print_table(["Piped audio", "Peak MB, to spch", "Peak MB, from spch"], rows)
