"""Prepares folders of audio for training, and draws batches from the result."""

import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import torch
from torch import Tensor

from . import pitch
from .framing import FRAME, MARGIN, RATE

AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".opus", ".mp3", ".aiff", ".au"}
PIECE_SECONDS = 20
MIN_FRAMES = 256
# The varied audio of one phase, which is shared among the folders by their weights.
MOST_FRAMES = 3 * 3600 * RATE // FRAME
MOST_COPIES = 4


class TooLittleAudio(SystemExit):
    pass


@dataclass(frozen=True)
class Source:
    folder: Path
    weight: int

    def files(self) -> list[Path]:
        return sorted(p for p in self.folder.rglob("*") if p.suffix.lower() in AUDIO_SUFFIXES)


@dataclass
class Batch:
    audio: Tensor  # [clips, MARGIN + frames * FRAME + MARGIN]
    pitch: Tensor  # [clips, frames, HOPS]
    target: Tensor | None = None  # like `audio`, where the decoder should give something else


def read_pieces(path: Path) -> tuple[list[pitch.Floats], int]:
    """Cuts a file into mono pieces, each of which is then varied by itself."""
    try:
        audio, rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.SoundFileError as error:
        print(f"skipping {path}: {error}", file=sys.stderr)
        return [], 0
    pieces = np.array_split(audio.mean(1), len(audio) // (PIECE_SECONDS * rate) + 1)
    return [piece for piece in pieces if len(piece) > rate // 2 and piece.std() > 1e-6], rate


# Turns a piece at some rate into rows at RATE: what the encoder hears, then anything to go with it.
Variation = Callable[[pitch.Floats, int, np.random.Generator], pitch.Floats]


def _variations(source: Source, vary: Variation) -> Iterator[pitch.Floats]:
    """Whole frames of the folder's pieces in random order, a few times over."""
    rng, paths = np.random.default_rng(0), source.files()
    random.Random(0).shuffle(paths)
    for pieces, rate in map(read_pieces, paths * MOST_COPIES):
        for piece in pieces:
            rows = np.atleast_2d(vary(piece, rate, rng))
            if rows.shape[1] >= FRAME:
                yield rows[:, : rows.shape[1] // FRAME * FRAME]


def _write_variations(sources: list[Source], vary: Variation, audio_path: Path) -> Tensor:
    """Writes all varied audio end to end, and returns its pitch."""
    tracks = []
    with audio_path.open("wb") as out:
        for source in sources:
            left = MOST_FRAMES * source.weight / sum(each.weight for each in sources)
            for rows in _variations(source, vary):
                out.write(rows.T.astype(np.float16).tobytes())
                tracks.append(torch.from_numpy(pitch.track(rows[0])[0]))
                if (left := left - len(tracks[-1])) <= 0:
                    break
    if sum(map(len, tracks)) < MIN_FRAMES:
        raise TooLittleAudio("the folders hold too little readable audio")
    return torch.cat(tracks)


class Corpus:
    def __init__(self, work: Path) -> None:
        self.pitch = torch.load(work / "pitch.pt", torch.get_default_device())
        self.frames = len(self.pitch)
        samples = torch.from_numpy(np.memmap(work / "audio.f16", np.float16, "c"))
        self.rows = samples.to(torch.get_default_device()).view(self.frames * FRAME, -1)

    def draw(self, clips: int, frames: int) -> Batch:
        starts = torch.randint(1, self.frames - frames - 1, (clips, 1))
        places = starts * FRAME + torch.arange(-MARGIN, frames * FRAME + MARGIN)
        # The networks see audio relative to the coded level, so one level step covers all gains.
        gain = torch.exp2(torch.rand(clips, 1, 1) - 0.5)
        audio, *others = (self.rows[places].float() * gain).unbind(-1)
        return Batch(audio.contiguous(), self.pitch[starts + torch.arange(frames)], *others)


def prepare(sources: list[Source], vary: Variation, work: Path) -> Corpus:
    """Only opens the result if `work` is already prepared."""
    if not (work / "pitch.pt").exists():
        work.mkdir(parents=True, exist_ok=True)
        torch.save(_write_variations(sources, vary, work / "audio.f16"), work / "pitch.tmp")
        (work / "pitch.tmp").replace(work / "pitch.pt")
    return Corpus(work)
