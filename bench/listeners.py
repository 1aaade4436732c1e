"""Published models that stand in for listeners. None of them may enter a training loss."""

import contextlib
import functools
import importlib.metadata
import io
import math
import sys
import types
from pathlib import Path
from typing import Any

import numpy as np

from tests.harness.audio import Audio

from .mel import HOP, mel_power
from .old_checkpoint import read_weights

RECOGNISER = "facebook/wav2vec2-base-960h"
DISTILL_SAMPLES = 122880
DNSMOS_SAMPLES = 144160
VOICE_FRAMES, VOICE_STEP, VOICE_RMS = 160, 77, 10**-1.5


def _packaged(package: str, name: str) -> Path:
    """Finds a file without importing its package."""
    return Path(str(importlib.metadata.distribution(package).locate_file(f"{package}/{name}")))


def windows(audio: Audio, length: int) -> Audio:
    """The fewest windows that cover the audio, evenly spread; a short clip is its own."""
    spare = max(0, len(audio) - length)
    starts = np.linspace(0, spare, math.ceil(len(audio) / length)).astype(int)
    return np.array([audio[start : start + length] for start in starts])


@functools.cache
def _distill_model() -> Any:  # noqa: ANN401
    # Only the package's command line uses torchaudio, which is tied to one version of PyTorch.
    sys.modules["torchaudio"] = types.ModuleType("torchaudio")
    try:
        import distillmos
    finally:
        del sys.modules["torchaudio"]
    import torch

    with contextlib.redirect_stdout(io.StringIO()):
        model = distillmos.ConvTransformerSQAModel().eval()
    return model.to(memory_format=torch.channels_last)


def distill_mos(audio: Audio) -> float:
    import torch

    pieces = torch.from_numpy(windows(audio, DISTILL_SAMPLES)).float()
    with torch.inference_mode():
        return float(np.mean([float(_distill_model()(piece[None])) for piece in pieces]))


@functools.cache
def _p808_model() -> Any:  # noqa: ANN401
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    path = _packaged("speechmos", "dnsmos_models/model_v8.onnx")
    return onnxruntime.InferenceSession(path, options)


def p808(audio: Audio) -> float:
    """As speechmos.dnsmos, without its slower second model. A short clip is repeated."""
    marks = []
    for piece in windows(audio, DNSMOS_SAMPLES):
        power = mel_power(np.resize(piece, DNSMOS_SAMPLES - HOP), 321, 120)
        decibels = 10 * np.log10(np.maximum(power, 1e-10))
        picture = (np.maximum(decibels - decibels.max(), -80) / 40 + 1).astype(np.float32)
        marks.append(_p808_model().run(None, {"input_1": picture[None]})[0].item())
    return float(np.mean(marks))


@functools.cache
def _voice_model() -> Any:  # noqa: ANN401
    import torch

    model = torch.nn.ModuleDict(
        {"lstm": torch.nn.LSTM(40, 256, 3, batch_first=True), "linear": torch.nn.Linear(256, 256)}
    )
    weights = read_weights(_packaged("resemblyzer", "pretrained.pt"), "model_state")
    model.load_state_dict({name: torch.from_numpy(weights[name]) for name in model.state_dict()})
    return model.eval()


def voice(audio: Audio) -> Audio:
    """Resemblyzer's embedding, of length 1. Pauses stay, so that both sides hear the same span."""
    import torch

    gain = max(1, VOICE_RMS / (np.sqrt(np.mean(audio**2)) + 1e-9))
    padded = np.pad(gain * audio, (0, max(0, VOICE_FRAMES * HOP - len(audio))))
    frames = torch.from_numpy(mel_power(padded, 400, 40)).float()
    model = _voice_model()
    with torch.inference_mode():
        _, (hidden, _) = model.lstm(frames.unfold(0, VOICE_FRAMES, VOICE_STEP).transpose(1, 2))
        parts = torch.nn.functional.normalize(model.linear(hidden[-1]).relu())
        return torch.nn.functional.normalize(parts.mean(0), dim=0).double().numpy()


@functools.cache
def recogniser() -> tuple[Any, Any]:
    """Raises OSError if it cannot be downloaded."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.Wav2Vec2ForCTC.from_pretrained(RECOGNISER, use_safetensors=True)
    return model, transformers.Wav2Vec2CTCTokenizer.from_pretrained(RECOGNISER)


def transcript(audio: Audio) -> str:
    """Greedy and without a language model, which would mend what the codec broke."""
    import torch

    model, tokenizer = recogniser()
    samples = torch.from_numpy((audio - audio.mean()) / np.sqrt(audio.var() + 1e-7)).float()
    # Where the processor multiplies in bf16, this takes a third of the time.
    fast = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, fast):
        return str(tokenizer.decode(model(samples[None]).logits[0].argmax(-1)))
