"""Stored streams, which every later version must decode alike, and the encoder's codes."""

import hashlib
import io

import numpy as np
import pytest
import soundfile

from ..harness.radio import framed, unframed
from ..reference_reader import Weights, read_codes, read_stream
from ..support import BUILTIN_2, ROOT, SECOND, SPEECH, WEIGHTS, decibels

FOLDER = ROOT / "tests/conformance"
NAMES = ["full", "four", "packed", "gap", "empty"]
# Format 2 pins no audio, since the natural decoder may be replaced.
VERSION_2 = ["wide", "later"]
BUILTIN_1 = "1f9aec1f634aa7a59004ef8f1aa9a71c9d2403bc26491b7421dc71530335a5a1"


def stored(name):
    return (FOLDER / f"{name}.spch").read_bytes(), np.load(FOLDER / f"{name}.npy")


def test_the_released_weights_never_change():
    assert hashlib.sha256(WEIGHTS.read_bytes()).hexdigest() == BUILTIN_1


@pytest.mark.parametrize("options", ["", "--cpu c --precision f32"])
@pytest.mark.parametrize("name", NAMES)
def test_a_stored_stream_decodes_as_it_did(fast, name, options):
    stream, codes = stored(name)
    assert np.array_equal(fast.codes(stream, *options.split()), codes)
    heard = fast.pipe(
        stream, "wav", "--sample-format", "s24", "--sound", "reference", *options.split()
    )
    audio, rate = soundfile.read(io.BytesIO(heard))
    if name == "empty":
        assert len(audio) == 0
        return
    expected, expected_rate = soundfile.read(FOLDER / f"{name}.flac")
    assert rate == expected_rate and decibels(expected, audio) > 50


@pytest.mark.parametrize("name", [*NAMES, *VERSION_2, "archive", "cover"])
def test_the_documents_suffice_to_read_the_codes(name):
    stream, codes = stored(name)
    assert np.array_equal(read_codes(Weights(WEIGHTS), stream), codes)


@pytest.mark.parametrize("name", ["second", "second-three", "balance", "stereo"])
def test_the_documents_suffice_for_builtin_2(fast, name):
    stream, codes = stored(name)
    left, _, right = read_stream(Weights(BUILTIN_2 / WEIGHTS.name), stream)
    assert np.array_equal(left, codes) and fast.pipe(stream, "spch") == stream
    assert np.array_equal(
        right, np.load(FOLDER / "stereo-right.npy") if name == "stereo" else 0 * left
    )


def test_stored_channels_come_out_on_their_sides(fast):
    levels = fast.audio(stored("balance")[0])[0].std(0)
    assert levels[0] / levels[1] == pytest.approx(0.4, abs=0.03)
    assert abs(np.corrcoef(fast.audio(stored("stereo")[0])[0].T)[0, 1]) < 0.1


@pytest.mark.parametrize("name, lost", [("radio-2", {0, 2}), ("radio-2-plain", set())])
def test_stored_radio_packets_give_their_codes(fast, name, lost):
    packets = unframed((FOLDER / f"{name}.kiss").read_bytes())
    stream = framed(*(packet for index, packet in enumerate(packets) if index not in lost))
    assert np.array_equal(fast.codes(stream, *SECOND), np.load(FOLDER / "radio-2.npy"))


@pytest.mark.parametrize("name", VERSION_2)
def test_a_stream_of_version_2_holds_its_codes_and_bandwidth(speechd, name):
    stream, codes = stored(name)
    assert np.array_equal(speechd.codes(stream), codes)
    facts = speechd.facts(stream)
    assert (facts["version"], facts["rate"], facts["bandwidth"]) == ("2", "48000 Hz", "12000 Hz")


def test_a_stored_archive_holds_its_tags_and_music(speechd):
    stream, codes = stored("archive")
    assert np.array_equal(speechd.codes(stream), codes)
    facts = speechd.facts(stream)
    assert (facts["tag TITLE"], facts["chapter 2"]) == ("Überall", "00:00:03.000 Chords")
    music = soundfile.read(FOLDER / "archive.flac")[0]
    assert decibels(music, speechd.audio(stream)[0][51200:67200]) > 30


@pytest.mark.parametrize("name", ["wide", "archive"])
def test_a_stream_is_written_as_it_was(fast, name):
    assert fast.pipe(stored(name)[0], "spch") == stored(name)[0]


@pytest.mark.parametrize("name", NAMES)
def test_a_stream_of_version_1_is_copied_whole_into_version_2(fast, name):
    stream, codes = stored(name)
    again = fast.pipe(stream, "spch")
    assert fast.facts(again)["version"] == "2" and np.array_equal(fast.codes(again), codes)
    assert fast.pipe(again, "raw") == fast.pipe(stream, "raw")


@pytest.mark.parametrize("options", ["", "--cpu c"])
def test_the_encoder_chooses_the_codes_that_it_did(fast, options):
    """Its floats may round another way on another processor."""
    expected = np.load(FOLDER / "encoded.npy")
    codes = fast.codes(SPEECH.read_bytes(), *options.split())
    assert codes.shape == expected.shape and np.mean(codes == expected) > 0.99
