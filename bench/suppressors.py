"""Noise suppressors, to put in front of the plain encoder. Each undoes its own delay."""

import ctypes

import numpy as np
import soxr

from tests.harness.audio import RATE, Audio, delay_of, shifted

FULL_SCALE = 32768
SPEEX_FRAME, SPEEX_SET_NOISE_SUPPRESS, SPEEX_DECIBELS = 320, 18, -25
RNNOISE_RATE, RNNOISE_FRAME = 48000, 480


def _frames(audio: Audio, size: int) -> Audio:
    """With silence after the audio, to flush the suppressor."""
    return np.pad(audio * FULL_SCALE, (0, 3 * size + -len(audio) % size)).reshape(-1, size)


def _aligned(original: Audio, cleaned: Audio) -> Audio:
    return shifted(cleaned / FULL_SCALE, delay_of(original, cleaned, RATE // 20), len(original))


def speexdsp(audio: Audio) -> Audio:
    library = ctypes.CDLL("libspeexdsp.so.1")
    library.speex_preprocess_state_init.restype = ctypes.c_void_p
    state = ctypes.c_void_p(library.speex_preprocess_state_init(SPEEX_FRAME, RATE))
    depth = ctypes.c_int(SPEEX_DECIBELS)
    library.speex_preprocess_ctl(state, SPEEX_SET_NOISE_SUPPRESS, ctypes.byref(depth))
    frames = _frames(audio, SPEEX_FRAME).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
    for frame in frames:
        library.speex_preprocess_run(state, frame.ctypes)
    library.speex_preprocess_state_destroy(state)
    return _aligned(audio, frames.ravel().astype(np.float64))


def rnnoise(path: str, audio: Audio) -> Audio:
    library = ctypes.CDLL(path)
    state = ctypes.create_string_buffer(library.rnnoise_get_size())
    library.rnnoise_init(state, None)
    frames = _frames(soxr.resample(audio, RATE, RNNOISE_RATE), RNNOISE_FRAME).astype(np.float32)
    for frame in frames:
        library.rnnoise_process_frame(state, frame.ctypes, frame.ctypes)
    return _aligned(audio, soxr.resample(frames.ravel().astype(np.float64), RNNOISE_RATE, RATE))
