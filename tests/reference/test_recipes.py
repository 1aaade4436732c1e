"""The codec's recipe, for a few seconds on a synthetic voice, so only the plumbing is judged."""

import subprocess
import sys

import numpy as np
import soundfile

from ..support import ROOT, SPEECH, WEIGHTS, likeness


def train(folder, *options):
    (folder / "audio").mkdir(exist_ok=True)
    time = np.arange(48000 * 15) / 48000
    buzz = (140 * time + 3 * np.sin(5 * time)) % 1 - 0.5
    soundfile.write(folder / "audio/buzz.wav", 0.2 * buzz * np.sin(3 * time) ** 2, 48000)
    command = sys.executable, "-m", "train", folder / "mine", folder / "audio", *options
    return subprocess.run(
        [*command, "--minutes", *["0.02"] * 5], cwd=ROOT, text=True, capture_output=True
    )


def test_a_trained_model_runs_and_its_recipe_resumes(fast, speech):
    options = "--name", "mine", "--noise", fast.folder / "audio"
    first, again = train(fast.folder, *options), train(fast.folder, *options)
    assert first.returncode == again.returncode == 0, first.stderr + again.stderr
    assert "nan" not in first.stdout.split()
    for phase in "codec", "detector", "treble", "guide", "denoiser":
        assert f"{phase}:" in first.stdout and f"{phase}:" not in again.stdout
    for denoise, least in ((), 0.7), (("--denoise",), 0.5):
        stream = fast.pipe(SPEECH.read_bytes(), "spch", "--model", "mine", *denoise)
        assert fast.facts(stream)["model"] == "mine"
        fast.refuses(stream, "another model, mine")
        heard = fast.audio(stream, "--model", "mine")[0]
        assert len(heard) == len(speech) and likeness(speech, heard) > least


def test_it_refuses_to_carry_on_from_the_older_family(tmp_path):
    done = train(tmp_path, "--from", WEIGHTS.parent)
    assert done.returncode == 1 and "not of builtin-2's family" in done.stderr
