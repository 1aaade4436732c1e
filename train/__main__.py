"""Trains a model from folders of audio. Run it again with the same arguments to resume."""

import argparse
import re
from pathlib import Path

import torch

from . import corpus, phases
from .codec import Codec
from .detector import new_detector, train_detector
from .export import export, restore
from .heads import Heads
from .scenes import Scenes


def _source(text: str) -> corpus.Source:
    folder, _, copies = text.rpartition(":")
    if Path(text).is_dir() or not copies.isdigit():
        folder, copies = text, "2"
    source = corpus.Source(Path(folder), int(copies))
    if not source.files():
        raise argparse.ArgumentTypeError(f"no audio files under {folder}")
    return source


def _model(text: str) -> Path:
    if not (Path(text) / "model.safetensors").is_file():
        raise argparse.ArgumentTypeError(f"no model.safetensors in {text}")
    return Path(text)


def _name(text: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,31}", text, re.ASCII):
        raise argparse.ArgumentTypeError(
            "a name is 1 to 31 letters, digits, dots, dashes or underscores"
        )
    return text


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/train", description=__doc__)
    parser.add_argument("output", type=Path, help="the model folder to write")
    parser.add_argument(
        "sources",
        type=_source,
        nargs="+",
        metavar="folder[:copies]",
        help="audio, and how many varied copies of it to make (default 2)",
    )
    parser.add_argument("--name", type=_name, default="custom", help="stored in each stream")
    parser.add_argument(
        "--from",
        dest="start",
        type=_model,
        metavar="folder",
        help="a model to carry on from, such as models/builtin",
    )
    parser.add_argument(
        "--noise",
        type=_source,
        action="append",
        default=[],
        metavar="folder",
        help="sounds or music without speech, for the speech detector; may be repeated",
    )
    parser.add_argument(
        "--minutes",
        type=float,
        nargs=4,
        default=[80, 16, 6, 3],
        metavar=("CODEC", "HEADS", "DECODER", "DETECTOR"),
        help="length of each phase (default 80 16 6 3)",
    )
    parser.add_argument("--threads", type=int, default=1)
    return parser.parse_args()


def main() -> None:
    arguments = _arguments()
    torch.set_num_threads(arguments.threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    work = arguments.output / "work"
    work.mkdir(parents=True, exist_ok=True)
    corpus.prepare(arguments.sources, work)
    data = corpus.Corpus(work)
    codec, heads, detector = Codec(), Heads(data.contours), new_detector()
    if arguments.start:
        restore(codec, arguments.start)
        restore(detector, arguments.start, "detector.")
    codec_minutes, heads_minutes, decoder_minutes, detector_minutes = arguments.minutes
    phases.train_codec(codec, data, codec_minutes, work)
    phases.train_heads(heads, codec, data, heads_minutes, work)
    phases.tune_decoder(codec, heads, data, decoder_minutes, work)
    scenes = Scenes(arguments.sources, arguments.noise)
    train_detector(detector, codec, scenes, detector_minutes, work)
    export(codec, heads, detector, arguments.name, arguments.output)
    print(f"wrote {arguments.output / 'model.safetensors'}")


if __name__ == "__main__":
    main()
