"""Piper's voice, which is the peer of ours."""

import urllib.request
from pathlib import Path

from . import BUILD

VOICE = (
    "https://huggingface.co/rhasspy/piper-voices/resolve/main/"
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
)


def fetch_voice() -> Path:
    """Raises OSError if it cannot be downloaded."""
    path = BUILD / "store" / Path(VOICE).name
    path.parent.mkdir(exist_ok=True)
    for suffix in ".json", "":
        if not (file := Path(f"{path}{suffix}")).exists():
            with urllib.request.urlopen(VOICE + suffix, timeout=60) as reply:
                file.write_bytes(reply.read())
    return path
