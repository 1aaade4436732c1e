"""Chooses the recipe: a codec, or with --voice a voice."""

import sys

from .pulse2 import recipe as codec
from .voice import recipe as voice

if "--voice" in sys.argv:
    voice.make_voice([word for word in sys.argv[1:] if word != "--voice"])
else:
    codec.main(sys.argv[1:])
