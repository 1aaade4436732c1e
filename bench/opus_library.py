"""Opus through its library, since Debian's opusdec cannot switch on the NoLACE enhancer."""

import ctypes

import numpy as np

from tests.harness.audio import RATE, Audio, shifted

from .systems import Coded, Peer

PACKET = RATE // 50  # NoLACE takes only wide-band packets of 20 ms
VOIP, ANY_BAND, WIDE_BAND, VOICE, BEST = 2048, -1000, 1103, 3001, 10
SET_BITRATE, SET_BANDWIDTH, SET_COMPLEXITY, SET_SIGNAL, GET_LOOKAHEAD = 4002, 4008, 4010, 4024, 4027


def _encode(
    library: ctypes.CDLL, audio: Audio, bit_rate: int, band: int
) -> tuple[list[bytes], int]:
    """Returns the packets, and their delay in samples."""
    encoder = ctypes.create_string_buffer(library.opus_encoder_get_size(1))
    library.opus_encoder_init(encoder, RATE, 1, VOIP)
    library.opus_encoder_ctl(encoder, SET_BITRATE, bit_rate)
    for setting in (SET_BANDWIDTH, band), (SET_COMPLEXITY, BEST), (SET_SIGNAL, VOICE):
        library.opus_encoder_ctl(encoder, *setting)
    delay, room, packets = ctypes.c_int(), ctypes.create_string_buffer(1500), []
    library.opus_encoder_ctl(encoder, GET_LOOKAHEAD, ctypes.byref(delay))
    padded = np.pad(audio, (0, delay.value + -(len(audio) + delay.value) % PACKET))
    for samples in padded.astype(np.float32).reshape(-1, PACKET):
        size = library.opus_encode_float(encoder, samples.tobytes(), PACKET, room, len(room))
        packets.append(room.raw[:size])
    return packets, delay.value


def _decode(library: ctypes.CDLL, packets: list[bytes], complexity: int) -> Audio:
    decoder = ctypes.create_string_buffer(library.opus_decoder_get_size(1))
    library.opus_decoder_init(decoder, RATE, 1)
    library.opus_decoder_ctl(decoder, SET_COMPLEXITY, complexity)
    samples, heard = (ctypes.c_float * PACKET)(), []
    for packet in packets:
        library.opus_decode_float(decoder, packet, len(packet), samples, PACKET, 0)
        heard.append(np.array(samples, np.float64))
    return np.concatenate(heard)


def _enhances(library: ctypes.CDLL) -> bool:
    """Only a build with the enhancer decodes intact packets differently when given more time."""
    noise = np.random.default_rng(0).normal(0, 0.1, RATE // 2)
    packets, _ = _encode(library, noise, 8000, WIDE_BAND)
    return not np.array_equal(_decode(library, packets, 0), _decode(library, packets, BEST))


def opus(path: str, kilobits: int) -> Peer:
    library = ctypes.CDLL(path)
    library.opus_get_version_string.restype = ctypes.c_char_p
    version = library.opus_get_version_string().decode().removeprefix("libopus ")
    # Without the enhancer, Opus does better at low rates if it may narrow the band.
    enhancer, band = (" with NoLACE", WIDE_BAND) if _enhances(library) else ("", ANY_BAND)

    def code(audio: Audio) -> Coded:
        packets, delay = _encode(library, audio, 1000 * kilobits, band)
        heard = shifted(_decode(library, packets, BEST), delay, len(audio))
        return Coded(8 * sum(map(len, packets)), heard)

    return Peer(f"Opus {version}{enhancer}, {kilobits} kbit/s", code)
