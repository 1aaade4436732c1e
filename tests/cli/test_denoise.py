"""The denoising encoder, as a user meets it."""

import itertools

import numpy as np
import pytest
from scipy import signal

from ..support import FRAME, WEIGHTS, likeness, saved

PAUSE = 25 * FRAME


def in_noise(clip):
    """Steady noise 5 dB below the speech, from two seconds before it."""
    noise = signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=PAUSE + len(clip)))
    return np.pad(clip, (PAUSE, 0)) + noise * clip.std() / noise.std() * 10 ** (-5 / 20)


@pytest.mark.parametrize("sound", ["natural", "reference"])
def test_noise_is_left_out_and_words_are_clearer(fast, speech, sound):
    noisy = saved(in_noise(speech))
    plain, denoised = (fast.audio(noisy, "--sound", sound, *o)[0] for o in ([], ["--denoise"]))
    assert denoised[PAUSE // 2 : PAUSE].std() < plain[PAUSE // 2 : PAUSE].std() / 5
    assert likeness(speech, denoised[PAUSE:]) > likeness(speech, plain[PAUSE:]) + 0.04


def test_clean_speech_loses_little(fast, speech):
    plain, denoised = (fast.audio(saved(speech), *o)[0] for o in ([], ["--denoise"]))
    assert likeness(speech, denoised) > likeness(speech, plain) - 0.02


def sung(hertz, formants, vibrato):
    time = np.arange(3 * 16000) / 16000
    phase = 2 * np.pi * hertz * (time + vibrato / 35 * np.sin(35 * time))
    voice = sum(np.sin(k * phase) / k for k in range(1, 7500 // hertz))
    for formant in formants:
        pole = np.exp((-300 + 2j * np.pi * formant) / 16000)
        voice = signal.lfilter([1], np.poly([pole, pole.conjugate()]).real, voice)
    return np.pad(voice * 0.05 / voice.std() * signal.windows.tukey(len(voice), 0.05), 4000)


@pytest.mark.parametrize("model", ["builtin-1", "builtin-2"])
def test_high_and_sung_voices_keep_their_level(fast, speech, model):
    voices = {
        f"{up} times as high": signal.resample_poly(speech, 10, int(10 * up)) for up in (2, 3, 4)
    }
    for name, formants in {"ah": (800, 1150, 2900), "ee": (330, 2300, 3000)}.items():
        for hertz, vibrato in itertools.product((150, 260, 440, 590), (0, 0.02)):
            voices[f"{name} at {hertz} Hz, {vibrato}"] = sung(hertz, formants, vibrato)
    options = "--model", model, "--no-keep-music"
    lost = {}
    for name, voice in voices.items():
        plain, denoised = (fast.audio(saved(voice), *options, *o)[0] for o in ([], ["--denoise"]))
        lost[name] = round(20 * np.log10(plain.std() / denoised.std()), 1)
    assert max(lost.values()) < 3, lost


def test_it_looks_no_further_ahead_than_the_plain_encoder(speechd, short):
    whole = speechd.codes(saved(short), "--denoise")
    cut = speechd.codes(saved(short[: 8 * FRAME + 272]), "--denoise")
    assert np.array_equal(cut[:8], whole[:8])


def test_silence_stays_silent(speechd):
    assert not any(speechd.pipe(saved(np.zeros(8000)), "raw", "--denoise"))


def test_the_setting_the_flags_and_a_tree_agree(speechd, short):
    wav = saved(short)
    plain, denoised = speechd.pipe(wav, "spch"), speechd.pipe(wav, "spch", "--denoise")
    (speechd.folder / "on.conf").write_text("codec = { denoise = true; };")
    assert denoised == speechd.pipe(wav, "spch", "-c", "on.conf") != plain
    assert plain == speechd.pipe(wav, "spch", "-c", "on.conf", "--no-denoise")
    assert plain == speechd.pipe(wav, "spch", "-c", "on.conf", "--set", "codec.denoise=auto")
    (speechd.folder / "in").mkdir()
    (speechd.folder / "in/a.wav").write_bytes(wav)
    speechd.run("--file", "in", "out", "--format", "spch", "--denoise")
    assert (speechd.folder / "out/a.spch").read_bytes() == denoised


def test_it_says_when_it_cannot_act(speechd, short):
    stream = speechd.pipe(saved(short), "spch")
    assert speechd.pipe(stream, "raw") == speechd.pipe(stream, "raw", "--denoise")
    assert "already coded" in speechd.said
    speechd.run("--file", "--format", "activity", "--denoise", given=saved(short), status=2)
    assert "without coding" in speechd.said
    (speechd.folder / WEIGHTS.name).symlink_to(WEIGHTS)
    speechd.refuses(saved(short), "has no denoising encoder", "--model", ".", "--denoise")
