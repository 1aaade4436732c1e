"""Prepares folders of audio for training, and draws batches from the result."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import torch
from torch import Tensor

from . import pitch
from .augment import augment
from .framing import FRAME, MARGIN

AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".opus", ".mp3", ".aiff", ".au"}
PIECE_SECONDS = 20
MIN_FRAMES = 256


class TooLittleAudio(SystemExit):
    pass


@dataclass(frozen=True)
class Source:
    folder: Path
    copies: int

    def files(self) -> list[Path]:
        return sorted(p for p in self.folder.rglob("*") if p.suffix.lower() in AUDIO_SUFFIXES)


@dataclass
class Batch:
    audio: Tensor  # [clips, MARGIN + frames * FRAME + MARGIN]
    pitch_indices: Tensor  # [clips, frames, 2]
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


def _vary_file(path: Path, copies: int, seed: int, vary: Variation) -> list[tuple[bytes, Tensor]]:
    """For each varied piece: its samples as stored, and its pitch with the pitch's weights."""
    rng = np.random.default_rng(seed)
    pieces, rate = read_pieces(path)
    results = []
    for piece in pieces * copies:
        rows = np.atleast_2d(vary(piece, rate, rng))
        rows = rows[:, : rows.shape[1] // FRAME * FRAME]
        if not rows.size:
            continue
        track = torch.from_numpy(np.stack(pitch.track(rows[0])))
        results.append((rows.T.astype(np.float16).tobytes(), track))
    return results


def _write_variations(sources: list[Source], vary: Variation, audio_path: Path) -> Tensor:
    """Writes all varied audio end to end, and returns its pitch and the pitch's weights."""
    jobs = [(path, source.copies) for source in sources for path in source.files()]
    tracks = []
    with audio_path.open("wb") as out, ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for results in pool.map(lambda i: _vary_file(*jobs[i], i, vary), range(len(jobs))):
            for samples, track in results:
                out.write(samples)
                tracks.append(track)
    if sum(track.shape[1] for track in tracks) < MIN_FRAMES:
        raise TooLittleAudio("the folders hold less than 20 seconds of readable audio")
    return torch.cat(tracks, 1)


def prepare(
    sources: list[Source],
    work: Path,
    tables: tuple[Tensor, Tensor] | None = None,
    vary: Variation = augment,
) -> None:
    """Fits pitch tables unless given a model's. Does nothing if `work` is already prepared."""
    if (work / "pitch.pt").exists():
        return
    work.mkdir(parents=True, exist_ok=True)
    track, weights = _write_variations(sources, vary, work / "audio.f16").to(
        torch.get_default_device()
    )
    sample = torch.randperm(len(track))[:150_000]
    tables = tables or pitch.fit_tables(track[sample], weights[sample])
    # In doubles, because a GPU's products of floats are too coarse for the search.
    indices = pitch.quantize(*(x.double() for x in (track, weights, *tables)))
    torch.save((*tables, indices), work / "pitch.tmp")
    (work / "pitch.tmp").replace(work / "pitch.pt")


class Corpus:
    def __init__(self, work: Path) -> None:
        saved = torch.load(work / "pitch.pt", torch.get_default_device())
        self.contours, self.corrections, self.pitch_indices = saved
        self.frames = len(self.pitch_indices)
        samples = torch.from_numpy(np.memmap(work / "audio.f16", np.float16, "c"))
        self.rows = samples.to(torch.get_default_device()).view(self.frames * FRAME, -1)

    def draw(self, clips: int, frames: int) -> Batch:
        starts = torch.randint(1, self.frames - frames - 1, (clips, 1))
        places = starts * FRAME + torch.arange(-MARGIN, frames * FRAME + MARGIN)
        # The networks see audio relative to the coded level, so one level step covers all gains.
        gain = torch.exp2(torch.rand(clips, 1, 1) - 0.5)
        audio, *others = (self.rows[places].float() * gain).unbind(-1)
        indices = self.pitch_indices[starts + torch.arange(frames)]
        return Batch(audio.contiguous(), indices, *others)
