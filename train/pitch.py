"""Pitch tracking, by the product's C code."""

import ctypes
import functools
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .framing import FRAME, HOPS, MARGIN

Floats = NDArray[np.float32]


@functools.cache
def _bridge() -> ctypes.CDLL:
    built = Path(__file__).parent.parent / "build/.libs/libpitchbridge.so"
    return ctypes.CDLL(os.environ.get("PITCH_BRIDGE", str(built)))


def track(audio: Floats) -> tuple[Floats, Floats]:
    """Returns log2 pitch and its weight, each [frames, HOPS], for whole frames of audio."""
    frames = len(audio) // FRAME
    padded = np.pad(audio, MARGIN)
    pitch, weight = np.empty((2, frames, HOPS), np.float32)
    source, *results = (ctypes.c_void_p(array.ctypes.data) for array in (padded, pitch, weight))
    if _bridge().track_frames(source, frames, *results):
        raise MemoryError
    return pitch, weight
