"""Audio to codes, embeddings and the probability of speech."""

import ctypes
import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _library as library
from ._library import FIRST_MODEL, Codes, Floats, Frames, Model
from ._stateful import Stateful

# Samples in one call, so that Ctrl-C is prompt and no long array is copied whole.
PIECE = 1 << 18
FAR_PAST_FULL_SCALE = 16
MOST_CHANNELS = 8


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
    if array.ndim == 2 and len(array) == 1 and array.shape[1] > MOST_CHANNELS:
        return array.T
    if array.ndim != 2 or not 1 <= array.shape[1] <= MOST_CHANNELS:
        raise ValueError(
            f"audio must be [samples], [1, samples] or [samples, 1 to 8 channels], not "
            f"{list(array.shape)}; transpose channels, and give a batch as [clips, 1, samples]"
        )
    return array


def whole_recording(audio: ArrayLike) -> NDArray[np.generic]:
    """As as_columns(). int32 has full scale at 2^31, where 16-bit values would be silence."""
    columns = as_columns(audio)
    wide = columns.dtype.kind == "i" and columns.itemsize == 4 and columns.size > 0
    if wide and 0 < max(int(columns.max()), -int(columns.min())) <= 2**15:
        raise ValueError(
            "this int32 audio holds only 16-bit values, which as int32 are silence; "
            "convert it with astype(np.int16)"
        )
    return columns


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
    def __init__(self, model: Model, rate: int, channels: int, flags: int, embed: bool) -> None:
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


class RuinedFrames:
    """Counts the frames that a recorder finds the codes unfit for."""

    def __init__(self) -> None:
        self.contents = contents = bytearray()
        self.callback = library.TakeContent(lambda _, content: contents.append(content))

    def warn(self) -> None:
        if ruined := len(self.contents) - self.contents.count(library.SPEECH):
            warnings.warn(
                f"the audio has {ruined * library.FRAME_SECONDS:.1f} s of music, tones or "
                "overlapping voices, which the codes will ruin; write() keeps them",
                library.StreamWarning,
                stacklevel=3,
            )


def denoise_flags(denoise: bool) -> int:
    return library.DENOISE if denoise else 0


def _clips(audio: ArrayLike) -> tuple[list[NDArray[np.generic]], bool]:
    """Each as [samples, channels], and whether they are a batch: [clips, channels, samples]."""
    array = np.asarray(audio)
    if array.ndim != 3:
        return [whole_recording(array)], False
    if not len(array) or not 1 <= array.shape[1] <= MOST_CHANNELS:
        raise ValueError(
            f"a batch must be [clips, 1 to 8 channels, samples], not {list(array.shape)}"
        )
    return [whole_recording(clip.T) for clip in array], True


def record(
    columns: NDArray[np.generic], rate: int, model: Model, sink: library.Sink, flags: int
) -> None:
    form = library.checked_format(rate, columns.shape[1])
    recorder = library.Handle("recorder", library.model(model), sink, *form, library.BATCH | flags)
    for start in range(0, len(columns), PIECE):
        piece = _as_floats(columns[start : start + PIECE])
        recorder.call("record", piece, len(piece))
    recorder.call("record_finish")


def _analyse(audio: ArrayLike, rate: int, model: Model, flags: int, embed: bool) -> Analysis:
    (clips, is_batch), parts = _clips(audio), []
    for columns in clips:
        analyser = _Analyser(model, rate, columns.shape[1], library.BATCH | flags, embed)
        parts.append(_join([analyser.push(columns), analyser.finish()]))
    return Analysis(*map(np.stack, zip(*parts, strict=True))) if is_batch else parts[0]


def codes_of(frames: Frames, codebooks: int) -> Codes:
    return frames["codes"][..., :codebooks].astype(np.int16)


def encode(
    audio: ArrayLike,
    rate: int,
    codebooks: int = 16,
    *,
    denoise: bool = False,
    model: Model = FIRST_MODEL,
) -> Codes:
    """Returns int16 [frames, codebooks]: a frame for each 80 ms, of up to 16 codes below 1024.

    `audio` is [samples], [1, samples] or [samples, channels], as floats with full scale at 1,
    int16 or int32. A batch, [clips, channels, samples], gives [clips, frames, codebooks].
    Channels are mixed. With `denoise`, the speech is coded and the noise is left out.
    """
    library.checked_codebooks(codebooks, model)
    (clips, is_batch), data, found, callbacks = (
        _clips(audio),
        bytearray(),
        RuinedFrames(),
        library.Callbacks(),
    )

    def keep(frame: int, _extras: int) -> int:
        data.extend(ctypes.string_at(frame, library.FRAME_TYPE.itemsize))
        return 0

    sink = library.Sink(library.TakeFrame(callbacks.guard(keep)), found.callback)
    with callbacks:
        for columns in clips:
            record(columns, rate, model, sink, library.MIX | denoise_flags(denoise))
    found.warn()
    codes = codes_of(np.frombuffer(data, library.FRAME_TYPE), codebooks)
    return codes.reshape(len(clips), -1, codebooks) if is_batch else codes


def embed(
    audio: ArrayLike, rate: int, *, denoise: bool = False, model: Model = FIRST_MODEL
) -> Floats:
    """Returns [frames, values]: the encoder's outputs, before they are rounded to codes."""
    return _analyse(audio, rate, model, denoise_flags(denoise), embed=True).embeddings


def speech_probability(audio: ArrayLike, rate: int, *, model: Model = FIRST_MODEL) -> Floats:
    """Returns [frames]: the probability that each frame holds speech."""
    frames = _analyse(audio, rate, model, library.DETECT_SPEECH, embed=False).frames
    return np.ascontiguousarray(frames["activity"])


class Encoder(Stateful):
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
        model: Model = FIRST_MODEL,
    ) -> None:
        self._codebooks = library.checked_codebooks(codebooks, model)
        flags = library.DETECT_SPEECH | denoise_flags(denoise)
        self._analyser = _Analyser(model, rate, channels, flags, embed=True)
        super().__init__(
            rate=rate, codebooks=codebooks, channels=channels, denoise=denoise, model=model
        )
        self._was_loud = False
        self.speech_probability: Floats = np.empty(0, np.float32)
        self.embeddings: Floats = np.empty((0, self._analyser.width), np.float32)

    def _checked(self, audio: ArrayLike) -> NDArray[np.generic]:
        """True int32 can be as faint as 16-bit values for a while, but not after a louder piece."""
        columns = as_columns(audio) if self._was_loud else whole_recording(audio)
        self._was_loud |= bool(columns.any())
        return columns

    def _keep(self, analysis: Analysis) -> Codes:
        self.speech_probability = np.ascontiguousarray(analysis.frames["activity"])
        self.embeddings = analysis.embeddings
        return codes_of(analysis.frames, self._codebooks)

    def encode(self, audio: ArrayLike) -> Codes:
        """Returns the frames that `audio` completed, which may be none."""
        with self._lock:
            codes = self._keep(self._analyser.push(array := self._checked(audio)))
            self._remember("encode", array)
        return codes

    def finish(self) -> Codes:
        """Ends the stream, and returns its last frames."""
        with self._lock:
            codes = self._keep(self._analyser.finish())
            self._remember("finish")
        return codes

    def reset(self) -> None:
        """Begins a new stream."""
        with self._lock:
            self._analyser.handle.call("pcm_encoder_reset")
            self._forget()
