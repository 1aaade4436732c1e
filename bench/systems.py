"""What the judges need of a codec, whether it is a program, a library or a model."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from tests.harness import BUILD
from tests.harness.audio import Audio

SPARSE_CLIPS = 10


class Coded(NamedTuple):
    bits: float
    heard: Audio  # aligned with the input, and as long


class System(Protocol):
    @property
    def name(self) -> str: ...

    def code(self, audio: Audio) -> Coded: ...


@dataclass(frozen=True)
class Peer:
    name: str
    code: Callable[[Audio], Coded]


UNCODED = Peer("Uncoded", lambda audio: Coded(0, audio))


def remembered(peer: Peer, version: str) -> Peer:
    """Keeps a slow peer's output on disk. The version must change whenever the output would."""

    def code(audio: Audio) -> Coded:
        digest = hashlib.sha256(f"{peer.name} {version}".encode() + audio.tobytes())
        place = BUILD / "peers" / f"{digest.hexdigest()[:32]}.npz"
        if not place.exists():
            bits, heard = peer.code(audio)
            place.parent.mkdir(parents=True, exist_ok=True)
            partial = place.with_suffix(".partial.npz")
            np.savez(partial, bits=bits, heard=heard.astype(np.float32))
            partial.replace(place)
        with np.load(place) as stored:
            return Coded(float(stored["bits"]), stored["heard"].astype(np.float64))

    return Peer(peer.name, code)


def sparse(clips: Sequence[Audio]) -> list[Audio]:
    """A few clips, evenly spread, for the tables with many cells."""
    return list(clips[:: max(1, len(clips) // SPARSE_CLIPS)][:SPARSE_CLIPS])
