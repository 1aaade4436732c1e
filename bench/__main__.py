"""Measures speechd beside its peers on a folder of speech, and prints Markdown tables."""

import argparse
import tempfile
from pathlib import Path

from . import activity, assistant, files, link, live, published, recognition, server
from .measure import Setup, read_audio

FILE_PARTS = (
    files.quality,
    files.loss,
    files.bit_errors,
    files.speed,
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


def main() -> None:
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
    arguments = parser.parse_intermixed_args()
    paths = sorted(p for p in arguments.speech.rglob("*") if p.suffix.lower() in (".wav", ".flac"))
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
            extras = arguments.meetings, arguments.noise, transcripts
            PARTS[part](Setup(clips, Path(work), options, *extras))


if __name__ == "__main__":
    main()
