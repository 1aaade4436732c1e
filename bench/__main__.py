"""Measures speechd beside its peers on a folder of speech, and prints Markdown tables."""

import argparse
import tempfile
from pathlib import Path

from . import files, live
from .measure import read_audio

PARTS = {part.__name__: part for part in (files.quality, files.loss, files.speed, files.memory, live.live)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder of WAV or FLAC clips")
    parser.add_argument("parts", nargs="*", metavar="part", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--model", help="a model's folder, instead of the built-in one")
    arguments = parser.parse_args()
    paths = sorted(p for p in arguments.speech.rglob("*") if p.suffix.lower() in (".wav", ".flac"))
    if not paths:
        parser.error(f"no WAV or FLAC files under {arguments.speech}")
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}")
    clips = [read_audio(path) for path in paths]
    for part in arguments.parts or PARTS:
        print(f"## {part}\n")
        with tempfile.TemporaryDirectory() as work:
            PARTS[part](clips, Path(work), ["--model", arguments.model] if arguments.model else [])


if __name__ == "__main__":
    main()
