"""Command-line arguments that the recipes share."""

import argparse
from pathlib import Path

from .corpus import Source


def source(text: str) -> Source:
    folder, _, copies = text.rpartition(":")
    if Path(text).is_dir() or not copies.isdigit():
        folder, copies = text, "2"
    found = Source(Path(folder), int(copies))
    if not found.files():
        raise argparse.ArgumentTypeError(f"no audio files under {folder}")
    return found


def model(text: str) -> Path:
    if not (Path(text) / "model.safetensors").is_file():
        raise argparse.ArgumentTypeError(f"no model.safetensors in {text}")
    return Path(text)


def new_parser(recipe: str, description: str | None, start_help: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"scripts/train {recipe}".strip(), description=description
    )
    parser.add_argument("output", type=Path, help="the model folder to write")
    parser.add_argument(
        "sources",
        type=source,
        nargs="+",
        metavar="folder[:copies]",
        help="audio, and how many varied copies of it to make (default 2)",
    )
    parser.add_argument("--from", dest="start", type=model, metavar="folder", help=start_help)
    parser.add_argument("--threads", type=int, default=1)
    return parser


def add_noise(parser: argparse.ArgumentParser, purpose: str, required: bool) -> None:
    parser.add_argument(
        "--noise",
        type=source,
        action="append",
        default=[],
        required=required,
        metavar="folder",
        help=f"sounds or music without speech, {purpose}; may be repeated",
    )


def add_minutes(parser: argparse.ArgumentParser, **phases: float) -> None:
    parser.add_argument(
        "--minutes",
        type=float,
        nargs=len(phases),
        default=list(phases.values()),
        metavar=tuple(phase.upper() for phase in phases),
        help=f"length of each phase (default {' '.join(map(str, phases.values()))})",
    )
