"""Writes and reads voice.safetensors (models/voice/model.c)."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from ..export import export_addition, restore
from ..layers import Stage
from .lexicon import Lexicon, pack
from .network import Voice

KIND = "voice"
STAGES = "backwards", "forwards", "hops", "frames"


def _stages(voice: Voice, letters: Stage) -> nn.ModuleDict:
    return nn.ModuleDict({name: getattr(voice, name) for name in STAGES} | {"letters": letters})


@torch.no_grad()
def export_voice(
    voice: Voice, letters: Stage, lexicon: Lexicon, name: str, codec: Path, folder: Path
) -> None:
    """Also rounds the networks to what was stored."""
    entries, starts = pack(lexicon)
    feedback = voice.rounder.feedback.half()
    voice.rounder.feedback.copy_(feedback)
    tensors = {"lexicon.entries": entries, "lexicon.starts": starts, "feedback": feedback}
    export_addition(_stages(voice, letters), KIND, folder, codec, tensors, {"name": name})


@torch.no_grad()
def restore_voice(voice: Voice, letters: Stage, folder: Path) -> None:
    restore(_stages(voice, letters), folder, kind=KIND)
    voice.rounder.feedback.copy_(load_file(folder / f"{KIND}.safetensors")["feedback"])
