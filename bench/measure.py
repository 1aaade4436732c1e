"""Scores, processor time and tables, for all the benchmarks."""

import os
import resource
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import ndimage, signal

RATE = 16000
FRAME = 1280
BUILD = Path(__file__).absolute().parent.parent / "build"

Audio = NDArray[np.float64]
Command = Sequence[object]


@dataclass(frozen=True)
class Setup:
    clips: list[Audio]
    work: Path
    options: list[str]  # for speechd
    meetings: Path | None
    noise: list[Path]
    transcripts: list[str]  # empty where there is none
    more_speech: list[Path]
    plot: Path | None
    sounds: list[str]  # speechd's decoders
    full_band: list[Path]
    opus: str  # a library's name or path
    lyra: Path | None


def audio_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".wav", ".flac"))


def read_audio(path: Path | BinaryIO, rate: int = RATE) -> Audio:
    """Returns mono."""
    audio, stored_rate = soundfile.read(path, always_2d=True)
    mono: Audio = signal.resample_poly(audio.mean(1), rate, stored_rate)
    return mono


def run(command: Command) -> float:
    """Returns the processor time that the command took, user and system, in seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def convert(*arguments: object) -> Command:
    return [BUILD / "speechd", "-c", os.devnull, "--file", *arguments]


def _envelope(audio: Audio, low_hertz: int) -> Audio:
    band = signal.sosfiltfilt(
        signal.butter(2, [low_hertz, 2 * low_hertz], "band", fs=RATE, output="sos"), audio
    )
    smooth: Audio = np.abs(ndimage.gaussian_filter1d(band**2, RATE / 250)) ** 0.25
    return smooth - float(smooth.mean())


def delay_of(original: Audio, heard: Audio, most: int) -> int:
    """By the envelopes of four octaves, since a vocoder does not keep the waveform."""
    pairs = ((_envelope(heard, low), _envelope(original, low)) for low in (250, 500, 1000, 2000))
    match = np.sum([signal.correlate(*pair, method="fft") for pair in pairs], 0)
    return int(match[len(original) - 1 : len(original) + most].argmax())


def shifted(heard: Audio, delay: int, length: int) -> Audio:
    return np.pad(heard, (0, delay + length))[delay : delay + length]


def intelligibility(original: Audio, heard: Audio) -> float:
    from pystoi import stoi

    return float(stoi(original, heard, RATE))


def perceptual_quality(original: Audio, heard: Audio) -> float:
    from pesq import pesq

    return float(pesq(RATE, original, heard, "wb"))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, each row as soon as it is measured."""
    print("| " + " | ".join(columns) + " |\n|" + "---|" * len(columns), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
