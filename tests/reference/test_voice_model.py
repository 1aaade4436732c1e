"""The built-in voice's agreement with PyTorch, its clarity, and the recipe that made it."""

import io
import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from train.export import restore
from train.framing import PITCH_CENTRE
from train.networks import prosody
from train.pulse1 import Codec
from train.voice import letters, lexicon, phonemes, speaking
from train.voice.network import Voice
from train.voice.storing import restore_voice

from .. import reference_reader as reader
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


class Follower:
    """Stands in for a range decoder: gives known fields, and keeps the heads' logits for them."""

    def __init__(self, codes):
        self.fields = [codes[0], codes[1] % 16, codes[1] // 16]
        self.fields += [code // 4**place % 4 for code in codes[2:] for place in range(5)]
        self.logits = []

    def symbol(self, logits):
        self.logits.append(torch.from_numpy(np.log(reader.frequencies_of(logits))))
        return self.fields[len(self.logits) - 1]


def follow(codes):
    """Each field's logits, [frames, choices], and what was chosen, [frames, fields]."""
    weights, followers = reader.Weights(VOICE.with_name("model.safetensors")), []
    for index, frame in enumerate(codes):
        if index % 64 == 0:
            stage, token = reader.Stage(weights, "heads.frames"), np.zeros(95, int)
        followers.append(Follower(frame))
        list(reader.read_frame(weights, followers[-1], stage.step(token), 16))
        token = reader.describe(weights, frame)
    logits = zip(*(follower.logits for follower in followers), strict=True)
    return [*map(torch.stack, logits)], torch.tensor([f.fields for f in followers])


def prosody_errors(codec, pitch, level, chosen):
    """Squared distances from the aim in standard deviations, for contour, level and correction."""
    left = pitch.view(-1, 8) - PITCH_CENTRE
    yield torch.cdist(left.double(), codec.contours.double()).square() / 0.02**2
    aim = torch.exp2(2 * level.clamp(0, 16)).view(-1, 8).mean(-1, keepdim=True).log2() / 2
    yield (torch.arange(16.0).index_fill(0, torch.tensor(0), torch.inf) - aim).square() / 0.15**2
    left = left - codec.contours[chosen[:, 0]]
    yield torch.cdist(left.double(), codec.corrections.double()).square() / 0.02**2


def value_errors(voice, hops, frames):
    context = prosody(frames.pitch, frames.level)
    outputs = voice.frames(torch.cat([hops.reshape(*frames.level.shape, -1), context], -1))[0]
    target, taken, passed = outputs.split(70, -1)
    owed, pause = torch.zeros_like(target), context[0, :, 9] >= 2
    for i, digit in enumerate(frames.values[0].T):
        value = 1.99 * torch.tanh(0.7 * (target[:, i] + (1 + 0.3 * taken[:, i]) * owed[:, i]))
        errors = (torch.arange(4) - 1.5 - value[:, None]).square() / 0.15**2
        yield torch.where(pause[:, None] & (i >= 20), 1e3 * (torch.arange(4) != 1), errors)
        error = (digit - value) * (1 + 0.3 * passed[:, i])
        owed += 6 * error[:, None] * voice.rounder.feedback.triu(1)[i]


@pytest.mark.parametrize("rate", [100, 170])
def test_each_code_is_the_likeliest_by_pytorch_and_the_heads(fast, dictionary, networks, rate):
    """Each choice is checked given those before it, since one near tie changes all that follow."""
    codec, voice, speller = networks
    text = "the judge's zebra didn't glorpify the aardvark, and zwicky'll record nothing at all"
    said = fast.run("--say", text, "--format", "npy", "--rate", rate, "--precision", "f32")
    codes = np.load(io.BytesIO(said)).astype(int)
    frames = codec.meaning(torch.from_numpy(codes)[None], torch.tensor([16]))
    hops, pitch, level = speaking.perform(voice, tokens_of(text, dictionary, speller), rate / 100)
    logits, chosen = follow(codes)
    errors = [*prosody_errors(codec, pitch, level, chosen), *value_errors(voice, hops, frames)]
    likeliest = [(own - error / 2).argmax(-1) for own, error in zip(logits, errors, strict=True)]
    agreed = torch.stack(likeliest, -1) == chosen
    assert agreed[:, :3].all() and agreed.float().mean() > 0.998
    assert (torch.stack([error.argmin(-1) for error in errors], -1) != chosen).sum() > len(
        codes
    ) / 2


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
