"""The natural decoder and the full band. Nothing here depends on how well they were trained."""

import struct
import subprocess

import numpy as np
import pytest
from scipy import signal

from ..support import (
    BUILTIN_2,
    FIRST,
    FRAME,
    NATURAL,
    ROOT,
    SECOND,
    WEIGHTS,
    as_version_1,
    at_48_khz,
    band_level,
    decibels,
    model_with_natural,
    npy,
    saved,
)

NATURALLY, AS_BEFORE = ("--sound", "natural"), ("--sound", "reference")


@pytest.fixture(scope="module")
def wide(short):
    return saved(at_48_khz(short), 48000)


def steady_model(folder, treble):
    """White noise at a log gain of -3, and the treble's log gains as given."""

    def change(tensors, _):
        controls = [-9] * 64 + [0] * 64
        for name, bias in ("decoder.stages.3", controls), ("treble", (np.array(treble) + 3) / 2):
            tensors[f"{name}.output.weight"] = 0 * tensors[f"{name}.output.weight"]
            tensors[f"{name}.output.bias"] = np.array(bias, np.float16)

    return model_with_natural(folder / "steady", change)


def hiss(rate):
    return saved(np.random.default_rng(0).normal(0, 0.05, 10 * rate), rate)


def test_auto_is_natural_for_streams_of_either_version(speechd, short):
    wav = saved(short)
    natural, reference = (
        speechd.pipe(wav, "raw", *FIRST, *sound) for sound in (NATURALLY, AS_BEFORE)
    )
    new = speechd.pipe(wav, "spch", *FIRST)
    old = as_version_1(new)
    assert natural == speechd.pipe(wav, "raw", *FIRST) != reference
    assert reference == speechd.pipe(wav, "raw", *FIRST, "--set", "codec.sound=reference")
    assert speechd.pipe(old + new + old, "raw") == 3 * natural
    assert speechd.pipe(new + old, "raw", *AS_BEFORE) == 2 * reference


def test_the_cutting_of_the_input_changes_nothing(fast, wide):
    with (
        (fast.folder / "out").open("wb") as out,
        subprocess.Popen(
            fast.command("--file", "--format", "raw"), stdin=subprocess.PIPE, stdout=out, bufsize=0
        ) as process,
    ):
        for start in range(0, len(wide), 37):
            process.stdin.write(wide[start : start + 37])
    assert (fast.folder / "out").read_bytes() == fast.pipe(wide, "raw")


@pytest.mark.parametrize("rate", [16000, 44100, 48000])
def test_silence_stays_silent(speechd, short, rate):
    assert not speechd.audio(saved(np.zeros(rate), rate))[0].any()
    source = signal.resample_poly(at_48_khz(short), rate, 48000)
    heard = speechd.audio(saved(np.pad(source, (rate, 3 * rate)), rate))[0]
    assert heard.any() and not heard[: rate // 2].any() and not heard[-rate // 2 :].any()


@pytest.mark.parametrize("rate", [22050, 44100, 48000, 96000])
def test_the_full_band_lines_up_with_the_lower_one(fast, short, rate):
    source = saved(signal.resample_poly(at_48_khz(short), rate, 48000), rate)
    lower, heard = fast.audio(npy(fast.codes(source, *SECOND)), *SECOND)[0], fast.audio(source)[0]
    assert len(heard) == -(-len(short) * rate // 16000)
    taps = signal.firwin(255, 6000, fs=16000)
    pair = lower, signal.resample_poly(heard, 16000, rate, window=("kaiser", 10))
    assert decibels(*(np.convolve(x[: len(short)], taps, "valid") for x in pair)) > 35


@pytest.mark.parametrize("bandwidth", [3500, 8000, 11000, 16000, 20000])
def test_the_treble_ends_where_the_source_did(speechd, short, bandwidth):
    source = saved(at_48_khz(np.tile(short, 2), bandwidth), 48000)
    stream = speechd.pipe(source, "spch")
    measured = int(speechd.facts(stream)["bandwidth"].split()[0])
    assert bandwidth - 1000 <= measured <= bandwidth + 500
    heard = speechd.audio(stream)[0]
    speech = band_level(heard, 48000, 100, 3000)
    assert band_level(heard, 48000, max(measured, 8000) + 1000, 24000) < speech - 75
    if bandwidth > 8000:
        assert band_level(heard, 48000, 8500, 10000) > speech - 55


def test_one_click_does_not_make_a_call_wide(fast, speech):
    call = at_48_khz(speech, 3500)
    clicked = call + 0.3 * (np.arange(len(call)) == 100000)
    plain, after = (fast.facts(fast.pipe(saved(x, 48000), "spch")) for x in (call, clicked))
    assert after["bandwidth"] == plain["bandwidth"] == "4000 Hz"


def test_a_joined_narrow_source_gets_no_treble(fast, short, wide):
    narrow = as_version_1(fast.pipe(saved(short), "spch"))
    heard = fast.audio(fast.pipe(wide, "spch") + narrow, *NATURALLY)[0][3 * len(short) :]
    assert band_level(heard, 48000, 9000, 24000) < band_level(heard, 48000, 100, 3000) - 75


def test_equal_gains_give_a_flat_spectrum_across_the_seam(fast):
    heard = fast.audio(hiss(48000), "--model", steady_model(fast.folder, [-3] * 9))[0]
    levels = [band_level(heard, 48000, low, low + 200) for low in range(1000, 16000, 200)]
    assert np.abs(levels - np.mean(levels)).max() < 0.7
    assert band_level(heard, 48000, 17900, 18100) == pytest.approx(levels[0] - 6, abs=1)
    assert band_level(heard, 48000, 20200, 24000) < levels[0] - 60


def test_the_treble_follows_its_gains(fast):
    gains = [-3, -4, -4, -2, -3, -5, -5, -4, -3]
    heard = fast.audio(hiss(48000), "--model", steady_model(fast.folder, gains))[0]
    middles = np.arange(8500, 16000, 1000)
    levels = np.array([band_level(heard, 48000, hertz - 100, hertz + 101) for hertz in middles])
    expected = 20 / np.log(10) * (np.interp(middles, np.arange(8000, 16001, 1000), gains) + 3)
    assert np.abs(levels - band_level(heard, 48000, 1000, 6000) - expected).max() < 0.8


def test_the_picture_shows_the_whole_band(speechd, wide):
    pictures = (speechd.pipe(data, "png") for data in (wide, speechd.pipe(wide, "spch")))
    assert [struct.unpack(">I", png[20:24])[0] for png in pictures] == [1104, 566]


def test_a_folder_plays_its_natural_decoder_or_else_the_reference(speechd, wide):
    folder = model_with_natural(speechd.folder / "mine")
    assert speechd.pipe(wide, "raw", "--model", folder) == speechd.pipe(wide, "raw", *FIRST)
    (folder / NATURAL.name).unlink()
    assert speechd.pipe(wide, "raw", "--model", folder) == speechd.pipe(
        wide, "raw", *FIRST, *AS_BEFORE
    )
    speechd.refuses(wide, "no natural decoder; use --sound auto", "--model", folder, *NATURALLY)
    speechd.run("--check-config", "--model", folder, *NATURALLY, status=1)
    assert "no natural decoder" in speechd.said
    assert speechd.pipe(wide, "spch", "--model", folder, *NATURALLY)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _, metadata: metadata.update(model="0" * 64), "trained for another model"),
        (lambda _, metadata: metadata.pop("model"), "model is missing"),
        (lambda _, metadata: metadata.update(family="speechd-natural-9"), "family"),
        (lambda tensors, _: tensors.pop("treble.input.bias"), "treble.input.bias is missing"),
    ],
)
def test_a_wrong_natural_decoder_is_refused_only_if_it_would_play(speechd, change, cause):
    folder, source = model_with_natural(speechd.folder / "mine", change), saved(np.zeros(FRAME))
    speechd.refuses(source, cause, "--model", folder)
    assert NATURAL.name in speechd.said
    assert speechd.pipe(source, "raw", "--model", folder, *AS_BEFORE)
    old = (ROOT / "tests/conformance/four.spch").read_bytes()
    assert speechd.pipe(old, "npy", "--model", folder)


def test_the_built_in_weights_stay_small():
    """The critics are only for training, and are not built in."""
    files = [*WEIGHTS.parent.glob("*.safetensors"), *BUILTIN_2.glob("*.safetensors")]
    assert sum(path.stat().st_size for path in files if path.stem != "critics") < 26e6
