"""The built-in model's quality, and its agreement with PyTorch."""

import subprocess
from dataclasses import astuple

import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

from train import augment, denoiser, pitch
from train.codec import Codec, Decoder, keep_codebooks
from train.corpus import Batch
from train.detector import features, new_detector
from train.export import restore
from train.framing import HOP, MARGIN
from train.natural import NATURAL_PLAN
from train.synthesis import GAINS, NATURAL_CONTROLS, synthesise
from train.treble import new_treble

from ..harness.audio import intelligibility, perceptual_quality, read_audio
from ..support import (
    FRAME,
    WEIGHTS,
    check,
    decibels,
    likeness,
    model_with_natural,
    npy,
    saved,
)

REFERENCE = "--sound", "reference"


def loaded(network, prefix=""):
    restore(network, WEIGHTS.parent, prefix)
    return network.requires_grad_(False)


@pytest.fixture(scope="module")
def reference():
    return loaded(Codec())


def filtered(speech):
    return np.pad(augment.remove_rumble(speech.astype(np.float32)), (0, -len(speech) % FRAME))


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


def gaussian_noise(count):
    """As docs/decoding.md defines it."""
    x = np.arange(count, dtype=np.uint32) + np.uint32(0x9E3779B9)
    for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1):
        x = (x ^ x >> shift) * np.uint32(factor)
    radius = np.sqrt(-2 * np.log(((x >> 16) + 0.5) / 65536))
    return radius * np.cos(2 * np.pi * (x & 0xFFFF) / 65536)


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

    command = [fast.build / "tests/decoder_outputs", folder]
    ours = np.frombuffer(subprocess.check_output(command, input=codes.tobytes()), np.float32)
    ours, our_treble = np.split(ours.reshape(controls.shape[1], -1), [NATURAL_CONTROLS], 1)
    assert decibels(controls[0].numpy(), ours) > 90
    assert decibels(networks["treble"](controls[..., :GAINS])[0].numpy(), our_treble) > 90

    noise = torch.from_numpy(gaussian_noise(len(codes) * FRAME + HOP)).float()[None]
    expected = synthesise(controls, frames.pitch, frames.level, noise)[0].numpy()
    over = np.maximum(np.abs(expected) - 7 / 8, 0)
    expected -= np.sign(expected) * (over - over / (1 + 8 * over))
    heard = fast.audio(npy(codes), "--precision", "f32", "--model", folder)[0]
    assert decibels(expected, heard) > 40


@pytest.mark.parametrize("gain", [1, 2**-11])
def test_the_encoder_matches_pytorch(fast, reference, speech, gain):
    audio = filtered(gain * speech)
    indices = pitch.quantize(
        *map(torch.from_numpy, pitch.track(audio)), reference.contours, reference.corrections
    )
    batch = Batch(torch.from_numpy(np.pad(audio, MARGIN))[None], indices[None])
    ours = fast.codes(saved(gain * speech, subtype="FLOAT"), "--precision", "f32")
    assert np.mean(ours == reference.codes(batch)[0].numpy()) > 0.99


def test_the_denoising_encoder_matches_pytorch(fast, reference, speech):
    networks = denoiser.new_denoiser(reference).requires_grad_(False)
    restore(networks, WEIGHTS.parent, kind="denoiser")
    noisy = speech + np.random.default_rng(0).normal(0, 0.01, len(speech))
    audio = torch.from_numpy(np.pad(filtered(noisy), MARGIN))[None]
    expected = keep_codebooks(*denoiser.encode(reference, networks, audio), torch.tensor([16]))
    codes = fast.codes(saved(noisy, subtype="FLOAT"), "--denoise", "--precision", "f32")
    for ours, theirs in zip(astuple(meaning(reference, codes)), astuple(expected), strict=True):
        assert torch.isclose(ours, theirs).float().mean() > 0.97


@pytest.mark.parametrize("options", ["--cpu c", "--cpu c --precision f32", "--precision f32"])
def test_kernels_and_precisions_agree(fast, speech, options):
    stream = fast.pipe(saved(speech), "spch")
    assert np.array_equal(fast.codes(stream, *options.split()), fast.codes(stream))
    assert decibels(fast.audio(stream)[0], fast.audio(stream, *options.split())[0]) > 60


def scores(original, heard):
    return perceptual_quality(original, heard), intelligibility(original, heard)


def test_quality_rises_with_the_codebooks_and_passes_opus_in_stoi(fast, speech):
    marks = np.array(
        [scores(speech, fast.audio(saved(speech), "--codebooks", n)[0]) for n in (4, 8, 16)]
    )
    assert (np.diff(marks, axis=0) > 0).all()
    coded, decoded = fast.folder / "peer.opus", fast.folder / "peer.wav"
    check("opusenc", "--quiet", "--speech", "--bitrate", 6, "-", coded, input=saved(speech))
    check("opusdec", "--quiet", coded, decoded)
    assert marks[-1, 1] > likeness(speech, read_audio(decoded))
    assert (marks[-1] > [2.25, 0.93]).all()


def test_the_heads_conceal_better_than_repeating(fast, speech):
    stream = fast.pipe(saved(speech), "spch")

    def mean_scores(method):
        options = ["--loss", 10, "--conceal", method, "--seed"]
        return np.mean(
            [scores(speech, fast.audio(stream, *options, seed)[0]) for seed in range(6)], 0
        )

    assert (mean_scores("heads") > mean_scores("repeat")).all()


def activity(program, data):
    return np.loadtxt(program.pipe(data, "activity").decode().splitlines())


@pytest.mark.parametrize("stored", ["wav", "spch"])
def test_activity_finds_speech_between_noise(speechd, short, stored):
    audio = np.pad(short, 25 * FRAME) + np.random.default_rng(0).normal(
        0, 0.003, len(short) + 50 * FRAME
    )
    times, chances = activity(
        speechd, saved(audio) if stored == "wav" else speechd.pipe(saved(audio), "spch")
    ).T
    assert np.allclose(times, 0.08 * np.arange(66))
    assert chances[5:24].max() < 0.2 and chances[26:39].min() > 0.5 and chances[48:].max() < 0.2
    assert not activity(speechd, saved(np.zeros(4000)))[:, 1].any()


def test_the_detector_matches_pytorch(fast, reference, speech):
    expected = loaded(new_detector(), "detector.")(
        features(reference, filtered(speech))[None]
    ).sigmoid()
    assert np.abs(activity(fast, saved(speech))[:, 1] - expected.numpy().ravel()).max() < 0.02


def test_loss_is_seeded(speechd, short):
    one, again, other = (
        speechd.pipe(saved(short), "raw", "--loss", "30%", "--seed", seed) for seed in (1, 1, 3)
    )
    assert one == again != other
    assert not any(speechd.pipe(saved(short), "raw", "--loss", 100))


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


def test_the_built_in_weights_load_as_a_folder(speechd, short):
    assert WEIGHTS.stat().st_size <= 16e6
    assert speechd.pipe(saved(short), "spch", "--model", WEIGHTS.parent) == speechd.pipe(
        saved(short), "spch"
    )


@pytest.mark.parametrize("hertz", [50, 220, 1000, 3000, 7000, (770, 1336), (262, 330, 392)])
def test_tones_come_out_bounded_and_steady(fast, hertz):
    tone = 0.5 * np.sin(np.outer(hertz, np.arange(48000)) * 2 * np.pi / 16000).mean(0)
    heard = fast.audio(saved(tone))[0]
    assert heard.std() < 2 * tone.std() and np.abs(heard).max() < 1
    levels = 10 * np.log10(np.square(heard[FRAME * 6 : FRAME * 36]).reshape(-1, FRAME).mean(1))
    assert levels.std() < 3
