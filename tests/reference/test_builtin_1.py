"""builtin-1's quality, and its agreement with PyTorch."""

from dataclasses import astuple

import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

from train.detector import new_detector
from train.export import restore
from train.networks import PROSODY
from train.pulse1 import NATURAL_PLAN, Codec, Decoder
from train.synthesis import GAINS
from train.treble import new_treble

from ..support import WEIGHTS, decibels, model_with_natural, npy, saved
from . import pulse1_encoder
from .vocoder import (
    activity,
    decoder_outputs,
    filtered,
    gaussian_noise,
    natural_audio,
    restored_denoiser,
)

REFERENCE = "--sound", "reference"


def loaded(network, prefix=""):
    restore(network, WEIGHTS.parent, prefix)
    return network.requires_grad_(False)


@pytest.fixture(scope="module")
def reference():
    return loaded(Codec())


def meaning(reference, codes):
    return reference.meaning(torch.from_numpy(codes).long()[None], torch.tensor([16]))


def test_the_decoder_matches_pytorch(fast, reference, speech):
    codes = fast.codes(saved(speech))
    ours = fast.network("decoder", codes, "builtin").ravel()
    expected = reference.decoder(meaning(reference, codes)).numpy().ravel()
    assert decibels(expected, ours) > 90


def test_the_synthesiser_matches_pytorch(fast, reference, speech):
    codes = fast.codes(saved(speech))
    expected = reference.decode(meaning(reference, codes))[0].numpy()
    assert decibels(expected, fast.audio(npy(codes), "--precision", "f32", *REFERENCE)[0]) > 40


def test_the_natural_noise_is_white_and_gaussian():
    noise = gaussian_noise(1 << 20)
    assert stats.kstest(noise, "norm").statistic < 0.002
    assert np.abs(np.fft.irfft(np.abs(np.fft.rfft(noise)) ** 2)[1:]).max() < 0.006 * len(noise)


def stir(tensors, _):
    """Drives the phase and the envelope past their limits, whatever training made of them."""
    name, rng = "decoder.stages.3.output", np.random.default_rng(0)
    weight, scale = tensors[f"{name}.weight"].copy(), tensors[f"{name}.weight_scale"].copy()
    weight[GAINS:] = rng.integers(-127, 128, weight[GAINS:].shape)
    scale[GAINS:] = 4 * scale[:GAINS].mean()
    bias = tensors[f"{name}.bias"].copy()
    bias[GAINS:] = [*np.linspace(-9, 9, 16), -3, 1, 0, 3, -1, 0, 1, -1]
    tensors.update({f"{name}.weight": weight, f"{name}.weight_scale": scale, f"{name}.bias": bias})


@pytest.mark.parametrize("change", [None, stir])
def test_the_natural_decoder_matches_pytorch(fast, reference, speech, change):
    folder = model_with_natural(fast.folder / "model", change)
    networks = nn.ModuleDict({"decoder": Decoder(NATURAL_PLAN), "treble": new_treble()})
    restore(networks.requires_grad_(False), folder, kind="natural")
    codes = fast.codes(saved(speech))
    frames = meaning(reference, codes)
    controls = networks["decoder"](frames)

    ours, our_treble = decoder_outputs(fast, folder, codes)
    assert decibels(controls[0].numpy(), ours) > 90
    assert decibels(networks["treble"](controls[..., :GAINS])[0].numpy(), our_treble) > 90

    expected = natural_audio(controls, frames.pitch, frames.level)
    heard = fast.audio(npy(codes), "--precision", "f32", "--model", folder)[0]
    assert decibels(expected, heard) > 40


@pytest.mark.parametrize("gain", [1, 2**-11])
def test_the_encoder_matches_pytorch(fast, reference, speech, gain):
    ours = fast.codes(saved(gain * speech, subtype="FLOAT"), "--precision", "f32")
    assert np.mean(ours == pulse1_encoder.encode(reference, filtered(gain * speech))) > 0.99


def test_the_denoising_encoder_matches_pytorch(fast, reference, speech):
    denoiser = restored_denoiser(reference.encoder, WEIGHTS.parent)
    noisy = speech + np.random.default_rng(0).normal(0, 0.01, len(speech))
    expected = meaning(reference, pulse1_encoder.denoise(reference, denoiser, filtered(noisy)))
    codes = fast.codes(saved(noisy, subtype="FLOAT"), "--denoise", "--precision", "f32")
    for ours, theirs in zip(astuple(meaning(reference, codes)), astuple(expected), strict=True):
        assert torch.isclose(ours, theirs).float().mean() > 0.97


def test_the_detector_matches_pytorch(fast, reference, speech):
    features = pulse1_encoder.detector_features(reference, filtered(speech))
    expected = loaded(new_detector(PROSODY), "detector.")(features).sigmoid().numpy().ravel()
    chances = activity(fast, saved(speech), "--model", "builtin-1")[:, 1]
    assert np.abs(chances - expected).max() < 0.02


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data[:-1000], "cut short"),
        (lambda data: b"version 1 of something else", "not a safetensors file"),
        (lambda data: data.replace(b"speechd-pulse-1", b"speechd-pulse-9"), "family"),
        (lambda data: data.replace(b'"noise"', b'"noisy"'), "noise is missing"),
        (lambda data: data.replace(b'"shape":[1024,8]', b'"shape":[2048,4]'), "should be 1024 x 8"),
        (lambda data: data.replace(b'patches.block":"4"', b'patches.block":"3"'), "evenly"),
    ],
)
def test_a_damaged_model_is_refused(speechd, short, change, cause):
    (speechd.folder / "model.safetensors").write_bytes(change(WEIGHTS.read_bytes()))
    speechd.refuses(saved(short), cause, "--model", ".")
