"""The system's libopus, for the stretches of a stream that the codes cannot carry."""

import ctypes
import functools
from ctypes import c_int, c_void_p

from . import _library as library

RATE, APPLICATION_AUDIO = 48000, 2049
SET_BITRATE, SET_SIGNAL = 4002, 4024
SIGNALS = {library.VOICES: 3001, library.MUSIC: 3002}


@functools.cache
def _libopus() -> ctypes.CDLL:
    """Raises OSError if it is not installed."""
    return ctypes.CDLL("libopus.so.0")


def is_installed() -> bool:
    try:
        return bool(_libopus())
    except OSError:
        return False


class Encoder:
    def __call__(self, job: library.OpusJob, packet: int) -> int:
        if not is_installed():
            raise OSError(
                "the audio has music, tones or overlapping voices, and keeping them needs libopus; "
                "install it, or pass keep_music=False"
            )
        opus = _libopus()
        if job.restart:
            self.state = ctypes.create_string_buffer(opus.opus_encoder_get_size(job.channels))
            opus.opus_encoder_init(self.state, RATE, job.channels, APPLICATION_AUDIO)
        opus.opus_encoder_ctl(self.state, SET_BITRATE, c_int(job.bitrate))
        opus.opus_encoder_ctl(self.state, SET_SIGNAL, c_int(SIGNALS[job.content]))
        samples, room = c_void_p(job.samples), (c_void_p(packet), library.MAX_OPUS_SIZE)
        return int(opus.opus_encode_float(self.state, samples, library.OPUS_SAMPLES, *room))


class Decoder:
    def __call__(self, packet: int, size: int, samples: int, channels: int, restart: int) -> int:
        opus = _libopus()
        if restart:
            self.state = ctypes.create_string_buffer(opus.opus_decoder_get_size(channels))
            opus.opus_decoder_init(self.state, RATE, channels)
        room = c_void_p(samples), library.OPUS_SAMPLES
        return int(opus.opus_decode_float(self.state, c_void_p(packet), size, *room, 0))
