"""Writes and reads a model folder. The file's layout is described in docs/formats.md."""

import hashlib
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from .codec import Codec
from .heads import MAX_POSITIONS, Heads
from .layers import HEAD_SIZE, ROPE_BASE, Stage, rotations

FAMILY = "speechd-pulse-1"
# The product holds pitch in fixed point.
FIXED_ONE = 4096


def _store(stored: dict[str, Tensor], name: str, tensor: Tensor, matrix: bool) -> Tensor:
    """Adds a matrix as int8 with a scale per row, anything else as fp16. Returns what was kept."""
    if not matrix:
        stored[name] = tensor.half().contiguous()
        return stored[name].float()
    scale = tensor.abs().amax(1).clamp_min(1e-8) / 127
    stored[name] = (tensor / scale[:, None]).round().to(torch.int8).contiguous()
    stored[name + "_scale"] = scale
    return stored[name] * scale[:, None]


def _store_stage(
    stored: dict[str, Tensor], options: dict[str, str], name: str, stage: Stage
) -> None:
    for key, parameter in stage.named_parameters():
        parameter.copy_(_store(stored, f"{name}.{key}", parameter, parameter.dim() == 2))
    settings = {**vars(stage.shape), "head_size": HEAD_SIZE, "rope_base": ROPE_BASE}
    del settings["width"], settings["expansion"]  # the tensors' shapes give these
    options.update({f"{name}.{key}": str(value) for key, value in settings.items()})


def _store_stages(stored: dict[str, Tensor], options: dict[str, str], network: nn.Module) -> None:
    for path, module in network.named_modules():
        if isinstance(module, Stage):
            _store_stage(stored, options, path, module)


def _write(stored: dict[str, Tensor], options: dict[str, str], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".tmp").write_bytes(save(stored, options))
    path.with_suffix(".tmp").replace(path)
    print(f"wrote {path}")


@torch.no_grad()
def export(codec: Codec, heads: Heads, detector: Stage, name: str, folder: Path) -> None:
    """Also rounds `codec` and the stages of `heads`, in place, to the weights that were stored."""
    stored: dict[str, Tensor] = {}
    options = {"family": FAMILY, "name": name}
    for network in (codec, nn.ModuleDict({"heads": heads, "detector": detector})):
        _store_stages(stored, options, network)
    for table in (codec.contours, codec.corrections):
        table.mul_(FIXED_ONE).round_().div_(FIXED_ONE)
    for key, buffer in codec.named_buffers():
        _store(stored, key, buffer, False)
    feedback = codec.encoder.rounder.feedback
    feedback.copy_(_store(stored, "encoder.rounder.feedback", feedback, False))
    for code, tables in enumerate(heads.code_tables()):
        for key, table in tables.items():
            suffix = {"rows": "logits.weight", "bias": "logits.bias"}.get(key, key)
            _store(stored, f"heads.codes.{code}.{suffix}", table, key == "rows")
    # The integer heads may not call libm, so their rotations are stored.
    _store(
        stored, "heads.rotations", torch.view_as_real(rotations(MAX_POSITIONS)).flatten(1), False
    )
    _write(stored, options, folder / "model.safetensors")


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
    digest = hashlib.sha256(((model or folder) / "model.safetensors").read_bytes()).hexdigest()
    stored = dict(tensors or {})
    options = {"family": f"speechd-{kind}-1", "model": digest, **(metadata or {})}
    _store_stages(stored, options, networks)
    _write(stored, options, folder / f"{kind}.safetensors")


def restore(network: nn.Module, folder: Path, prefix: str = "", kind: str = "model") -> None:
    """Loads the codec, or the network whose tensors' names start with `prefix`."""
    stored = load_file(folder / f"{kind}.safetensors")
    weights = {key: stored[prefix + key].float() for key in network.state_dict()}
    for key in weights:
        if (scale := stored.get(f"{prefix}{key}_scale")) is not None:
            weights[key] *= scale[:, None]
    network.load_state_dict(weights)
