"""Command-line arguments that the recipes share."""

import argparse
import re
from pathlib import Path

from .corpus import Source


def source(text: str) -> Source:
    folder, _, weight = text.rpartition(":")
    if Path(text).is_dir() or not weight.isdigit():
        folder, weight = text, "2"
    found = Source(Path(folder), int(weight))
    if not found.files():
        raise argparse.ArgumentTypeError(f"no audio files under {folder}")
    return found


def model(text: str) -> Path:
    if not (Path(text) / "model.safetensors").is_file():
        raise argparse.ArgumentTypeError(f"no model.safetensors in {text}")
    return Path(text)


def model_name(text: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,31}", text, re.ASCII):
        raise argparse.ArgumentTypeError(
            "a name is 1 to 31 letters, digits, dots, dashes or underscores"
        )
    return text


def add_minutes(parser: argparse.ArgumentParser, **phases: float) -> None:
    parser.add_argument(
        "--minutes",
        type=float,
        nargs=len(phases),
        default=list(phases.values()),
        metavar=tuple(phase.upper() for phase in phases),
        help=f"length of each phase (default {' '.join(map(str, phases.values()))})",
    )
