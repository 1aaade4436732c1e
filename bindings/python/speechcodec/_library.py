"""libspeechcodec through ctypes, which releases the GIL for every call."""

import ctypes
import functools
import operator
import weakref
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

# From speechcodec.h.
MOST_CODEBOOKS = 16
RATE_PROPERTY, FEWEST_CODEBOOKS, EMBEDDING_VALUES = 0, 3, 12
DETECT_SPEECH, DENOISE, BATCH = 1, 0x8000, 0x100
SOUNDS = {"auto": 0, "natural": 2, "reference": 8}
NO_MEMORY = -2
BEGIN, FRAME, END = 1, 2, 3
FRAME_TYPE = np.dtype(
    [("codes", "u2", MOST_CODEBOOKS), ("codebooks", "i4"), ("bandwidth", "i4"), ("activity", "f4")]
)

Codes = NDArray[np.int16]
Floats = NDArray[np.float32]
Frames = NDArray[np.void]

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


class Stream(ctypes.Structure):
    _fields_ = (
        *((name, c_int) for name in ("version", "rate", "channels", "codebooks")),
        ("length", c_int64),
    )


class StreamError(ValueError):
    """A .spch stream is of a newer format or another model, or nothing of it can be played."""


# The result, then the arguments.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "strerror": (c_char_p, c_int),
    "model_open": (c_int, pointer, c_char_p, c_uint, c_char_p, c_size_t),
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
    "pcm_decode_float": (c_int, pointer, pointer, c_size_t, pointer, c_size_t),
    "pcm_decode_finish_float": (c_int, pointer, pointer, c_size_t),
    "writer_create": (c_int, pointer, pointer, Write, pointer),
    "writer_destroy": (None, pointer),
    "writer_begin": (c_int, pointer, POINTER(Stream)),
    "write": (c_int, pointer, pointer, c_size_t),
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


@functools.cache
def model(name: str) -> pointer:
    """A model has no threads, so threads and forked processes share it."""
    handle, message = pointer(), ctypes.create_string_buffer(256)
    result = FUNCTIONS["model_open"](ctypes.byref(handle), str.encode(name), 0, message, 256)
    check(result, b"model %s: %s" % (name.encode(), message.value))
    return handle


def model_get(name: str, which: int) -> int:
    return check(FUNCTIONS["model_get"](model(name), which))


def checked_codebooks(codebooks: int, name: str, most: int = MOST_CODEBOOKS) -> int:
    return within("codebooks", codebooks, model_get(name, FEWEST_CODEBOOKS), most)


class Handle:
    """One of the library's objects, which is destroyed with this one."""

    def __init__(self, kind: str, *arguments: object) -> None:
        self._pointer = pointer()
        check(FUNCTIONS[f"{kind}_create"](ctypes.byref(self._pointer), *arguments))
        # At exit, a daemon thread may still be inside a call.
        weakref.finalize(self, FUNCTIONS[f"{kind}_destroy"], self._pointer).atexit = False

    def unchecked(self, function: str, *arguments: object) -> Any:  # noqa: ANN401
        given = (x.ctypes.data if isinstance(x, np.ndarray) else x for x in arguments)
        return FUNCTIONS[function](self._pointer, *given)

    def call(self, function: str, *arguments: object) -> int:
        return check(self.unchecked(function, *arguments))
