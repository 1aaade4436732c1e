"""Speed and memory of file conversion."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import soundfile

from tests.harness.audio import FRAME, RATE, Audio

from .codecs import Codec, codec2, opus, speechd
from .measure import Command, Setup, convert, print_table, run


def _least_seconds(codecs: list[Codec], audio: Audio) -> list[float]:
    """The codecs take turns, so that a busy spell slows all alike."""
    return list(np.min([[codec.round_trip(audio) for codec in codecs] for _ in range(3)], 0))


def _runs_here(cpu: str) -> bool:
    command = convert("--raw", f"s16le:{RATE}:1", "--format", "npy", "--cpu", cpu)
    done = subprocess.run([str(word) for word in command], input=bytes(2), capture_output=True)
    return done.returncode == 0


def _full_band_rows(setup: Setup, joined: Audio) -> Iterator[list[str]]:
    ours = speechd(setup.work, "speechd", "--threads", 1, *setup.options)
    for rate in 48000, 44100:
        codecs = [replace(codec, stereo_rate=rate) for codec in (opus(setup.work, 6), ours)]
        peer, own = _least_seconds(codecs, joined)
        yield [f"{rate} Hz", f"{own / peer:.2f}", f"{len(joined) / RATE / own:.0f}"]


def speed(setup: Setup) -> None:
    work, options, joined = (
        setup.work,
        ["--threads", 1, *setup.options],
        np.concatenate(setup.clips),
    )
    levels = filter(_runs_here, ["avx2", "sse4", "c"])
    codecs = [
        opus(work, 6),
        speechd(work, "speechd", *options),
        speechd(work, "speechd, bare packets", *options, stored="packets"),
        speechd(work, "speechd, f32", "--precision", "f32", *options),
        *(speechd(work, f"speechd, --cpu {cpu}", "--cpu", cpu, *options) for cpu in levels),
        codec2(work, "3200"),
    ]
    each = np.sum([[codec.round_trip(clip) for codec in codecs] for clip in setup.clips], 0)
    whole = _least_seconds(codecs, joined)
    rows = [
        [
            codec.name,
            f"{each[i] / each[0]:.2f}",
            f"{whole[i] / whole[0]:.2f}",
            f"{whole[i] / whole[-1]:.2f}",
            f"{len(joined) / RATE / whole[i]:.0f}",
        ]
        for i, codec in enumerate(codecs)
    ]
    against = ["Time against Opus, clip by clip", "As one file", "Against Codec 2"]
    print_table(["Codec", *against, "Times real time"], rows)
    print_table(["Stereo", "Time against Opus", "Times real time"], _full_band_rows(setup, joined))


def _elapsed(command: Command) -> float:
    began = time.monotonic()
    run(command)
    return time.monotonic() - began


def start_up(setup: Setup) -> None:
    """Elapsed time of whole commands on one frame of audio."""
    codecs = [opus(setup.work, 6), speechd(setup.work, "speechd", *setup.options)]
    codecs[0].prepare(setup.clips[0][:FRAME])
    times = np.median(
        [[[_elapsed(c.encode), _elapsed(c.decode)] for c in codecs] for _ in range(21)], 0
    )
    print_table(
        ["Codec", "Encoding, ms", "Decoding, ms"],
        ([c.name, *(f"{1000 * t:.1f}" for t in row)] for c, row in zip(codecs, times, strict=True)),
    )


def two_cores(setup: Setup) -> None:
    """The clips as one file, in elapsed time. One thread and two take turns."""
    codecs = [speechd(setup.work, "speechd", "--threads", n, *setup.options) for n in (1, 2)]
    codecs[0].prepare(np.concatenate(setup.clips))
    one, two = np.min(
        [[[_elapsed(c.encode), _elapsed(c.decode)] for c in codecs] for _ in range(5)], 0
    )
    print_table(
        ["Two threads against one, encoding", "Decoding"], [[f"{x:.2f}" for x in one / two]]
    )


def tree(setup: Setup) -> None:
    """Eight copies of the clips to npy, in elapsed time. One worker and two take turns."""
    source, target, clips = setup.work / "in", setup.work / "out", setup.clips * 8
    source.mkdir()
    for index, clip in enumerate(clips):
        soundfile.write(source / f"{index}.flac", np.clip(clip, -1, 1), RATE)

    def seconds(workers: int) -> float:
        shutil.rmtree(target, ignore_errors=True)
        options = "--format", "npy", "--threads", workers, *setup.options
        return _elapsed(convert(source, target, *options))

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
