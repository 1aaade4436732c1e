"""Reads and writes .spch streams. Ten hours are 8 MB, so a file is held in memory whole."""

import ctypes
import io
import math
import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _library as library
from ._decoding import Sound, as_frames, decode_frames
from ._encoding import analyse, as_columns, codes_of
from ._library import Codes, Floats, Frames, Stream, StreamError

File = str | os.PathLike[str] | IO[bytes]
CODES_ONLY = library.NO_ENCODER | library.NO_DECODER
# Seconds decoded before a start, to fill the decoder's caches.
PRE_ROLL = 2.0


class StreamWarning(UserWarning):
    """A stream is damaged, and the rest of it was read."""


class _Part(NamedTuple):
    """What was read of one of a file's joined streams."""

    stream: Stream
    frames: Frames


class _Callbacks:
    """ctypes drops an exception in a callback, Ctrl-C included, so it is kept and raised later."""

    def __init__(self) -> None:
        self.failure: BaseException | None = None

    def guard(self, function: Callable[..., int | None]) -> Callable[..., int | None]:
        def guarded(_context: object, *arguments: object) -> int | None:
            try:
                return function(*arguments)
            except BaseException as failure:
                self.failure = failure
                return -1

        return guarded

    def check(self) -> None:
        if self.failure:
            raise self.failure


class _Reader:
    def __init__(self, file: File) -> None:
        data = Path(file).read_bytes() if isinstance(file, str | os.PathLike) else file.read()
        if b"OggS" not in data:
            raise StreamError("not a .spch stream")
        buffer = io.BytesIO(data)

        def read(address: int, size: int) -> int:
            piece = buffer.read(size)
            ctypes.memmove(address, piece, len(piece))
            return len(piece)

        self.messages: list[bytes] = []
        self.callbacks = _Callbacks()
        guard = self.callbacks.guard
        self.source = library.Source(
            read=library.Transfer(guard(read)),
            seek=library.Seek(guard(lambda offset: buffer.seek(offset) and 0)),
            warn=library.Warn(guard(self.messages.append)),
            size=len(data),
        )
        self.handle = library.Handle("reader", library.model(CODES_ONLY), self.source)

    def call(self, function: str, argument: object) -> float:
        result: float = self.handle.unchecked(function, argument)
        self.callbacks.check()
        if result < 0:
            raise StreamError(self.handle.unchecked("reader_error").decode(errors="replace"))
        return result

    def _part(self, frames: bytearray) -> _Part:
        stream = Stream.from_buffer_copy(self.handle.unchecked("reader_stream").contents)
        return _Part(stream, np.frombuffer(frames, library.FRAME_TYPE))

    def parts(self, seconds: float) -> Iterator[_Part]:
        """Reads at least `seconds`, or to the end."""
        frame, frames = ctypes.create_string_buffer(library.FRAME_TYPE.itemsize), bytearray()
        while event := self.call("read", frame):
            if event == library.FRAME:
                frames += frame.raw
                seconds -= library.FRAME_SECONDS
            if event == library.END or seconds <= 0:
                yield self._part(frames)
                if seconds <= 0:
                    return
                # The last frame may have been nothing but padding.
                frames, seconds = bytearray(), seconds + library.FRAME_SECONDS

    def read(self, seconds: float = math.inf) -> list[_Part]:
        parts = list(self.parts(seconds))
        for message in self.messages:
            warnings.warn(message.decode(errors="replace"), StreamWarning, stacklevel=3)
        return parts


def _decode_part(part: _Part, rate: int, sound: Sound | Literal["auto"]) -> Floats:
    stream, frames = part
    if sound == "auto":
        sound = "reference" if stream.version == 1 else "natural"
    frames["bandwidth"][frames["bandwidth"] == 0] = stream.rate // 2
    audio = decode_frames(frames, rate, sound)
    return audio[: -(-stream.length * rate // stream.rate)] if stream.length >= 0 else audio


def read(
    file: File,
    rate: int | None = None,
    *,
    start: float = 0,
    duration: float | None = None,
    sound: Sound | Literal["auto"] = "auto",
) -> tuple[Floats, int]:
    """Returns a stream's mono audio and its rate, which is the source's unless `rate` is given.

    `start` and `duration` are in seconds. Damage is concealed, with a StreamWarning.
    """
    if not 0 <= start < math.inf or not (duration is None or 0 <= duration < math.inf):
        raise ValueError("start and duration must be finite, and not negative")
    reader = _Reader(file)
    early = start - (reader.call("reader_seek", start - PRE_ROLL) if start > PRE_ROLL else 0)
    parts = reader.read(math.inf if duration is None else early + duration + library.FRAME_SECONDS)
    if rate is None:
        rate = (parts[0].stream if parts else reader.handle.unchecked("reader_stream")[0]).rate
    audio = np.concatenate(
        [np.empty(0, np.float32), *(_decode_part(x, rate, sound) for x in parts)]
    )
    audio = audio[round(early * rate) :]
    return audio if duration is None else audio[: round(duration * rate)], rate


def read_codes(file: File, codebooks: int | None = None) -> Codes:
    """Returns a stream's int16 [frames, codebooks]. A lost frame is zeros, which are silence."""
    parts = _Reader(file).read()
    stored = {part.stream.codebooks for part in parts}
    if codebooks is None and len(stored) > 1:
        raise ValueError(f"the joined streams differ in codebooks; pass codebooks={min(stored)}")
    kept = (
        min(stored) if codebooks is None else library.within("codebooks", codebooks, 4, min(stored))
    )
    return np.concatenate([codes_of(part.frames, kept) for part in parts])


def _write_frames(file: File, stream: Stream, frames: Frames) -> None:
    data, callbacks = bytearray(), _Callbacks()

    def keep(address: int, size: int) -> int:
        data.extend(ctypes.string_at(address, size))
        return 0

    sink = library.Write(callbacks.guard(keep))
    writer = library.Handle("writer", library.model(CODES_ONLY), sink, None)
    try:
        writer.call("writer_begin", stream)
        writer.call("write", frames, len(frames))
        writer.call("writer_end", stream.length)
    finally:
        callbacks.check()
    if isinstance(file, str | os.PathLike):
        Path(file).write_bytes(data)
    else:
        file.write(data)


def write(
    file: File, audio: ArrayLike, rate: int, codebooks: int = 16, *, denoise: bool = False
) -> None:
    """Encodes audio as encode() does, and stores it with its rate, channels and exact length."""
    columns = as_columns(audio)
    form = library.checked_format(rate, columns.shape[1])
    stream = Stream(0, *form, library.checked_codebooks(codebooks), len(columns))
    _write_frames(file, stream, analyse(columns, rate, denoise=denoise).frames)


def write_codes(file: File, codes: ArrayLike, rate: int = library.RATE) -> None:
    """Stores [frames, codebooks] without loss, as a stream that plays at `rate`."""
    frames = as_frames(codes)
    stream = Stream(0, *library.checked_format(rate, 1), np.shape(codes)[1], -1)
    _write_frames(file, stream, frames)
