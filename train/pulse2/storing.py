"""Writes and reads a model's folder. docs/formats.md describes its files."""

import hashlib
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from ..export import export_addition, read_tensors, restore, store, store_stages, write
from ..framing import LEVELS
from ..layers import Stage, rotations
from .heads import MAX_POSITIONS, TABLE_GAIN, Heads
from .learning import Networks
from .network import VALUE_CODES

FAMILY = "speechd-pulse-2"
# Only training reads this one.
CRITICS = "critics.safetensors"


def _code_tables(heads: Heads) -> dict[str, Tensor]:
    first_pairs = torch.zeros(len(heads.first_embedding), len(heads.first_embedding))
    first_pairs[:LEVELS, LEVELS:] = TABLE_GAIN * heads.first_pairs
    tables = {"0.embedding": heads.first_embedding, "0.pairs": first_pairs}
    for code, pairs in enumerate(heads.digit_pairs()):
        tables[f"{code + 1}.embedding"] = heads.embedding[code]
        tables[f"{code + 1}.logits.weight"] = heads.rows[code]
        tables[f"{code + 1}.logits.bias"] = TABLE_GAIN * heads.bias[code]
        tables[f"{code + 1}.pairs"] = pairs
    return tables


def _export_heads(heads: Heads, name: str, folder: Path) -> None:
    """The id covers only the heads, so either end can be trained again for the same codes."""
    stored: dict[str, Tensor] = {}
    options = {"family": FAMILY, "name": name}
    store_stages(stored, options, nn.ModuleDict({"heads": heads}))
    for key, table in _code_tables(heads).items():
        store(stored, f"heads.codes.{key}", table.clone(), key.endswith("weight"))
    # The integer heads may not call libm, so their rotations are stored.
    store(stored, "heads.rotations", torch.view_as_real(rotations(MAX_POSITIONS)).flatten(1), False)
    options["id"] = hashlib.sha256(save(stored)).hexdigest()
    write(stored, options, folder / "model.safetensors")


@torch.no_grad()
def export(
    networks: Networks,
    detector: Stage,
    treble: Stage,
    denoiser: nn.ModuleDict,
    name: str,
    folder: Path,
) -> None:
    _export_heads(networks.heads, name, folder)
    feedback = {"encoder.rounder.feedback": networks.encoder.rounder.feedback.half()}
    encoding = nn.ModuleDict({"encoder": networks.encoder, "detector": detector})
    export_addition(encoding, "encoder", folder, tensors=feedback)
    export_addition(
        nn.ModuleDict({"decoder": networks.decoder, "treble": treble}), "natural", folder
    )
    export_addition(denoiser, "denoiser", folder)
    small = networks.critics.critics.state_dict(prefix="critics.")
    critics = {key: value.half() for key, value in small.items()}
    write(critics | {"prices": networks.prices}, {}, folder / CRITICS)


def is_of_family(folder: Path) -> bool:
    with safe_open(folder / "model.safetensors", "pt") as file:
        return bool((file.metadata() or {}).get("family") == FAMILY)


@torch.no_grad()
def _restore_heads(heads: Heads, folder: Path) -> None:
    restore(heads.frames, folder, "heads.frames.")
    restore(heads.local, folder, "heads.local.")
    stored = read_tensors(folder / "model.safetensors")

    def later(table: str) -> Tensor:
        return torch.stack([stored[f"heads.codes.{i + 1}.{table}"] for i in range(VALUE_CODES)])

    heads.first_embedding.copy_(stored["heads.codes.0.embedding"])
    heads.first_pairs.copy_(stored["heads.codes.0.pairs"][:LEVELS, LEVELS:] / TABLE_GAIN)
    heads.embedding.copy_(later("embedding"))
    heads.rows.copy_(later("logits.weight"))
    heads.bias.copy_(later("logits.bias") / TABLE_GAIN)
    heads.pairs.copy_(later("pairs") / TABLE_GAIN)


def restore_networks(networks: Networks, folder: Path) -> None:
    restore(networks.encoder, folder, "encoder.", "encoder")
    restore(networks.decoder, folder, "decoder.", "natural")
    _restore_heads(networks.heads, folder)
    stored = load_file(folder / CRITICS)
    networks.prices.copy_(stored.pop("prices"))
    # A GPU's large critics are not stored, and start anew.
    networks.critics.load_state_dict(stored, strict=False)
