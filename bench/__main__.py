"""Measures speechd beside its peers on a folder of speech, and prints Markdown tables."""

import argparse
import tempfile
from pathlib import Path

from . import (
    activity,
    assistant,
    files,
    kernels,
    link,
    live,
    published,
    quality,
    recognition,
    server,
)
from .measure import Setup, audio_files, read_audio

FILE_PARTS = (
    quality.quality,
    quality.dnsmos,
    quality.conditions,
    quality.loss,
    quality.bit_errors,
    files.speed,
    files.start_up,
    kernels.kernels,
    files.tree,
    files.memory,
    activity.activity,
    published.moss_codec,
    published.moss_tts,
    published.language,
    recognition.recognition,
    server.load,
    assistant.assistant,
)
PARTS = {
    part.__name__: part
    for part in (*FILE_PARTS, live.live, live.recovery, link.link, link.echo, link.long_call)
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder of WAV or FLAC clips")
    parser.add_argument(
        "parts", nargs="*", metavar="part", help=f"of {', '.join(PARTS)} (default: all)"
    )
    parser.add_argument("--model", help="a model's folder, instead of the built-in one")
    parser.add_argument("--meetings", type=Path, help="for activity: recordings with an RTTM file")
    parser.add_argument(
        "--noise",
        type=Path,
        action="append",
        default=[],
        help="for activity: a folder of sounds to mix in",
    )
    parser.add_argument(
        "--also", type=Path, action="append", default=[], help="for conditions: more clips"
    )
    parser.add_argument("--plot", type=Path, help="for quality: an SVG file to draw")
    return parser


def main() -> None:
    parser = _parser()
    arguments = parser.parse_intermixed_args()
    paths = audio_files(arguments.speech)
    if not paths:
        parser.error(f"no WAV or FLAC files under {arguments.speech}")
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}")
    clips = [read_audio(path) for path in paths]
    lines = (
        line for path in arguments.speech.rglob("*.txt") for line in path.read_text().split("\n")
    )
    said = dict(line.partition(" ")[::2] for line in lines)
    transcripts = [said.get(path.stem, "") for path in paths]
    for part in arguments.parts or PARTS:
        print(f"## {part}\n")
        with tempfile.TemporaryDirectory() as work:
            options = ["--model", arguments.model] if arguments.model else []
            extras = (
                arguments.meetings,
                arguments.noise,
                transcripts,
                arguments.also,
                arguments.plot,
            )
            PARTS[part](Setup(clips, Path(work), options, *extras))


if __name__ == "__main__":
    main()
