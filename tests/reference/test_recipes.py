"""Each recipe, for a few seconds on a synthetic voice, so only the plumbing is judged."""

import subprocess
import sys

import numpy as np
import pytest
import soundfile

from ..support import ROOT, SPEECH, WEIGHTS, likeness, saved


@pytest.fixture
def train(fast):
    """Trains the model `mine` from the built-in one, and returns what the recipe printed."""
    (fast.folder / "audio").mkdir()
    time = np.arange(48000 * 15) / 48000
    buzz = (140 * time + 3 * np.sin(5 * time)) % 1 - 0.5
    soundfile.write(fast.folder / "audio/buzz.wav", 0.2 * buzz * np.sin(3 * time) ** 2, 48000)

    def run(*options, phases):
        folders = fast.folder / "mine", fast.folder / "audio", "--from", WEIGHTS.parent
        command = sys.executable, "-m", "train", *folders, *options, "--minutes", *["0.02"] * phases
        printed = subprocess.check_output(command, cwd=ROOT, text=True)
        assert "nan" not in printed.split()
        return printed

    return run


def test_a_whole_model_runs_and_its_recipe_resumes(fast, train, speech):
    assert "heads:" in train("--name", "mine", phases=4)
    assert "heads:" not in train("--name", "mine", phases=4)
    stream = fast.pipe(SPEECH.read_bytes(), "spch", "--model", "mine")
    assert fast.facts(stream)["model"] == "mine"
    fast.refuses(stream, "another model, mine")
    heard = fast.audio(stream, "--model", "mine")[0]
    assert len(heard) == len(speech) and likeness(speech, heard) > 0.7


def test_a_natural_decoder_plays_the_same_codes(fast, train, speech):
    assert "treble:" in train("--natural", phases=2)
    stream = fast.pipe(saved(speech), "spch")
    assert stream == fast.pipe(saved(speech), "spch", "--model", "mine")
    assert likeness(speech, fast.audio(stream, "--model", "mine", "--sound", "natural")[0]) > 0.85


def test_a_denoising_encoder_makes_a_stream_for_the_same_decoder(fast, train, speech):
    assert "denoiser:" in train("--denoiser", "--noise", fast.folder / "audio", phases=2)
    stream = fast.pipe(saved(speech), "spch", "--model", "mine", "--denoise")
    assert stream != fast.pipe(saved(speech), "spch")
    assert likeness(speech, fast.audio(stream)[0]) > 0.5
