"""Codes to audio."""

import threading
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _library as library
from ._library import FIRST_MODEL, Floats, Frames

Sound = Literal["natural", "reference"]
# Frames in one call, so that Ctrl-C is prompt.
PIECE = 256


def as_frames(codes: ArrayLike, model: str) -> Frames:
    array, fewest = np.asarray(codes), library.model_get(model, library.FEWEST_CODEBOOKS)
    if array.dtype.kind not in "iu":
        raise TypeError(f"codes must be integers, not {array.dtype}")
    if array.ndim != 2 or not fewest <= array.shape[1] <= library.MOST_CODEBOOKS:
        raise ValueError(
            f"codes must be [frames, {fewest} to 16 codebooks], not {list(array.shape)}"
        )
    for extreme in (array.min(), array.max()) if len(array) else ():
        library.within("a code", extreme, 0, library.CODEBOOK_SIZE - 1)
    frames = np.zeros(len(array), library.FRAME_TYPE)
    frames["codes"][:, : array.shape[1]] = array
    frames["codebooks"] = array.shape[1]
    return frames


class Decoder:
    """Decodes a stream in pieces of any size, to the same audio as decode()."""

    _flags = 0

    def __init__(
        self, rate: int = library.RATE, *, sound: Sound = "natural", model: str = FIRST_MODEL
    ) -> None:
        form, flags = library.checked_format(rate, 1), self._flags | library.sound_flags(sound)
        self._model = model
        self._handle = library.Handle("pcm_decoder", library.model(model), *form, flags)
        self._lock = threading.Lock()

    def _run(self, function: str, count: int, *arguments: object) -> Floats:
        samples = np.empty(self._handle.call("pcm_decoder_room", count), np.float32)
        return samples[: self._handle.call(function, *arguments, samples, len(samples))]

    def _decode_frames(self, frames: Frames) -> Floats:
        pieces = np.split(frames, range(PIECE, len(frames), PIECE))
        with self._lock:
            return np.concatenate(
                [self._run("pcm_decode_float", len(x), x, len(x)) for x in pieces]
            )

    def decode(self, codes: ArrayLike) -> Floats:
        """Takes [frames, codebooks]. The last 15 ms or so come with the next call."""
        return self._decode_frames(as_frames(codes, self._model))

    def conceal(self, frames: int = 1) -> Floats:
        """Stands in for frames that were lost."""
        return self._decode_frames(np.zeros(frames, library.FRAME_TYPE))

    def finish(self) -> Floats:
        """Ends the stream, and returns its last samples."""
        with self._lock:
            return self._run("pcm_decode_finish_float", 0)

    def reset(self) -> None:
        """Begins a new stream."""
        with self._lock:
            self._handle.call("pcm_decoder_reset")


class _BatchDecoder(Decoder):
    """Faster, but its audio comes late."""

    _flags = library.BATCH


def decode(
    codes: ArrayLike,
    rate: int = library.RATE,
    *,
    sound: Sound = "natural",
    model: str = FIRST_MODEL,
) -> Floats:
    """Returns float32 [samples] at `rate`: 80 ms for each frame, lined up with the source.

    The natural sound may improve between releases. The reference sound never changes.
    """
    decoder = _BatchDecoder(rate, sound=sound, model=model)
    return np.concatenate([decoder.decode(codes), decoder.finish()])
