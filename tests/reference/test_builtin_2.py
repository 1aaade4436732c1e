"""builtin-2's agreement with PyTorch."""

import numpy as np
import pytest
import torch
from safetensors import safe_open

from train import guide, pitch
from train.analysis import measure
from train.detector import new_detector
from train.export import restore
from train.pulse2.denoiser import guided_pitch
from train.pulse2.heads import code_bits
from train.pulse2.learning import Networks, detector_features
from train.pulse2.network import CONTEXT, Frames, describe, in_range, meaning, presence
from train.pulse2.storing import restore_networks
from train.synthesis import GAINS
from train.treble import new_treble

from ..support import BUILTIN_2, SECOND, decibels, npy, saved
from .vocoder import activity, as_clip, decoder_outputs, filtered, natural_audio, restored_denoiser

EXACT = *SECOND, "--precision", "f32"


@pytest.fixture(scope="module")
def networks():
    networks = Networks().requires_grad_(False)
    restore_networks(networks, BUILTIN_2)
    return networks


def restored(network, prefix, kind):
    restore(network.requires_grad_(False), BUILTIN_2, prefix, kind)
    return network


def frames_of(codes):
    padded = np.pad(codes, [(0, 0), (0, 16 - codes.shape[1])])
    return meaning(torch.from_numpy(padded).long()[None], torch.tensor(codes.shape[1]))


def encode(networks, planes, track, frame=None):
    features = describe(planes, track)
    values, _ = networks.encoder(features.patches, features.context, frame=frame)
    present = presence(torch.full_like(features.level, 16))
    return Frames(features.note, features.level, values, present).codes()[0].numpy()


@pytest.mark.parametrize("gain", [1, 2**-11])
def test_the_encoder_matches(fast, networks, speech, gain):
    audio = filtered(gain * speech)
    track = torch.from_numpy(pitch.track(audio)[0])[None]
    expected = encode(networks, measure(as_clip(audio), track), track)
    assert np.mean(fast.codes(saved(gain * speech, subtype="FLOAT"), *EXACT) == expected) > 0.99


def test_the_denoising_encoder_matches(fast, networks, speech):
    denoiser = restored_denoiser(networks.encoder, BUILTIN_2)
    noisy = speech + np.random.default_rng(0).normal(0, 0.01, len(speech))
    clip = as_clip(filtered(noisy))
    outputs = denoiser["guide"](guide.features(clip))
    track = guided_pitch(outputs)
    expected = encode(
        networks, guide.clean(measure(clip, track), outputs), track, denoiser["frame"]
    )
    assert (
        np.mean(fast.codes(saved(noisy, subtype="FLOAT"), "--denoise", *EXACT) == expected) > 0.97
    )


def test_the_decoder_and_the_treble_match(fast, networks, speech):
    codes = fast.codes(saved(speech), *SECOND)
    controls, _ = networks.decoder(frames_of(codes))
    treble = restored(new_treble(), "treble.", "natural")(controls[..., :GAINS])
    for expected, ours in zip(
        (controls, treble), decoder_outputs(fast, BUILTIN_2, codes), strict=True
    ):
        assert decibels(expected[0].numpy(), ours) > 90


@pytest.mark.parametrize("codebooks", [3, 8, 16])
def test_the_audio_matches(fast, networks, speech, codebooks):
    codes = fast.codes(saved(speech), *SECOND, "--codebooks", codebooks)
    frames = frames_of(codes)
    controls, track = networks.decoder(frames)
    expected = natural_audio(controls, in_range(track), frames.level)
    assert decibels(expected, fast.audio(npy(codes), *EXACT)[0]) > 40


def test_the_integer_heads_charge_the_bits_that_training_did(fast, networks, speech):
    codes = fast.codes(saved(speech), *SECOND)[:50]
    frames = frames_of(codes)
    first, digits = networks.heads(frames)
    expected = torch.cat([first[..., None], code_bits(digits, frames.values)], -1)[0].numpy()
    assert decibels(expected, fast.network("heads", codes, "builtin-2")) > 35


def test_the_detector_matches(fast, networks, speech):
    detector = restored(new_detector(CONTEXT), "detector.", "encoder")
    expected = detector(detector_features(networks.encoder, filtered(speech))[None]).sigmoid()
    assert (
        np.abs(activity(fast, saved(speech), *EXACT)[:, 1] - expected.numpy().ravel()).max() < 0.02
    )


@pytest.mark.parametrize("options", [[], ["--denoise"], ["--cpu", "c"]])
def test_coarse_inputs_change_few_of_the_first_codes(fast, speech, options):
    exact, coarse = (fast.codes(saved(speech), *o, *options) for o in (EXACT, SECOND))
    assert 0.85 < np.mean(exact[:, :5] == coarse[:, :5]) < 1


@pytest.mark.parametrize("kind", ["encoder", "denoiser"])
def test_products_with_coarse_inputs_cannot_overflow(kind):
    with safe_open(BUILTIN_2 / f"{kind}.safetensors", "np") as file:
        stages = [key for key, value in file.metadata().items() if value == "7"]
        layers = tuple(key.replace("input_bits", "layers") for key in stages)
        stored = [file.get_tensor(key) for key in file.keys() if key.startswith(layers)]  # noqa: SIM118
    eights = np.concatenate([t.reshape(-1, 8) for t in stored if t.dtype == np.int8]).astype(int)
    fours = np.concatenate([eights[:, [0, 1, 4, 5]], eights[:, [2, 3, 6, 7]]])
    assert 127 * np.concatenate([fours, -fours]).clip(0).sum(1).max() <= 32767
