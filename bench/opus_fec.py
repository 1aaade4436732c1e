"""Opus with in-band FEC over a spoiled network, behind a jitter buffer that is never too short."""

import ctypes

import numpy as np

from tests.harness.audio import RATE, Audio, shifted
from tests.harness.call import Network

PACKET = RATE * 60 // 1000
VOIP, SET_BITRATE, SET_FEC, SET_EXPECTED_LOSS, GET_LOOKAHEAD = 2048, 4002, 4012, 4014, 4027


class Opus:
    def __init__(self, bit_rate: int) -> None:
        self.library = library = ctypes.CDLL("libopus.so.0")
        self.encoder = ctypes.create_string_buffer(library.opus_encoder_get_size(1))
        self.decoder = ctypes.create_string_buffer(library.opus_decoder_get_size(1))
        library.opus_encoder_init(self.encoder, RATE, 1, VOIP)
        library.opus_decoder_init(self.decoder, RATE, 1)
        for request, value in ((SET_BITRATE, bit_rate), (SET_FEC, 1), (SET_EXPECTED_LOSS, 20)):
            library.opus_encoder_ctl(self.encoder, request, value)
        self.lookahead = ctypes.c_int()
        library.opus_encoder_ctl(self.encoder, GET_LOOKAHEAD, ctypes.byref(self.lookahead))
        self.seconds = 0.0

    def _encode(self, samples: Audio) -> bytes:
        packet = ctypes.create_string_buffer(1500)
        size = self.library.opus_encode_float(
            self.encoder, samples.astype(np.float32).tobytes(), PACKET, packet, len(packet)
        )
        self.seconds += PACKET / RATE
        return packet.raw[:size]

    def _decode(self, packet: bytes | None, following: bytes | None) -> Audio:
        samples, source = (ctypes.c_float * PACKET)(), packet or following
        self.library.opus_decode_float(
            self.decoder, source, len(source or b""), samples, PACKET, packet is None
        )
        return np.array(samples, np.float64)

    def send(self, audio: Audio, network: Network) -> Audio:
        packets = map(
            self._encode, shifted(audio, 0, (len(audio) // PACKET + 2) * PACKET).reshape(-1, PACKET)
        )
        arrived = [packet if network(packet) else None for packet in packets]
        heard = np.concatenate(list(map(self._decode, arrived, [*arrived[1:], None])))
        return shifted(heard, self.lookahead.value, len(audio))
