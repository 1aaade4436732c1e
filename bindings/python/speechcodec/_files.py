"""Reads and writes .spch streams. Ten hours are 8 MB, so a file is held in memory whole."""

import contextlib
import ctypes
import io
import math
import os
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _library as library
from . import _opus
from ._decoding import Sound, as_frames
from ._encoding import RuinedFrames, codes_of, denoise_flags, encode, record, whole_recording
from ._library import (
    FIRST_MODEL,
    STREAM_MODEL,
    Codes,
    Floats,
    Model,
    Stream,
    StreamError,
    StreamWarning,
)

File = str | os.PathLike[str] | IO[bytes]
# Samples in one call, so that Ctrl-C is prompt.
PIECE = 1 << 18


class _Reading:
    """A reader or a player of a file."""

    def __init__(self, kind: str, file: File, model: Model, *arguments: int) -> None:
        data = Path(file).read_bytes() if isinstance(file, str | os.PathLike) else file.read()
        if b"OggS" not in data:
            raise StreamError("not a .spch stream")
        self.data, buffer = data, io.BytesIO(data)

        def read(address: int, size: int) -> int:
            piece = buffer.read(size)
            ctypes.memmove(address, piece, len(piece))
            return len(piece)

        self.messages: list[bytes] = []
        self.callbacks = library.Callbacks()
        guard = self.callbacks.guard
        self.source = library.Source(
            read=library.Transfer(guard(read)),
            seek=library.Seek(guard(lambda offset: buffer.seek(offset) and 0)),
            warn=library.Warn(guard(self.messages.append)),
            size=len(data),
        )
        self.kind = kind
        self.handle = library.Handle(kind, library.model(model), self.source, *arguments)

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
    mono: bool = True,
    model: Model = FIRST_MODEL,
) -> tuple[Floats, int]:
    """Returns a stream's mono audio and its rate, which is the source's unless `rate` is given.

    `start` and `duration` are in seconds. Damage is concealed, with a StreamWarning. Without `mono`
    the audio is [samples, the source's channels]. `model` is needed only if it is not built in.
    """
    if not 0 <= start < math.inf or not (duration is None or 0 <= duration < math.inf):
        raise ValueError("start and duration must be finite, and not negative")
    form = 0 if rate is None else library.checked_format(rate, 1)[0], int(bool(mono))
    player = _Reading("player", file, model, *form, library.BATCH | library.sound_flags(sound))
    decode_opus = library.DecodeOpus(player.callbacks.guard(_opus.Decoder()))
    if _opus.is_installed():
        player.call("player_set_opus", decode_opus, None)
    reached = player.call("player_seek", start)
    if reached < start:
        raise ValueError(f"the stream ends at {reached:.2f} s, before the start that was asked for")
    rate = player.call("player_get", library.RATE_PROPERTY)
    left = math.inf if duration is None else round(duration * rate)
    row = () if mono else (player.call("player_get", library.CHANNELS_PROPERTY),)
    pieces = [np.empty((0, *row), np.float32)]
    while len(piece := np.empty((int(min(left, PIECE)), *row), np.float32)) and (
        count := player.call("player_read_float", piece, len(piece))
    ):
        pieces.append(piece[:count])
        left -= count
    player.warn()
    return np.concatenate(pieces), rate


def read_codes(file: File, codebooks: int | None = None, *, model: Model = FIRST_MODEL) -> Codes:
    """Returns a stream's int16 [frames, codebooks]. A lost frame is zeros, which are silence.

    Codes do not say whose they are, and hold one channel. So a stream of any model but `model`, or
    with a talker on each side, is transcoded, with a StreamWarning.
    """
    reader, own = _Reading("reader", file, model), library.model_id(library.model(model))
    reader.call("reader_follow_models", None, None)
    frame, frames = ctypes.create_string_buffer(library.FRAME_TYPE.itemsize), bytearray()
    extras, stored, advice, has_opus = library.Extras(), set(), "", False
    while event := reader.call("read", frame):
        if event == library.FRAME:
            frames += frame.raw
            reader.call("reader_extras", extras)
            has_opus |= extras.opus_size > 0
            advice = advice or (", since it has two channels" if extras.right_codebooks else "")
            continue
        stored.add(reader.handle.unchecked("reader_stream").contents.codebooks)
        if library.model_id(owner := reader.handle.unchecked("reader_model")) != own:
            name = library.FUNCTIONS["model_name"](owner).decode()
            advice = f"; for the stored codes, pass model={name!r}"
    if codebooks is None and len(stored) > 1:
        raise ValueError(f"the joined streams differ in codebooks; pass codebooks={min(stored)}")
    if has_opus:
        warnings.warn("the stream's Opus is left out of its codes", StreamWarning, stacklevel=2)
    if advice:
        warnings.warn(f"transcoding to {model}{advice}", StreamWarning, stacklevel=2)
        usual = max(*stored, library.model_get(model, library.FEWEST_CODEBOOKS))
        audio = read(io.BytesIO(reader.data), library.RATE, model=model)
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


@contextlib.contextmanager
def _writing(
    file: File, model: Model, stream: Stream
) -> Iterator[tuple[library.Handle, library.Callbacks]]:
    """Gives a writer, and stores its stream if all goes well."""
    data, callbacks = bytearray(), library.Callbacks()

    def keep(address: int, size: int) -> int:
        data.extend(ctypes.string_at(address, size))
        return 0

    sink = library.Write(callbacks.guard(keep))
    writer = library.Handle("writer", library.model(model), sink, None)
    with callbacks:
        writer.call("writer_begin", stream)
        yield writer, callbacks
        writer.call("writer_end", stream.length)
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
    keep_music: bool = True,
    model: Model = STREAM_MODEL,
) -> None:
    """Stores audio with its rate, its exact length, and two channels if they differ.

    Music, tones and overlapping voices are kept as Opus, unless `keep_music` is false.
    """
    columns, found = whole_recording(audio), RuinedFrames()
    form = library.checked_format(rate, columns.shape[1])
    stream = Stream(0, *form, library.checked_codebooks(codebooks, model), len(columns))
    with _writing(file, model, stream) as (writer, callbacks):

        def take_frame(frame: int, extras: int) -> int:
            writer.call("writer_add_extras", extras)
            return writer.call("write", frame, 1)

        sink, encoder = (
            library.Sink(library.TakeFrame(callbacks.guard(take_frame))),
            _opus.Encoder(),
        )
        if keep_music:
            sink.opus = library.EncodeOpus(callbacks.guard(lambda job, to: encoder(job[0], to)))
        else:
            sink.content = found.callback
        record(columns, rate, model, sink, denoise_flags(denoise))
    found.warn()


def write_codes(
    file: File, codes: ArrayLike, rate: int = library.RATE, *, model: Model = FIRST_MODEL
) -> None:
    """Stores [frames, codebooks] without loss, as a stream that plays at `rate`."""
    frames = as_frames(codes, model)
    stream = Stream(0, *library.checked_format(rate, 1), np.shape(codes)[1], -1)
    with _writing(file, model, stream) as (writer, _):
        writer.call("write", frames, len(frames))
