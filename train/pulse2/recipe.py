"""Trains a codec from folders of audio. Run it again with the same arguments to resume."""

import argparse
import copy
import functools
import sys
from pathlib import Path

from torch import nn

from .. import corpus, mixtures
from ..arguments import add_minutes, model, model_name, source
from ..detector import new_detector, train_detector
from ..export import restore
from ..fitting import fit, use_device
from ..guide import new_guide
from ..layers import Stage
from ..listener import Listener
from ..scenes import Scenes
from ..treble import new_treble, split_bands, train_treble
from . import storing
from .denoiser import train_denoiser
from .learning import Loss, Networks, batch_size, decode_clips, detector_features
from .network import CONTEXT
from .segments import Pool, Recordings

BUILT_IN = Path(__file__).parents[2] / "models/builtin-2"
RATE = 5e-4


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/train", description=__doc__, epilog="For a voice, add --voice to --help."
    )
    parser.add_argument("output", type=Path, help="the model folder to write")
    parser.add_argument(
        "sources",
        type=source,
        nargs="+",
        metavar="folder[:weight]",
        help="speech, and its share of the training (default 2)",
    )
    parser.add_argument(
        "--noise",
        type=source,
        action="append",
        default=[],
        metavar="folder[:weight]",
        help="sounds or music without speech, to mix in; may be repeated",
    )
    parser.add_argument("--name", type=model_name, default="custom", help="stored in each stream")
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--from",
        dest="start",
        type=model,
        default=BUILT_IN,
        metavar="folder",
        help="the model to carry on from (default builtin-2)",
    )
    start.add_argument("--anew", action="store_true", help="start from random weights")
    parser.add_argument(
        "--listener", type=model, metavar="folder", help="a Whisper model, which keeps words clear"
    )
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--threads", type=int, default=1)
    add_minutes(parser, codec=100, detector=3, treble=2, guide=0, denoiser=15)
    return parser


def _train_codec(
    networks: Networks, arguments: argparse.Namespace, listener: Listener | None
) -> None:
    work, minutes = arguments.output / "work", arguments.minutes[0]
    speech = Recordings(arguments.sources, work / "speech")
    noise = Recordings(arguments.noise, work / "noise")
    pool = Pool(speech, noise, int(min(batch_size().pool, 1 + 200 * minutes)))
    with pool.workers:
        loss = Loss(networks, pool, listener)
        fit(networks, loss, minutes, RATE, work / "codec.pt", pool.refresh)
    networks.requires_grad_(False)


def _train_treble(treble: Stage, networks: Networks, arguments: argparse.Namespace) -> None:
    work = arguments.output / "work"
    try:
        wide = corpus.prepare(arguments.sources, split_bands, work / "wide")
    except corpus.TooLittleAudio:
        print("too little audio above 8 kHz, so the treble is not trained", file=sys.stderr)
        return
    train_treble(
        treble, functools.partial(decode_clips, networks), wide, arguments.minutes[2], work
    )


def _train_denoiser(
    denoiser: nn.ModuleDict,
    networks: Networks,
    arguments: argparse.Namespace,
    listener: Listener | None,
) -> None:
    work = arguments.output / "work"
    if not arguments.noise:
        print("no --noise was given, so the denoising encoder is not tuned", file=sys.stderr)
        return
    speech = corpus.prepare(arguments.sources, mixtures.vary_speech, work / "dry")
    noises = corpus.prepare(arguments.noise, mixtures.vary_noise, work / "varied-noise")
    draw = functools.partial(mixtures.draw_mixtures, speech, noises)
    train_denoiser(networks, denoiser, draw, listener, arguments.minutes[3:], work)


def main(words: list[str]) -> None:
    arguments = _parser().parse_args(words)
    use_device(arguments.device, arguments.threads)
    listener = Listener(arguments.listener) if arguments.listener else None
    networks, detector, treble, guide = Networks(), new_detector(CONTEXT), new_treble(), new_guide()
    if not arguments.anew:
        if not storing.is_of_family(arguments.start):
            raise SystemExit(f"{arguments.start} is not of builtin-2's family; leave --from out")
        storing.restore_networks(networks, arguments.start)
        restore(detector, arguments.start, "detector.", "encoder")
        restore(treble, arguments.start, "treble.", "natural")
    restore(guide, BUILT_IN if arguments.anew else arguments.start, "guide.", "denoiser")

    _train_codec(networks, arguments, listener)
    describe = functools.partial(detector_features, networks.encoder)
    scenes = Scenes(arguments.sources, arguments.noise)
    train_detector(detector, describe, scenes, arguments.minutes[1], arguments.output / "work")
    _train_treble(treble, networks, arguments)
    frame = copy.deepcopy(networks.encoder.frame).requires_grad_()
    denoiser = nn.ModuleDict({"guide": guide, "frame": frame})
    _train_denoiser(denoiser, networks, arguments, listener)
    storing.export(networks, detector, treble, denoiser, arguments.name, arguments.output)
