"""Kyutai's Mimi, through transformers."""

import functools
from typing import Any

import numpy as np
from scipy import signal

from tests.harness.audio import RATE, Audio, shifted

from .systems import Coded, Peer, remembered

MODEL = "kyutai/mimi"
MODEL_RATE, CODEBOOK_BIT_RATE = 24000, 137.5


@functools.cache
def _model() -> Any:  # noqa: ANN401
    import transformers

    transformers.logging.disable_progress_bar()
    return transformers.MimiModel.from_pretrained(MODEL, use_safetensors=True).eval()


@functools.lru_cache(1000)
def _codes(samples: bytes) -> Any:  # noqa: ANN401
    """All the codebooks, of which a lower rate keeps the first."""
    import torch

    audio = signal.resample_poly(np.frombuffer(samples), MODEL_RATE, RATE)
    return _model().encode(torch.from_numpy(audio).float()[None, None]).audio_codes


def mimi(codebooks: int) -> Peer:
    """Coding raises OSError if the model is needed and cannot be downloaded."""

    def code(audio: Audio) -> Coded:
        import torch

        with torch.inference_mode():
            made = _model().decode(_codes(audio.tobytes())[:, :codebooks]).audio_values
        heard = signal.resample_poly(made[0, 0].double().numpy(), RATE, MODEL_RATE)
        bits = codebooks * CODEBOOK_BIT_RATE * len(audio) / RATE
        return Coded(bits, shifted(heard, 0, len(audio)))

    return remembered(Peer(f"Mimi, {codebooks} codebooks", code), MODEL)
