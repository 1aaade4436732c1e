"""Prepares folders of audio for training, and draws batches from the result."""

import sys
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


def read_pieces(path: Path) -> tuple[list[pitch.Floats], int]:
    """Cuts a file into mono pieces, each of which is then varied by itself."""
    try:
        audio, rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.SoundFileError as error:
        print(f"skipping {path}: {error}", file=sys.stderr)
        return [], 0
    pieces = np.array_split(audio.mean(1), len(audio) // (PIECE_SECONDS * rate) + 1)
    return [piece for piece in pieces if len(piece) > rate // 2 and piece.std() > 1e-6], rate


def _write_variations(sources: list[Source], audio_path: Path) -> tuple[Tensor, Tensor]:
    """Writes all varied audio end to end, and returns its pitch and the pitch's weights."""
    rng = np.random.default_rng(0)
    tracks = []
    with audio_path.open("wb") as out:
        for source in sources:
            for pieces, rate in map(read_pieces, source.files()):
                for piece in pieces * source.copies:
                    audio = augment(piece, rate, rng)
                    audio = audio[: len(audio) // FRAME * FRAME]
                    tracks.append(np.stack(pitch.track(audio)))
                    out.write(torch.from_numpy(audio).half().numpy().tobytes())
    if sum(track.shape[1] for track in tracks) < MIN_FRAMES:
        raise SystemExit("the folders hold less than 20 seconds of readable audio")
    track, weights = torch.from_numpy(np.concatenate(tracks, 1))
    return track, weights


def prepare(sources: list[Source], work: Path) -> None:
    """Does nothing if `work` already holds a prepared corpus."""
    if (work / "pitch.pt").exists():
        return
    track, weights = _write_variations(sources, work / "audio.f16")
    sample = torch.randperm(len(track))[:150_000]
    tables = pitch.fit_tables(track[sample], weights[sample])
    torch.save((*tables, pitch.quantize(track, weights, *tables)), work / "pitch.tmp")
    (work / "pitch.tmp").replace(work / "pitch.pt")


class Corpus:
    def __init__(self, work: Path) -> None:
        self.audio = np.memmap(work / "audio.f16", np.float16, "r")
        self.contours, self.corrections, self.pitch_indices = torch.load(work / "pitch.pt")
        self.frames = len(self.pitch_indices)

    def draw(self, clips: int, frames: int) -> Batch:
        starts = torch.randint(1, self.frames - frames - 1, (clips,)).tolist()
        audio = [self.audio[s * FRAME - MARGIN : (s + frames) * FRAME + MARGIN] for s in starts]
        # The networks see audio relative to the coded level, so one level step covers all gains.
        gain = 2 ** (torch.rand(clips, 1) - 0.5)
        indices = torch.stack([self.pitch_indices[s : s + frames] for s in starts])
        return Batch(torch.from_numpy(np.stack(audio)).float() * gain, indices)
