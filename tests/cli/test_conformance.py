"""Streams of format version 1, which every later version must decode alike."""

import hashlib
import io

import numpy as np
import pytest
import soundfile

from ..reference_reader import Weights, read_codes
from ..support import ROOT, WEIGHTS, decibels

FOLDER = ROOT / "tests/conformance"
NAMES = ["full", "four", "packed", "gap", "empty"]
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
    heard = fast.pipe(stream, "wav", "--sample-format", "s24", *options.split())
    audio, rate = soundfile.read(io.BytesIO(heard))
    if name == "empty":
        assert len(audio) == 0
        return
    expected, expected_rate = soundfile.read(FOLDER / f"{name}.flac")
    assert rate == expected_rate and decibels(expected, audio) > 50


@pytest.mark.parametrize("name", NAMES)
def test_the_documents_suffice_to_read_the_codes(name):
    stream, codes = stored(name)
    assert np.array_equal(read_codes(Weights(WEIGHTS), stream), codes)
