"""Settings, processor time and tables, for all the benchmarks."""

import os
import resource
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.harness import BUILD
from tests.harness.audio import Audio, read_audio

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
    models: list[str]  # speechd's, for the parts that judge sound
    sound: str  # the decoder of each
    full_band: list[Path]
    opus: str  # a library's name or path
    lyra: Path | None
    rnnoise: str | None  # a library
    music: list[Path]


def audio_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".wav", ".flac"))


def read_folder(folder: Path) -> list[Audio]:
    return [read_audio(path) for path in audio_files(folder)]


def run(command: Command) -> float:
    """Returns the processor time that the command took, user and system, in seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def convert(*arguments: object) -> Command:
    return [BUILD / "speechd", "-c", os.devnull, "--file", *arguments]


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, each row as soon as it is measured."""
    print("| " + " | ".join(columns) + " |\n|" + "---|" * len(columns), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
