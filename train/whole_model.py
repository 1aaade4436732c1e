"""Trains a model from folders of audio. Run it again with the same arguments to resume."""

import argparse
import re

from . import corpus, phases
from .arguments import add_minutes, add_noise, new_parser
from .codec import Codec
from .detector import new_detector, train_detector
from .export import export, restore
from .fitting import use_device
from .heads import Heads
from .scenes import Scenes


def model_name(text: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,31}", text, re.ASCII):
        raise argparse.ArgumentTypeError(
            "a name is 1 to 31 letters, digits, dots, dashes or underscores"
        )
    return text


def _parser() -> argparse.ArgumentParser:
    parser = new_parser("", __doc__, "a model to carry on from, such as models/builtin")
    parser.epilog = "For the other recipes, add --natural, --denoiser or --voice to --help."
    parser.add_argument("--name", type=model_name, default="custom", help="stored in each stream")
    add_noise(parser, "for the speech detector", required=False)
    add_minutes(parser, codec=80, heads=16, decoder=6, detector=3)
    return parser


def main(words: list[str]) -> None:
    arguments = _parser().parse_args(words)
    use_device("cpu", arguments.threads)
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
