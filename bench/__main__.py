"""Measures speechd beside its peers on a folder of speech, and prints Markdown tables."""

import argparse
import tempfile
from pathlib import Path

from tests.harness.audio import read_audio

from . import (
    activity,
    archives,
    assistant,
    bindings,
    conditions,
    damage,
    denoising,
    files,
    kernels,
    link,
    live,
    published,
    quality,
    radio,
    recognition,
    room,
    server,
    treble,
    voice,
)
from .measure import Setup, audio_files

MODELS = ["builtin-2", "builtin-1"]
FILE_PARTS = (
    quality.quality,
    conditions.conditions,
    denoising.denoising,
    damage.loss,
    damage.cold_start,
    damage.bit_errors,
    treble.treble,
    files.speed,
    files.start_up,
    files.two_cores,
    kernels.kernels,
    files.tree,
    files.memory,
    archives.music,
    archives.channels,
    archives.seeking,
    bindings.python,
    bindings.browser,
    activity.activity,
    published.moss_codec,
    published.moss_tts,
    published.language,
    recognition.recognition,
    voice.voice,
    server.load,
    assistant.assistant,
)
PARTS = {
    part.__name__: part
    for part in (
        *FILE_PARTS,
        live.live,
        live.recovery,
        link.link,
        link.echo,
        link.long_call,
        room.room,
        room.long_room,
        radio.radio,
        radio.radio_words,
        radio.messages,
    )
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder of WAV or FLAC clips")
    parser.add_argument(
        "parts", nargs="*", metavar="part", help=f"of {', '.join(PARTS)} (default: all)"
    )
    parser.add_argument("--model", help="measure this model alone: a name or a folder")
    parser.add_argument("--meetings", type=Path, help="for activity: recordings with an RTTM file")
    for option, meaning in (
        ("--noise", "for activity, conditions, denoising and music: a folder of sounds to mix in"),
        ("--also", "for conditions and music: more clips"),
        ("--music", "for music: a folder of it"),
        ("--full-band", "for treble: clean clips at 32 kHz or more"),
    ):
        parser.add_argument(option, type=Path, action="append", default=[], help=meaning)
    parser.add_argument(
        "--sound", choices=["natural", "reference"], default="natural", help="speechd's decoder"
    )
    parser.add_argument("--opus", default="libopus.so.0", help="the Opus library to judge")
    parser.add_argument("--lyra", type=Path, help="for quality: Lyra v2's model_coeffs folder")
    parser.add_argument("--rnnoise", help="for denoising: RNNoise's shared library")
    parser.add_argument("--plot", type=Path, help="for quality: an SVG file to draw")
    return parser


def _transcripts(folder: Path, clips: list[Path]) -> list[str]:
    lines = (line for path in folder.rglob("*.txt") for line in path.read_text().split("\n"))
    said = dict(line.partition(" ")[::2] for line in lines)
    return [said.get(path.stem, "") for path in clips]


def _setup(arguments: argparse.Namespace, clips: list[Path], work: Path) -> Setup:
    return Setup(
        clips=[read_audio(path) for path in clips],
        work=work,
        options=["--model", arguments.model] if arguments.model else [],
        meetings=arguments.meetings,
        noise=arguments.noise,
        transcripts=_transcripts(arguments.speech, clips),
        more_speech=arguments.also,
        plot=arguments.plot,
        models=[arguments.model] if arguments.model else MODELS,
        sound=arguments.sound,
        full_band=arguments.full_band,
        opus=arguments.opus,
        lyra=arguments.lyra,
        music=arguments.music,
        rnnoise=arguments.rnnoise,
    )


def main() -> None:
    parser = _parser()
    arguments = parser.parse_intermixed_args()
    further = *arguments.also, *arguments.full_band, *arguments.music, *arguments.noise
    for folder in arguments.speech, *further:
        if not audio_files(folder):
            parser.error(f"no WAV or FLAC files under {folder}")
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}")
    for part in arguments.parts or PARTS:
        print(f"## {part}\n")
        with tempfile.TemporaryDirectory() as work:
            PARTS[part](_setup(arguments, audio_files(arguments.speech), Path(work)))


if __name__ == "__main__":
    main()
