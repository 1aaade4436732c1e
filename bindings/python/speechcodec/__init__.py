"""A streaming speech codec at 0.5 to 2 kbit/s.

>>> codes = speechcodec.encode(audio, rate)  # int16 [frames, 16]
>>> heard = speechcodec.decode(codes)  # float32 at 16 kHz
"""

from ._decoding import Decoder, decode
from ._encoding import Encoder, embed, encode, speech_probability
from ._files import read, read_codes, write, write_codes
from ._library import CODEBOOK_SIZE, FRAME_SECONDS, RATE, StreamError, StreamWarning
from ._library import VERSION as __version__

__all__ = [
    "CODEBOOK_SIZE",
    "FRAME_SECONDS",
    "RATE",
    "Decoder",
    "Encoder",
    "StreamError",
    "StreamWarning",
    "__version__",
    "decode",
    "embed",
    "encode",
    "read",
    "read_codes",
    "speech_probability",
    "write",
    "write_codes",
]
