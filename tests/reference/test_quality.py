"""How well both built-in codecs keep speech, and find it."""

import numpy as np
import pytest
from scipy import signal

from ..harness.audio import intelligibility, perceptual_quality, read_audio
from ..support import FIRST, FRAME, check, decibels, likeness, saved
from .vocoder import activity


@pytest.fixture(params=["builtin-1", "builtin-2"])
def model(request):
    return "--model", request.param


def spectra(audio):
    return np.abs(signal.stft(audio, nperseg=512)[2])


@pytest.mark.parametrize("options", ["--cpu c", "--cpu c --precision f32", "--precision f32"])
def test_kernels_and_precisions_agree(fast, speech, model, options):
    stream = fast.pipe(saved(speech), "spch", *model)
    assert np.array_equal(fast.codes(stream, *model, *options.split()), fast.codes(stream, *model))
    pair = fast.audio(stream)[0], fast.audio(stream, *options.split())[0]
    # builtin-2's pitch comes from floats, so the pulses' phase drifts apart.
    assert decibels(*(pair if model == FIRST else map(spectra, pair))) > 60


def scores(original, heard):
    return perceptual_quality(original, heard), intelligibility(original, heard)


def test_quality_rises_with_the_codebooks_and_passes_opus_in_stoi(fast, speech, model):
    marks = np.array(
        [scores(speech, fast.audio(saved(speech), *model, "--codebooks", n)[0]) for n in (4, 8, 16)]
    )
    assert (np.diff(marks, axis=0) > 0).all()
    coded, decoded = fast.folder / "peer.opus", fast.folder / "peer.wav"
    check("opusenc", "--quiet", "--speech", "--bitrate", 6, "-", coded, input=saved(speech))
    check("opusdec", "--quiet", coded, decoded)
    assert marks[-1, 1] > likeness(speech, read_audio(decoded))
    assert (marks[-1] > [2.25, 0.93]).all()


def test_concealment_is_better_than_repeating(fast, speech, model):
    stream = fast.pipe(saved(speech), "spch", *model)

    def mean_scores(method):
        options = ["--loss", 10, "--conceal", method, "--seed"]
        return np.mean(
            [scores(speech, fast.audio(stream, *options, seed)[0]) for seed in range(6)], 0
        )

    assert (mean_scores("heads") > mean_scores("repeat")).all()


@pytest.mark.parametrize("stored", ["wav", "spch"])
def test_activity_finds_speech_between_noise(speechd, short, model, stored):
    noise = np.random.default_rng(0).normal(0, 0.003, len(short) + 50 * FRAME)
    data = saved(np.pad(short, 25 * FRAME) + noise)
    if stored == "spch":
        data = speechd.pipe(data, "spch", *model)
    times, chances = activity(speechd, data, *model).T
    assert np.allclose(times, 0.08 * np.arange(66))
    assert chances[5:24].max() < 0.2 and chances[26:39].min() > 0.5 and chances[48:].max() < 0.2
    assert not activity(speechd, saved(np.zeros(4000)), *model)[:, 1].any()


def test_loss_is_seeded(speechd, short, model):
    one, again, other = (
        speechd.pipe(saved(short), "raw", *model, "--loss", "30%", "--seed", seed)
        for seed in (1, 1, 3)
    )
    assert one == again != other
    assert not any(speechd.pipe(saved(short), "raw", *model, "--loss", 100))


@pytest.mark.parametrize("hertz", [50, 220, 1000, 3000, 7000, (770, 1336), (262, 330, 392)])
def test_tones_come_out_bounded_and_steady(fast, model, hertz):
    tone = 0.5 * np.sin(np.outer(hertz, np.arange(48000)) * 2 * np.pi / 16000).mean(0)
    heard = fast.audio(saved(tone), *model, "--no-keep-music")[0]
    assert heard.std() < 2 * tone.std() and np.abs(heard).max() < 1
    levels = 10 * np.log10(np.square(heard[FRAME * 6 : FRAME * 36]).reshape(-1, FRAME).mean(1))
    assert levels.std() < 3
