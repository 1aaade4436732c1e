"""The built-in voice's agreement with PyTorch, its clarity, and the recipe that made it."""

import io
import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from train.codec import Codec
from train.export import restore
from train.pitch import dequantize, quantize
from train.voice import letters, lexicon, phonemes, speaking
from train.voice.network import Voice, frame_levels
from train.voice.planes import audible, decode_planes, distance
from train.voice.storing import restore_voice

from ..harness.transcripts import word_errors, words
from ..support import ROOT, VOICE, installed, serving

SENTENCES = (ROOT / "bench/sentences.txt").read_text().splitlines()


@pytest.fixture(scope="module")
def dictionary():
    return lexicon.read_lexicon() if lexicon.FESTIVAL.exists() else pytest.skip("no festlex-cmu")


@pytest.fixture(scope="module")
def networks():
    codec, voice, speller = Codec(), Voice(), letters.new_letters()
    restore(codec, VOICE.parent)
    restore_voice(voice, speller, VOICE.parent)
    return [network.eval().requires_grad_(False) for network in (codec, voice, speller)]


def tokens_of(text, dictionary, speller):
    tokens = [phonemes.START]
    for phrase in map(str.split, text.split(",")):
        for place, word in enumerate(phrase, 1):
            sounds, *_ = lexicon.look_up(dictionary, word) or letters.sound_out(speller, [word])
            tokens += phonemes.word_tokens(sounds, place == len(phrase))
        tokens.append(phonemes.PAUSE)
    return [*tokens[:-1], phonemes.END]


@pytest.mark.parametrize("rate", [100, 170])
def test_the_voice_matches_pytorch(fast, dictionary, networks, rate):
    """A value that rounds the other way changes those after it, so spectra are compared."""
    codec, voice, speller = networks
    text = "the judge's zebra didn't glorpify the aardvark, and zwicky'll record nothing"
    said = fast.run("--say", text, "--format", "npy", "--rate", rate, "--precision", "f32")
    ours = codec.meaning(
        torch.from_numpy(np.load(io.BytesIO(said))).long()[None], torch.tensor([16])
    )
    hops, pitch, level = speaking.perform(voice, tokens_of(text, dictionary, speller), rate / 100)
    assert torch.equal(ours.level, frame_levels(level))
    track, tables = pitch.view_as(ours.pitch[0]), (codec.contours, codec.corrections)
    coded = dequantize(quantize(track, torch.ones_like(track), *tables), *tables)
    assert (ours.pitch[0] - coded).abs().mean() < 0.002
    theirs = voice.code(hops, ours.pitch.flatten(1), ours.level, None)
    assert (ours.values == theirs.values).float().mean() > 0.95
    planes = (audible(decode_planes(codec.decoder, frames)) for frames in (ours, theirs))
    assert distance(*planes).mean() < 0.02


def test_unknown_words_are_sounded_out_well(dictionary, networks):
    sample = dict(list(dictionary.items())[::5])
    assert letters.held_out_errors(networks[2], sample) < 0.12


def test_whisper_understands_it(fast):
    text = " ".join(SENTENCES[:6])
    heard = fast.pipe(fast.run("--say", text), "txt", "--model", installed("whisper-base"))
    assert word_errors(words(text), words(heard.decode())) <= 0.1 * len(words(text))


def test_clients_list_and_choose_it():
    def speak(voice):
        request = {"input": "Hello.", "voice": voice, "response_format": "pcm"}
        return server.request("/v1/audio/speech", json.dumps(request).encode())

    with serving(build="strict") as server:
        assert json.loads(server.request("/v1/audio/voices")[1])["voices"] == [
            "default",
            "kathleen",
        ]
        assert b'"kathleen"' in server.describe()
        assert speak("kathleen") == speak("default") and speak("kathleen")[0] == 200
        assert speak("kathy")[0] == 400


@pytest.mark.usefixtures("dictionary")
def test_the_recipe_makes_a_voice_that_speaks(fast):
    """A few seconds of training on our own speech, so only the plumbing is judged."""
    (clips := fast.folder / "clips").mkdir()
    for index, sentence in enumerate(SENTENCES[:12]):
        fast.run("--say", sentence, clips / f"{index}.wav", "--rate", 80)
        (clips / f"{index}.txt").write_text(sentence if index else "It has 12 digits.")
    command = [sys.executable, "-m", "train", "--voice", fast.folder / "mine", clips]
    command += ["--name", "mine", "--minutes", "0.05", "--speechd", fast.build / "speechd"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "using 11 of 12" in done.stderr and "0.wav" in done.stderr
    assert "nan" not in done.stdout.split()
    ours = fast.run("--say", "Hello there.", "--model", "mine", "--voice", "mine")
    assert ours != fast.run("--say", "Hello there.") and len(ours) > 50000
