"""Writes and reads files of weights. docs/formats.md describes their layout."""

import hashlib
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from .layers import COARSE_BITS, HEAD_SIZE, ROPE_BASE, Stage

# COARSE_WEIGHT_TOTAL in dsp/kernels/kernels.h, less what rounding four weights can add.
COARSE_TOTAL = 256


def _coarse_scale(matrix: Tensor) -> Tensor:
    """Each row's least scale at which products with coarse inputs cannot overflow 16 bits."""
    parts = torch.stack([matrix, -matrix], 1).clamp_min(0)
    fours = torch.unflatten(parts, -1, (-1, 2, 2, 2)).sum((-3, -1))
    return fours.flatten(1).amax(1) / COARSE_TOTAL


def store(
    stored: dict[str, Tensor], name: str, tensor: Tensor, matrix: bool, coarse: bool = False
) -> Tensor:
    """Adds a matrix as int8 with a scale per row, anything else as fp16. Returns what was kept."""
    if not matrix:
        stored[name] = tensor.half().contiguous()
        return stored[name].float()
    scale = tensor.abs().amax(1).clamp_min(1e-8) / 127
    if coarse:
        scale = torch.maximum(scale, _coarse_scale(tensor))
    stored[name] = (tensor / scale[:, None]).round().to(torch.int8).contiguous()
    stored[name + "_scale"] = scale
    return stored[name] * scale[:, None]


def _store_stage(
    stored: dict[str, Tensor], options: dict[str, str], name: str, stage: Stage
) -> None:
    for key, parameter in stage.named_parameters():
        coarse = stage.shape.input_bits == COARSE_BITS and key.startswith("layers.")
        parameter.copy_(store(stored, f"{name}.{key}", parameter, parameter.dim() == 2, coarse))
    settings = {**vars(stage.shape), "head_size": HEAD_SIZE, "rope_base": ROPE_BASE}
    del settings["width"], settings["expansion"]  # the tensors' shapes give these
    options.update({f"{name}.{key}": str(value) for key, value in settings.items()})


def store_stages(stored: dict[str, Tensor], options: dict[str, str], network: nn.Module) -> None:
    for path, module in network.named_modules():
        if isinstance(module, Stage):
            _store_stage(stored, options, path, module)


def write(stored: dict[str, Tensor], options: dict[str, str], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".tmp").write_bytes(save(stored, options))
    path.with_suffix(".tmp").replace(path)
    print(f"wrote {path}")


def _model_id(folder: Path) -> str:
    path = folder / "model.safetensors"
    with safe_open(path, "pt") as file:
        stored: str | None = file.metadata().get("id")
    return stored or hashlib.sha256(path.read_bytes()).hexdigest()


@torch.no_grad()
def export_addition(
    networks: nn.ModuleDict,
    kind: str,
    folder: Path,
    model: Path | None = None,
    tensors: dict[str, Tensor] | None = None,
    metadata: dict[str, str] | None = None,
) -> None:
    """Writes further weights for `model`, or the one in `folder`, and rounds `networks` to them."""
    stored = dict(tensors or {})
    options = {
        "family": f"speechd-{kind}-1",
        "model": _model_id(model or folder),
        **(metadata or {}),
    }
    store_stages(stored, options, networks)
    write(stored, options, folder / f"{kind}.safetensors")


def read_tensors(path: Path) -> dict[str, Tensor]:
    """As floats, with each matrix's scales applied."""
    stored = load_file(path)
    for key in stored:
        scale = stored.get(f"{key}_scale")
        stored[key] = stored[key].float() if scale is None else stored[key] * scale[:, None]
    return stored


def restore(network: nn.Module, folder: Path, prefix: str = "", kind: str = "model") -> None:
    """Loads the network whose tensors' names start with `prefix`."""
    stored = read_tensors(folder / f"{kind}.safetensors")
    network.load_state_dict({key: stored[prefix + key] for key in network.state_dict()})
