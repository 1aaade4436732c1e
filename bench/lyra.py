"""Lyra v2, from the three TensorFlow Lite files that its repository publishes."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from tests.harness.audio import RATE, Audio, delay_of, shifted

from .systems import Coded, Peer, remembered

MODELS = "soundstream_encoder", "quantizer", "lyragan"
HOP, STAGE_BITS = 320, 4


def _load(path: Path) -> Any:  # noqa: ANN401
    from ai_edge_litert.interpreter import Interpreter

    model = Interpreter(str(path), num_threads=1)
    model.allocate_tensors()
    return model


def _step(model: Any, values: Audio) -> Audio:  # noqa: ANN401
    given, made = model.get_input_details()[0], model.get_output_details()[0]
    model.set_tensor(given["index"], values.astype(np.float32).reshape(given["shape"]))
    model.invoke()
    return np.array(model.get_tensor(made["index"]))


def _round_trip(paths: list[Path], stages: int, audio: Audio) -> Audio:
    """The models keep state, so each clip gets fresh ones."""
    encoder, quantizer, decoder = map(_load, paths)
    encode, decode = map(quantizer.get_signature_runner, ("encode", "decode"))
    heard = []
    for samples in shifted(audio, 0, (len(audio) // HOP + 4) * HOP).reshape(-1, HOP):
        features = _step(encoder, samples)
        codes = encode(input_frames=features, num_quantizers=np.array(stages, np.int32))["output_0"]
        features = decode(encoding_indices=codes)["output_0"]
        heard.append(_step(decoder, features).ravel())
    return np.concatenate(heard).astype(np.float64)


def lyra(folder: Path, bit_rate: int) -> Peer:
    paths = [folder / f"{name}.tflite" for name in MODELS]

    def code(audio: Audio) -> Coded:
        heard = _round_trip(paths, bit_rate * HOP // RATE // STAGE_BITS, audio)
        aligned = shifted(heard, delay_of(audio, heard, 3 * HOP), len(audio))
        return Coded(bit_rate * len(audio) / RATE, aligned)

    version = hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
    return remembered(Peer(f"Lyra v2, {bit_rate / 1000:g} kbit/s", code), version)
