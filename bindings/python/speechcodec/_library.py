"""libspeechcodec through ctypes, which releases the GIL for every call."""

import ctypes
import functools
import hashlib
import operator
import os
import weakref
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_ssize_t, c_uint
from ctypes import c_void_p as pointer
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

RATE = 16000
FRAME_SECONDS = 0.08
CODEBOOK_SIZE = 1024
# Bare codes name no model, so what they mean by default can never change.
FIRST_MODEL = "builtin-1"
STREAM_MODEL = "builtin-2"
MODEL_FILES = [f"{part}.safetensors" for part in ("model", "encoder", "natural", "denoiser")]

# From speechcodec.h.
MOST_CODEBOOKS = 16
RATE_PROPERTY, CHANNELS_PROPERTY, FEWEST_CODEBOOKS, EMBEDDING_VALUES = 0, 1, 3, 12
DETECT_SPEECH, MIX, DENOISE, BATCH = 1, 2, 0x8000, 0x100
SPEECH, VOICES, MUSIC = 0, 1, 2
MAX_OPUS_SIZE, OPUS_SAMPLES = 1275, 3840
SOUNDS = {"auto": 0, "natural": 2, "reference": 8}
NO_MEMORY, BAD_MODEL = -2, -3
BEGIN, FRAME, END = 1, 2, 3
FRAME_TYPE = np.dtype(
    [("codes", "u2", MOST_CODEBOOKS), ("codebooks", "i4"), ("bandwidth", "i4"), ("activity", "f4")]
)

Codes = NDArray[np.int16]
Floats = NDArray[np.float32]
Frames = NDArray[np.void]
Model = str | os.PathLike[str]

Transfer = ctypes.CFUNCTYPE(c_ssize_t, pointer, pointer, c_size_t)
Write = ctypes.CFUNCTYPE(c_int, pointer, pointer, c_size_t)
Seek = ctypes.CFUNCTYPE(c_int, pointer, c_int64)
Warn = ctypes.CFUNCTYPE(None, pointer, c_char_p)


class Source(ctypes.Structure):
    _fields_ = (
        ("read", Transfer),
        ("seek", Seek),
        ("warn", Warn),
        ("context", pointer),
        ("size", c_int64),
    )


class OpusJob(ctypes.Structure):
    _fields_ = (
        ("samples", pointer),
        *((name, c_int) for name in ("channels", "bitrate", "content", "restart")),
    )


TakeFrame = ctypes.CFUNCTYPE(c_int, pointer, pointer, pointer)
TakeContent = ctypes.CFUNCTYPE(None, pointer, c_int)
EncodeOpus = ctypes.CFUNCTYPE(c_int, pointer, POINTER(OpusJob), pointer)
DecodeOpus = ctypes.CFUNCTYPE(c_int, pointer, pointer, c_size_t, pointer, c_int, c_int)


class Sink(ctypes.Structure):
    _fields_ = (
        ("frame", TakeFrame),
        ("content", TakeContent),
        ("opus", EncodeOpus),
        ("context", pointer),
        ("opus_bitrate", c_int),
    )


class Extras(ctypes.Structure):
    _fields_ = (
        ("opus", pointer),
        ("opus_size", c_size_t),
        ("balance", c_int),
        ("right_codes", ctypes.c_uint16 * MOST_CODEBOOKS),
        ("right_codebooks", c_int),
        ("right_bandwidth", c_int),
        ("right_activity", ctypes.c_float),
    )


class ModelFile(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("bytes", c_char_p), ("size", c_size_t))


class Stream(ctypes.Structure):
    _fields_ = (
        *((name, c_int) for name in ("version", "rate", "channels", "codebooks")),
        ("length", c_int64),
    )


class StreamError(ValueError):
    """A .spch stream is of a newer format or another model, or nothing of it can be played."""


class StreamWarning(UserWarning):
    """Something is lost on the way to or from codes: to damage, transcoding or the model."""


# The result, then the arguments.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "strerror": (c_char_p, c_int),
    "model_open": (c_int, pointer, c_char_p, c_uint, c_char_p, c_size_t),
    "model_open_files": (c_int, pointer, pointer, c_size_t, c_char_p, c_uint, c_char_p, c_size_t),
    "model_error": (c_char_p, pointer),
    "model_hash": (pointer, pointer),
    "model_get": (c_int, pointer, c_int),
    "model_name": (c_char_p, pointer),
    "pcm_encoder_create": (c_int, pointer, pointer, c_int, c_int, c_uint),
    "pcm_encoder_destroy": (None, pointer),
    "pcm_encoder_reset": (c_int, pointer),
    "pcm_encoder_room": (c_size_t, pointer, c_size_t),
    "pcm_encoder_set_embeddings": (c_int, pointer, pointer),
    "pcm_encode_float": (c_int, pointer, pointer, c_size_t, pointer, c_size_t),
    "pcm_encode_finish": (c_int, pointer, pointer, c_size_t),
    "pcm_decoder_create": (c_int, pointer, pointer, c_int, c_int, c_uint),
    "pcm_decoder_destroy": (None, pointer),
    "pcm_decoder_reset": (c_int, pointer),
    "pcm_decoder_room": (c_size_t, pointer, c_size_t),
    "pcm_decoder_set_embeddings": (c_int, pointer, pointer),
    "pcm_decode_float": (c_int, pointer, pointer, c_size_t, pointer, c_size_t),
    "pcm_decode_finish_float": (c_int, pointer, pointer, c_size_t),
    "writer_create": (c_int, pointer, pointer, Write, pointer),
    "writer_destroy": (None, pointer),
    "writer_begin": (c_int, pointer, POINTER(Stream)),
    "write": (c_int, pointer, pointer, c_size_t),
    "writer_add_extras": (c_int, pointer, pointer),
    "recorder_create": (c_int, pointer, pointer, POINTER(Sink), c_int, c_int, c_uint),
    "recorder_destroy": (None, pointer),
    "record": (c_int, pointer, pointer, c_size_t),
    "record_finish": (c_int, pointer),
    "reader_extras": (c_int, pointer, POINTER(Extras)),
    "player_set_opus": (c_int, pointer, DecodeOpus, pointer),
    "writer_end": (c_int, pointer, c_int64),
    "reader_create": (c_int, pointer, pointer, POINTER(Source)),
    "reader_destroy": (None, pointer),
    "reader_follow_models": (c_int, pointer, pointer, pointer),
    "read": (c_int, pointer, pointer),
    "reader_stream": (POINTER(Stream), pointer),
    "reader_model": (pointer, pointer),
    "reader_error": (c_char_p, pointer),
    "player_create": (c_int, pointer, pointer, POINTER(Source), c_int, c_int, c_uint),
    "player_destroy": (None, pointer),
    "player_read_float": (c_int, pointer, pointer, c_size_t),
    "player_seek": (c_double, pointer, c_double),
    "player_get": (c_int, pointer, c_int),
    "player_error": (c_char_p, pointer),
}


def _load() -> dict[str, Any]:
    library = ctypes.CDLL(str(Path(__file__).with_name("libspeechcodec.so")))
    return {
        name: ctypes.CFUNCTYPE(*types)((f"speechcodec_{name}", library))
        for name, types in SIGNATURES.items()
    }


FUNCTIONS = _load()
VERSION: str = FUNCTIONS["version"]().decode()


def check(result: int, message: bytes = b"") -> int:
    if result < 0:
        kind = MemoryError if result == NO_MEMORY else ValueError
        raise kind((message or FUNCTIONS["strerror"](result)).decode())
    return result


def within(name: str, value: int, least: int, most: int) -> int:
    """ctypes would cut an integer that is too wide, without a word."""
    if not least <= operator.index(value) <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {value}")
    return int(value)


def checked_format(rate: int, channels: int) -> tuple[int, int]:
    return within("rate", rate, 4000, 384000), within("channels", channels, 1, 8)


def sound_flags(sound: str) -> int:
    if sound not in SOUNDS:
        raise ValueError(f"sound must be 'natural' or 'reference', not {sound!r}")
    return SOUNDS[sound]


def _opened(name: str, function: str, *arguments: object) -> pointer:
    handle, message = pointer(), ctypes.create_string_buffer(256)
    result = FUNCTIONS[function](ctypes.byref(handle), *arguments, 0, message, len(message))
    check(result, b"model %s: %s" % (os.fsencode(name), message.value))
    return handle


@functools.cache
def _builtin(name: str) -> pointer:
    return _opened(name, "model_open", name.encode())


@functools.cache
def _from_files(folder: Path, versions: tuple[tuple[str, int], ...]) -> tuple[pointer, object]:
    """The cache also keeps the files' bytes, which must outlast the model."""
    data = {name: (folder / name).read_bytes() for name, _ in versions}
    files = (ModelFile * len(data))(*(ModelFile(n.encode(), x, len(x)) for n, x in data.items()))
    digest = hashlib.sha256(data[MODEL_FILES[0]]).hexdigest().encode()
    return _opened(str(folder), "model_open_files", files, len(files), digest), data


def model(name: Model) -> pointer:
    """A model has no threads, so threads and forked processes share it."""
    if name in ("builtin", FIRST_MODEL, STREAM_MODEL):
        return _builtin(name)
    folder = Path(name).expanduser().resolve()
    if not (folder / MODEL_FILES[0]).is_file():
        raise ValueError(f"model {name}: neither built in nor a folder with {MODEL_FILES[0]}")
    paths = [folder / each for each in MODEL_FILES if (folder / each).exists()]
    return _from_files(folder, tuple((x.name, x.stat().st_mtime_ns) for x in paths))[0]


def model_id(handle: pointer | int) -> bytes:
    return ctypes.string_at(FUNCTIONS["model_hash"](handle), 32)


def model_get(name: Model, which: int) -> int:
    return check(FUNCTIONS["model_get"](model(name), which))


def checked_codebooks(codebooks: int, name: Model, most: int = MOST_CODEBOOKS) -> int:
    return within("codebooks", codebooks, model_get(name, FEWEST_CODEBOOKS), most)


class Callbacks:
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

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.check()


class Handle:
    """One of the library's objects, which is destroyed with this one."""

    def __init__(self, kind: str, of: pointer, *arguments: object) -> None:
        self._pointer = pointer()
        result = FUNCTIONS[f"{kind}_create"](ctypes.byref(self._pointer), of, *arguments)
        check(result, FUNCTIONS["model_error"](of) if result == BAD_MODEL else b"")
        # At exit, a daemon thread may still be inside a call.
        weakref.finalize(self, FUNCTIONS[f"{kind}_destroy"], self._pointer).atexit = False

    def unchecked(self, function: str, *arguments: object) -> Any:  # noqa: ANN401
        given = (x.ctypes.data if isinstance(x, np.ndarray) else x for x in arguments)
        return FUNCTIONS[function](self._pointer, *given)

    def call(self, function: str, *arguments: object) -> int:
        return check(self.unchecked(function, *arguments))
