"""Reads and writes .spch streams. Ten hours are 8 MB, so a file is held in memory whole."""

import ctypes
import io
import math
import os
import shutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import IO, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _library as library
from ._decoding import Sound, as_frames
from ._encoding import analyse, as_columns, codes_of, denoise_flags, encode
from ._library import FIRST_MODEL, STREAM_MODEL, Codes, Floats, Frames, Stream, StreamError

File = str | os.PathLike[str] | IO[bytes]
# Samples in one call, so that Ctrl-C is prompt.
PIECE = 1 << 18


class StreamWarning(UserWarning):
    """A stream could not be read as it was stored: it is damaged, or was transcoded."""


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


class _Reading:
    """A reader or a player of a file."""

    def __init__(self, kind: str, file: File, *arguments: int) -> None:
        data = Path(file).read_bytes() if isinstance(file, str | os.PathLike) else file.read()
        if b"OggS" not in data:
            raise StreamError("not a .spch stream")
        self.data, buffer = data, io.BytesIO(data)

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
        self.kind = kind
        self.handle = library.Handle(kind, library.model(FIRST_MODEL), self.source, *arguments)

    def call(self, function: str, *arguments: object) -> int:
        result: int = self.handle.unchecked(function, *arguments)
        self.callbacks.check()
        if result < 0:
            raise StreamError(self.handle.unchecked(f"{self.kind}_error").decode(errors="replace"))
        return result

    def warn(self) -> None:
        for message in self.messages:
            warnings.warn(message.decode(errors="replace"), StreamWarning, stacklevel=3)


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
    form = (0, 1) if rate is None else library.checked_format(rate, 1)
    player = _Reading("player", file, *form, library.BATCH | library.sound_flags(sound))
    reached = player.call("player_seek", start)
    if reached < start:
        raise ValueError(f"the stream ends at {reached:.2f} s, before the start that was asked for")
    rate = player.call("player_get", library.RATE_PROPERTY)
    left = math.inf if duration is None else round(duration * rate)
    pieces = [np.empty(0, np.float32)]
    while len(piece := np.empty(int(min(left, PIECE)), np.float32)) and (
        count := player.call("player_read_float", piece, len(piece))
    ):
        pieces.append(piece[:count])
        left -= count
    player.warn()
    return np.concatenate(pieces), rate


def read_codes(file: File, codebooks: int | None = None, *, model: str = FIRST_MODEL) -> Codes:
    """Returns a stream's int16 [frames, codebooks]. A lost frame is zeros, which are silence.

    Codes do not say whose they are, so a stream of any model but `model` is transcoded, with a
    StreamWarning.
    """
    reader, stored, owners = _Reading("reader", file), set(), set()
    reader.call("reader_follow_models", None, None)
    frame, frames = ctypes.create_string_buffer(library.FRAME_TYPE.itemsize), bytearray()
    name_of = library.FUNCTIONS["model_name"]
    while event := reader.call("read", frame):
        if event == library.FRAME:
            frames += frame.raw
            continue
        stored.add(reader.handle.unchecked("reader_stream").contents.codebooks)
        owners.add(name_of(reader.handle.unchecked("reader_model")).decode())
    if codebooks is None and len(stored) > 1:
        raise ValueError(f"the joined streams differ in codebooks; pass codebooks={min(stored)}")
    if others := owners - {name_of(library.model(model)).decode()}:
        note = f"transcoding to {model}; for the stored codes, pass model={min(others)!r}"
        warnings.warn(note, StreamWarning, stacklevel=2)
        usual = max(*stored, library.model_get(model, library.FEWEST_CODEBOOKS))
        audio = read(io.BytesIO(reader.data), library.RATE)
        return encode(*audio, usual if codebooks is None else codebooks, model=model)
    reader.warn()
    most = min(stored)
    kept = most if codebooks is None else library.checked_codebooks(codebooks, model, most)
    return codes_of(np.frombuffer(frames, library.FRAME_TYPE), kept)


def _write_all(file: IO[bytes], data: bytes) -> None:
    """An unbuffered file may take only a part at a time."""
    while data and (taken := file.write(data)) is not None:
        data = data[taken:]


def _replace(path: Path, data: bytes) -> None:
    """A failure leaves any old file as it was."""
    if path.exists() and not path.is_file():
        path.write_bytes(data)
        return
    path = path.resolve()
    temporary = path.with_name(f".speechcodec-{os.urandom(6).hex()}")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.write(data)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _write_frames(file: File, model: str, stream: Stream, frames: Frames) -> None:
    data, callbacks = bytearray(), _Callbacks()

    def keep(address: int, size: int) -> int:
        data.extend(ctypes.string_at(address, size))
        return 0

    sink = library.Write(callbacks.guard(keep))
    writer = library.Handle("writer", library.model(model), sink, None)
    try:
        writer.call("writer_begin", stream)
        writer.call("write", frames, len(frames))
        writer.call("writer_end", stream.length)
    finally:
        callbacks.check()
    if isinstance(file, str | os.PathLike):
        _replace(Path(file), bytes(data))
    else:
        _write_all(file, bytes(data))


def write(
    file: File,
    audio: ArrayLike,
    rate: int,
    codebooks: int = 16,
    *,
    denoise: bool = False,
    model: str = STREAM_MODEL,
) -> None:
    """Encodes audio as encode() does, and stores it with its rate, channels and exact length."""
    columns = as_columns(audio)
    form = library.checked_format(rate, columns.shape[1])
    stream = Stream(0, *form, library.checked_codebooks(codebooks, model), len(columns))
    _write_frames(file, model, stream, analyse(columns, rate, model, denoise_flags(denoise)).frames)


def write_codes(
    file: File, codes: ArrayLike, rate: int = library.RATE, *, model: str = FIRST_MODEL
) -> None:
    """Stores [frames, codebooks] without loss, as a stream that plays at `rate`."""
    frames = as_frames(codes, model)
    stream = Stream(0, *library.checked_format(rate, 1), np.shape(codes)[1], -1)
    _write_frames(file, model, stream, frames)
