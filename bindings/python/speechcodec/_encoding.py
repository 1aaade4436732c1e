"""Audio to codes, embeddings and the probability of speech."""

import threading
import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _library as library
from ._library import FIRST_MODEL, Codes, Floats, Frames

# Samples in one call, so that Ctrl-C is prompt and no long array is copied whole.
PIECE = 1 << 18
FAR_PAST_FULL_SCALE = 16


class Analysis(NamedTuple):
    frames: Frames
    embeddings: Floats


def as_columns(audio: ArrayLike) -> NDArray[np.generic]:
    """Returns [samples, channels]."""
    array = np.asarray(audio)
    if array.dtype.kind != "f" and not (array.dtype.kind == "i" and array.itemsize in (2, 4)):
        raise TypeError(f"audio must be floats, int16 or int32, not {array.dtype}")
    if array.ndim == 1:
        return array[:, None]
    if array.ndim != 2 or not 1 <= array.shape[1] <= 8:
        raise ValueError(
            f"audio must be [samples] or [samples, 1 to 8 channels], not {list(array.shape)}"
        )
    return array


def _as_floats(audio: NDArray[np.generic]) -> Floats:
    floats = np.ascontiguousarray(audio, np.float32)
    if audio.dtype.kind == "i":
        return floats * np.float32(2.0 ** (1 - 8 * audio.itemsize))
    peak = max(floats.max(), -floats.min())
    if not np.isfinite(peak):
        raise ValueError("a sample is NaN or infinite")
    if peak > FAR_PAST_FULL_SCALE:
        warnings.warn("the audio is far past full scale, which is 1, and is clipped", stacklevel=5)
    return floats


def _join(parts: list[Analysis]) -> Analysis:
    return Analysis(
        np.concatenate([part.frames for part in parts]),
        np.concatenate([part.embeddings for part in parts]),
    )


class _Analyser:
    def __init__(self, model: str, rate: int, channels: int, flags: int, embed: bool) -> None:
        form = library.checked_format(rate, channels)
        self.handle = library.Handle("pcm_encoder", library.model(model), *form, flags)
        self.channels = channels
        self.width = library.model_get(model, library.EMBEDDING_VALUES) * embed

    def _run(self, function: str, count: int, *arguments: object) -> Analysis:
        room = self.handle.call("pcm_encoder_room", count)
        frames = np.empty(room, library.FRAME_TYPE)
        embeddings = np.empty((room, self.width), np.float32)
        self.handle.call("pcm_encoder_set_embeddings", embeddings if self.width else None)
        made = self.handle.call(function, *arguments, frames, room)
        return Analysis(frames[:made], embeddings[:made])

    def push(self, audio: ArrayLike) -> Analysis:
        columns = as_columns(audio)
        if columns.shape[1] != self.channels:
            raise ValueError(f"the audio has {columns.shape[1]} channels, not {self.channels}")
        parts = []
        for start in range(0, len(columns), PIECE):
            piece = _as_floats(columns[start : start + PIECE])
            parts.append(self._run("pcm_encode_float", len(piece), piece, len(piece)))
        return _join(parts or [self._run("pcm_encode_float", 0, None, 0)])

    def finish(self) -> Analysis:
        return self._run("pcm_encode_finish", 0)


def denoise_flags(denoise: bool) -> int:
    return library.DENOISE if denoise else 0


def analyse(audio: ArrayLike, rate: int, model: str, flags: int, embed: bool = False) -> Analysis:
    columns = as_columns(audio)
    analyser = _Analyser(model, rate, columns.shape[1], library.BATCH | flags, embed)
    return _join([analyser.push(columns), analyser.finish()])


def codes_of(frames: Frames, codebooks: int) -> Codes:
    return frames["codes"][:, :codebooks].astype(np.int16)


def encode(
    audio: ArrayLike,
    rate: int,
    codebooks: int = 16,
    *,
    denoise: bool = False,
    model: str = FIRST_MODEL,
) -> Codes:
    """Returns int16 [frames, codebooks]: a frame for each 80 ms, of up to 16 codes below 1024.

    `audio` is [samples] or [samples, channels], as floats with full scale at 1, int16 or int32.
    Channels are mixed. With `denoise`, the speech is coded and the noise is left out.
    """
    library.checked_codebooks(codebooks, model)
    return codes_of(analyse(audio, rate, model, denoise_flags(denoise)).frames, codebooks)


def embed(
    audio: ArrayLike, rate: int, *, denoise: bool = False, model: str = FIRST_MODEL
) -> Floats:
    """Returns [frames, values]: the encoder's outputs, before they are rounded to codes."""
    return analyse(audio, rate, model, denoise_flags(denoise), embed=True).embeddings


def speech_probability(audio: ArrayLike, rate: int, *, model: str = FIRST_MODEL) -> Floats:
    """Returns [frames]: the probability that each frame holds speech."""
    frames = analyse(audio, rate, model, library.DETECT_SPEECH).frames
    return np.ascontiguousarray(frames["activity"])


class Encoder:
    """Encodes a stream in pieces of any size, to the same codes as encode().

    After each call, `speech_probability` and `embeddings` describe the frames that it returned.
    """

    def __init__(
        self,
        rate: int,
        codebooks: int = 16,
        *,
        channels: int = 1,
        denoise: bool = False,
        model: str = FIRST_MODEL,
    ) -> None:
        self._codebooks = library.checked_codebooks(codebooks, model)
        flags = library.DETECT_SPEECH | denoise_flags(denoise)
        self._analyser = _Analyser(model, rate, channels, flags, embed=True)
        self._lock = threading.Lock()
        self.speech_probability: Floats = np.empty(0, np.float32)
        self.embeddings: Floats = np.empty((0, self._analyser.width), np.float32)

    def _keep(self, analysis: Analysis) -> Codes:
        self.speech_probability = np.ascontiguousarray(analysis.frames["activity"])
        self.embeddings = analysis.embeddings
        return codes_of(analysis.frames, self._codebooks)

    def encode(self, audio: ArrayLike) -> Codes:
        """Returns the frames that `audio` completed, which may be none."""
        with self._lock:
            return self._keep(self._analyser.push(audio))

    def finish(self) -> Codes:
        """Ends the stream, and returns its last frames."""
        with self._lock:
            return self._keep(self._analyser.finish())

    def reset(self) -> None:
        """Begins a new stream."""
        with self._lock:
            self._analyser.handle.call("pcm_encoder_reset")
