"""Pitch tracking (by the product's C code) and the two-stage quantizer of pitch contours."""

import ctypes
import functools
import os
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .framing import CONTOURS, CORRECTIONS, FRAME, HOPS, MARGIN, PITCH_CENTRE, PITCH_MAX, PITCH_MIN

Floats = NDArray[np.float32]
SEARCH_PATHS = 8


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


def _distances(points: Tensor, weights: Tensor, table: Tensor) -> Tensor:
    """Weighted squared distance to every row, less a term that is the same for all rows."""
    terms = torch.cat([weights, -2 * weights * points], -1)
    return terms @ torch.cat([table**2, table], -1).T


def _nearest(points: Tensor, weights: Tensor, table: Tensor) -> Tensor:
    parts = zip(points.split(2048), weights.split(2048), strict=True)
    return torch.cat([_distances(p, w, table).min(-1).indices for p, w in parts])


def _k_means(points: Tensor, weights: Tensor, rows: int) -> Tensor:
    table = points[torch.multinomial(weights.sum(-1), rows, replacement=len(points) < rows)]
    for _ in range(20):
        owner = _nearest(points, weights, table)
        mass = torch.zeros_like(table).index_add_(0, owner, weights)
        total = torch.zeros_like(table).index_add_(0, owner, weights * points)
        table = torch.where(mass > 0, total / mass.clamp_min(1e-9), table)
    return table.half().float()


def fit_tables(pitch: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Learns the contours (about PITCH_CENTRE) and their corrections."""
    points = pitch - PITCH_CENTRE
    contours = _k_means(points, weights, CONTOURS)
    rest = points - contours[_nearest(points, weights, contours)]
    # Octave errors are rare and large; unclamped, they would claim most of the corrections.
    return contours, _k_means(rest.clamp(-0.06, 0.06), weights, CORRECTIONS)


def quantize(pitch: Tensor, weights: Tensor, contours: Tensor, corrections: Tensor) -> Tensor:
    """Returns [frames, 2]: a contour and a correction, searched jointly over the best contours."""
    found = []
    for points, w in zip((pitch - PITCH_CENTRE).split(2048), weights.split(2048), strict=True):
        paths = _distances(points, w, contours).topk(SEARCH_PATHS, largest=False).indices
        rest = points[:, None] - contours[paths]
        w = w[:, None].expand_as(rest)
        error = _distances(rest, w, corrections) + (w * rest**2).sum(-1, keepdim=True)
        best = error.flatten(1).argmin(-1, keepdim=True)
        found.append(torch.cat([paths.gather(1, best // CORRECTIONS), best % CORRECTIONS], -1))
    return torch.cat(found)


def dequantize(indices: Tensor, contours: Tensor, corrections: Tensor) -> Tensor:
    pitch = contours[indices[..., 0]] + corrections[indices[..., 1]] + PITCH_CENTRE
    return pitch.clamp(PITCH_MIN, PITCH_MAX)
