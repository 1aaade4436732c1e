"""Codes to audio."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _library as library
from ._library import FIRST_MODEL, Floats, Frames, Model
from ._stateful import Stateful

Sound = Literal["natural", "reference"]
# Frames in one call, so that Ctrl-C is prompt.
PIECE = 256


def as_frames(codes: ArrayLike, model: Model) -> Frames:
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


def _as_embeddings(embeddings: ArrayLike, frames: int, model: Model) -> Floats:
    array = np.ascontiguousarray(embeddings, np.float32)
    shape = frames, library.model_get(model, library.EMBEDDING_VALUES)
    if array.shape != shape:
        raise ValueError(f"embeddings must be {list(shape)}, not {list(array.shape)}")
    if not np.isfinite(array).all():
        raise ValueError("an embedding is NaN or infinite")
    return array


class Decoder(Stateful):
    """Decodes a stream in pieces of any size, to the same audio as decode()."""

    _flags = 0

    def __init__(
        self, rate: int = library.RATE, *, sound: Sound = "natural", model: Model = FIRST_MODEL
    ) -> None:
        form, flags = library.checked_format(rate, 1), self._flags | library.sound_flags(sound)
        self._model = model
        self._handle = library.Handle("pcm_decoder", library.model(model), *form, flags)
        super().__init__(rate=rate, sound=sound, model=model)

    def _run(self, function: str, count: int, *arguments: object) -> Floats:
        samples = np.empty(self._handle.call("pcm_decoder_room", count), np.float32)
        return samples[: self._handle.call(function, *arguments, samples, len(samples))]

    def _decode_frames(self, frames: Frames, embeddings: Floats | None) -> Floats:
        pieces = []
        with self._lock:
            for start in range(0, max(len(frames), 1), PIECE):
                given = None if embeddings is None else embeddings[start:]
                self._handle.call("pcm_decoder_set_embeddings", given)
                piece = frames[start : start + PIECE]
                pieces.append(self._run("pcm_decode_float", len(piece), piece, len(piece)))
            self._remember("_decode_frames", frames, embeddings)
        return np.concatenate(pieces)

    def decode(self, codes: ArrayLike, embeddings: ArrayLike | None = None) -> Floats:
        """Takes [frames, codebooks]. The last 15 ms or so come with the next call."""
        frames = as_frames(codes, self._model)
        if embeddings is None:
            return self._decode_frames(frames, None)
        return self._decode_frames(frames, _as_embeddings(embeddings, len(frames), self._model))

    def conceal(self, frames: int = 1) -> Floats:
        """Stands in for frames that were lost."""
        return self._decode_frames(np.zeros(frames, library.FRAME_TYPE), None)

    def finish(self) -> Floats:
        """Ends the stream, and returns its last samples."""
        with self._lock:
            samples = self._run("pcm_decode_finish_float", 0)
            self._remember("finish")
        return samples

    def reset(self) -> None:
        """Begins a new stream."""
        with self._lock:
            self._handle.call("pcm_decoder_reset")
            self._forget()


class _BatchDecoder(Decoder):
    """Faster, but its audio comes late."""

    _flags = library.BATCH


def decode(
    codes: ArrayLike,
    rate: int = library.RATE,
    *,
    embeddings: ArrayLike | None = None,
    sound: Sound = "natural",
    model: Model = FIRST_MODEL,
) -> Floats:
    """Returns float32 [samples] at `rate`: 80 ms for each frame, lined up with the source.

    A batch, [clips, frames, codebooks], gives [clips, samples]. `embeddings` are decoded without
    rounding, and the codes then give only the pitch, the level and the number of codebooks.
    The natural sound may improve between releases. The reference sound never changes.
    """
    decoder, array = _BatchDecoder(rate, sound=sound, model=model), np.asarray(codes)

    def one(clip: ArrayLike, values: ArrayLike | None) -> Floats:
        decoder.reset()
        return np.concatenate([decoder.decode(clip, values), decoder.finish()])

    if array.ndim != 3:
        return one(array, embeddings)
    if not len(array):
        raise ValueError("the batch has no clips")
    values = [None] * len(array) if embeddings is None else list(np.asarray(embeddings))
    if len(values) != len(array):
        raise ValueError(f"the batch has {len(array)} clips, and embeddings for {len(values)}")
    return np.stack([one(*pair) for pair in zip(array, values, strict=True)])
