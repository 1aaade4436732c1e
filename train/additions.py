"""Recipes that give a finished model further weights, and leave its codes as they are."""

import argparse
import filecmp
import functools
import shutil
import sys
from pathlib import Path

from torch import nn

from . import corpus, mixtures
from .arguments import add_minutes, add_noise, model, new_parser
from .augment import augment
from .codec import Codec, Decoder
from .denoiser import new_denoiser, train_denoiser
from .export import export_addition, restore
from .fitting import use_device
from .heads import Heads
from .listener import Listener
from .natural import NATURAL_PLAN, Draw, draw_frames, new_natural_decoder, train_natural
from .treble import new_treble, split_bands, train_treble


def _parser(flag: str, what: str) -> argparse.ArgumentParser:
    description = f"Gives a model {what}. Run it again with the same arguments to resume."
    parser = new_parser(flag, description, "a model to copy to the output, such as models/builtin")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument(
        "--listener", type=model, metavar="folder", help="a Whisper model, which keeps words clear"
    )
    return parser


def _open_model(arguments: argparse.Namespace) -> tuple[Codec, Listener | None]:
    weights = arguments.output / "model.safetensors"
    if arguments.start and not weights.exists():
        arguments.output.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(arguments.start / weights.name, weights)
    if not weights.exists():
        raise SystemExit(f"no model.safetensors in {arguments.output}; name a model with --from")
    if arguments.start and not filecmp.cmp(arguments.start / weights.name, weights, shallow=False):
        raise SystemExit(f"{arguments.output} already holds another model than {arguments.start}")
    use_device(arguments.device, arguments.threads)
    codec = Codec().requires_grad_(False)
    restore(codec, arguments.output)
    return codec, Listener(arguments.listener) if arguments.listener else None


def _corpus(
    sources: list[corpus.Source], codec: Codec, vary: corpus.Variation, work: Path
) -> corpus.Corpus:
    corpus.prepare(sources, work, (codec.contours, codec.corrections), vary)
    return corpus.Corpus(work)


def _first_decoder(start: Path | None, codec: Codec, draw: Draw) -> Decoder:
    if not start or not (start / "natural.safetensors").exists():
        return new_natural_decoder(codec.decoder, draw)
    decoder = Decoder(NATURAL_PLAN)
    restore(decoder, start, "decoder.", "natural")
    return decoder


def add_natural_decoder(words: list[str]) -> None:
    parser = _parser("--natural", "a natural decoder")
    add_minutes(parser, decoder=600, treble=6)
    arguments = parser.parse_args(words)
    codec, listener = _open_model(arguments)
    heads = Heads(codec.contours)
    restore(heads.frames, arguments.output, "heads.frames.")
    work, (decoder_minutes, treble_minutes) = arguments.output / "work/natural", arguments.minutes
    speech = _corpus(arguments.sources, codec, augment, work)
    try:
        wide = _corpus(arguments.sources, codec, split_bands, work / "wide")
    except corpus.TooLittleAudio:
        wide = None
        print("too little audio above 8 kHz: this decoder will make no treble", file=sys.stderr)
    draw = functools.partial(draw_frames, codec, heads, speech)
    decoder, treble = _first_decoder(arguments.start, codec, draw), new_treble()
    train_natural(decoder, draw, listener, decoder_minutes, work)
    if wide:
        train_treble(treble, codec, decoder, wide, treble_minutes, work)
    export_addition(
        nn.ModuleDict({"decoder": decoder, "treble": treble}), "natural", arguments.output
    )


def add_denoiser(words: list[str]) -> None:
    parser = _parser("--denoiser", "a denoising encoder")
    add_noise(parser, "to mix with the speech", required=True)
    add_minutes(parser, guide=240, encoder=360)
    arguments = parser.parse_args(words)
    codec, listener = _open_model(arguments)
    work, denoiser = arguments.output / "work/denoiser", new_denoiser(codec)
    speech = _corpus(arguments.sources, codec, mixtures.vary_speech, work)
    noises = _corpus(arguments.noise, codec, mixtures.vary_noise, work / "noise")
    draw = functools.partial(mixtures.draw_mixtures, speech, noises)
    train_denoiser(codec, denoiser, draw, listener, arguments.minutes, work)
    export_addition(denoiser, "denoiser", arguments.output)
