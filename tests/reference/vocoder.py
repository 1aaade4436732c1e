"""What the comparisons of both built-in codecs with PyTorch share."""

import copy
import subprocess

import numpy as np
import torch
from torch import nn

from train import augment
from train.export import restore
from train.framing import FRAME, HOP, HOPS, MARGIN
from train.guide import new_guide
from train.synthesis import NATURAL_CONTROLS, synthesise


def filtered(speech):
    return np.pad(augment.remove_rumble(speech.astype(np.float32)), (0, -len(speech) % FRAME))


def as_clip(audio):
    return torch.from_numpy(np.pad(audio, MARGIN))[None]


def restored_denoiser(encoder, folder):
    denoiser = nn.ModuleDict({"guide": new_guide(), "frame": copy.deepcopy(encoder.frame)})
    restore(denoiser.requires_grad_(False), folder, kind="denoiser")
    return denoiser


def gaussian_noise(count):
    """As docs/decoding.md defines it."""
    x = np.arange(count, dtype=np.uint32) + np.uint32(0x9E3779B9)
    for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1):
        x = (x ^ x >> shift) * np.uint32(factor)
    radius = np.sqrt(-2 * np.log(((x >> 16) + 0.5) / 65536))
    return radius * np.cos(2 * np.pi * (x & 0xFFFF) / 65536)


def natural_audio(controls, pitch, level):
    """With the decoder's own noise, and its soft limiter."""
    noise = torch.from_numpy(gaussian_noise(level.shape[1] * FRAME + HOP)).float()[None]
    audio = synthesise(controls, pitch, level, noise)[0].numpy()
    over = np.maximum(np.abs(audio) - 7 / 8, 0)
    return audio - np.sign(audio) * (over - over / (1 + 8 * over))


def decoder_outputs(program, folder, codes):
    """Each hop's controls and treble, from the natural decoder in C."""
    command = [program.build / "tests/decoder_outputs", folder]
    outputs = np.frombuffer(subprocess.check_output(command, input=codes.tobytes()), np.float32)
    return np.split(outputs.reshape(len(codes) * HOPS, -1), [NATURAL_CONTROLS], 1)


def activity(program, data, *options):
    return np.loadtxt(program.pipe(data, "activity", *options).decode().splitlines())
