"""Folders in the layout of moss-nano and moss-tts, with synthetic weights, at full size or tiny.

Speed does not depend on the weights' values, and tests/vectors holds the publisher's results for
the full-size ones. synthetic_values.c gives the values.
"""

import json
import math
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sentencepiece
import torch
from numpy.typing import NDArray
from safetensors.torch import save_file

from . import BUILD, ROOT

Layout = dict[str, tuple[int, ...]]
Weights = dict[str, torch.Tensor]
CODEBOOKS, CODES, SPOKEN_FRAME = 16, 1024, 9


def _values(requests: str) -> NDArray[np.float32]:
    made = subprocess.check_output(
        BUILD / "tests/harness/synthetic_values", input=requests.encode()
    )
    return np.frombuffer(made, np.float32).copy()


def uniform(stream: str, *shape: int) -> NDArray[np.float32]:
    return _values(f"uniform {stream} {math.prod(shape)}").reshape(shape)


def _filled(layout: Layout) -> Weights:
    sizes = {name: math.prod(shape) for name, shape in layout.items()}
    values = _values("".join(f"weights {name} {size}\n" for name, size in sizes.items()))
    parts = torch.from_numpy(values).split(list(sizes.values()))
    return {
        name: part.reshape(layout[name]).clone() for name, part in zip(layout, parts, strict=True)
    }


@dataclass(frozen=True)
class Stage:
    patch: int
    inputs: int
    outputs: int
    layers: int
    seconds: float


ENCODER = (
    Stage(240, 240, 384, 4, 4),
    Stage(2, 768, 384, 2, 6),
    Stage(2, 768, 384, 2, 8),
    Stage(2, 768, 192, 4, 10),
)
DECODER = (
    Stage(4, 192, 768, 4, 10),
    Stage(2, 384, 768, 2, 8),
    Stage(2, 384, 768, 2, 6),
    Stage(2, 384, 240, 4, 4),
)


def _stage_layout(name: str, stage: Stage, width: int, layers: int) -> Layout:
    layout: Layout = {
        f"{name}.input_proj.weight": (width, stage.inputs),
        f"{name}.output_proj.weight": (stage.outputs, width),
    }
    vectors = ("norm{}.weight", "norm{}.bias", "layer_scale_{}.scale")
    parts: Layout = {
        "self_attn.in_proj.weight": (3 * width, width),
        "self_attn.out_proj.weight": (width, width),
        "ffn.0.weight": (4 * width, width),
        "ffn.2.weight": (width, 4 * width),
        **{vector.format(n): (width,) for vector in vectors for n in (1, 2)},
    }
    for layer in range(layers):
        layout |= {f"{name}.transformer.layers.{layer}.{part}": s for part, s in parts.items()}
    return layout


def _quantizer_layout(width: int) -> Layout:
    maps = {"input_proj": (width, 768), "output_proj": (768, width)}
    layout: Layout = {}
    for k in range(CODEBOOKS):
        maps |= {f"quantizers.{k}.in_proj": (8, width), f"quantizers.{k}.out_proj": (width, 8)}
        layout[f"quantizer.quantizers.{k}.codebook.weight"] = (CODES, 8)
    for name, (outputs, inputs) in maps.items():
        layout[f"quantizer.{name}.parametrizations.weight.original0"] = (outputs, 1, 1)
        layout[f"quantizer.{name}.parametrizations.weight.original1"] = (outputs, inputs, 1)
        layout[f"quantizer.{name}.bias"] = (outputs,)
    return layout


def write_codec(folder: Path, tiny: bool = False) -> Path:
    width = 32 if tiny else 256
    layout = _quantizer_layout(2 * width)
    config: dict[str, object] = {
        "model_type": "moss-audio-tokenizer",
        "code_dim": 768,
        "quantizer_kwargs": {"num_quantizers": CODEBOOKS, "rvq_dim": 2 * width, "codebook_dim": 8},
    }
    for side, stages, last_patch in ("encoder", ENCODER, 4), ("decoder", DECODER, 240):
        modules: list[dict[str, float]] = []
        for index, stage in enumerate(stages):
            layers = 1 if tiny else stage.layers
            layout |= _stage_layout(f"{side}.{2 * index + 1}", stage, width, layers)
            options = {
                "output_dimension": stage.outputs,
                "num_layers": layers,
                "context_duration": stage.seconds / (20 if tiny else 1),
                "d_model": width,
                "num_heads": 2 if tiny else 4,
                "dim_feedforward": 4 * width,
                "max_period": 10000,
            }
            modules += [{"patch_size": stage.patch}, options]
        config[f"{side}_kwargs"] = [*modules, {"patch_size": last_patch}]
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    weights = _filled(layout)
    weights["decoder.7.output_proj.weight"] *= 30 if tiny else 1  # or it would pass for silence
    save_file(weights, folder / "model-00001-of-00001.safetensors")
    return folder


def _voice_weights(width: int, layers: int) -> Weights:
    block: Layout = {
        "ln_1": (width,),
        "ln_2": (width,),
        "attn.c_attn": (3 * width, width),
        "attn.c_proj": (width, width),
        "mlp.fc_in": (4 * width, width),
        "mlp.fc_out": (width, 4 * width),
    }
    layout: Layout = {f"audio_embeddings.{k}.weight": (CODES, width) for k in range(CODEBOOKS)}
    layout["transformer.wte.weight"] = (16384, width)
    for name, count in ("transformer", layers), ("local_transformer", 1):
        parts = {f"h.{n}.{part}": shape for n in range(count) for part, shape in block.items()}
        for part, shape in (parts | {"ln_f": (width,)}).items():
            layout |= {f"{name}.{part}.weight": shape, f"{name}.{part}.bias": shape[:1]}
    weights = _filled(layout)
    weights["transformer.wte.weight"][SPOKEN_FRAME] += 3 / 64  # which makes stopping rare
    weights = {name: values.bfloat16() for name, values in weights.items()}
    heads = {f"audio_lm_heads.{k}": f"audio_embeddings.{k}" for k in range(CODEBOOKS)}
    for head, table in (heads | {"text_lm_head": "transformer.wte"}).items():
        weights[f"{head}.weight"] = weights[f"{table}.weight"]
    return weights


def write_tokenizer(path: Path, normalisation: str = "nmt_nfkc", size: int = 1200) -> None:
    """Of the same kind as moss-tts's, trained on this project's licence and manual."""
    texts = [ROOT / "LICENSE", *sorted((ROOT / "docs").glob("*.md"))]
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.Train(
            sentence_iterator=(line for text in texts for line in text.read_text().splitlines()),
            model_writer=file,
            model_type="bpe",
            vocab_size=size,
            byte_fallback=True,
            normalization_rule_name=normalisation,
            pad_id=3,
            user_defined_symbols=["<|im_start|>", "<|im_end|>"],
            minloglevel=2,
        )


def write_voice(folder: Path, tiny: bool = False) -> Path:
    width, layers = (32, 2) if tiny else (768, 12)
    options = {
        "n_layer": layers,
        "n_embd": width,
        "n_head": 2 if tiny else 12,
        "n_inner": 4 * width,
        "vocab_size": 16384,
        "layer_norm_epsilon": 1e-5,
        "rope_base": 10000.0,
    }
    config = {"model_type": "moss_tts_nano", "local_transformer_layers": 1, "gpt2_config": options}
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    write_tokenizer(folder / "tokenizer.model")
    torch.save(_voice_weights(width, layers), folder / "pytorch_model.bin")
    return folder
