"""moss-nano and moss-tts against the publisher's code, and with trained weights if installed."""

import json
import random

import numpy as np
import pytest
import sentencepiece
import soundfile

from ..harness import synthetic
from ..support import ROOT, SPEECH, VARIED_TEXTS, decibels, installed, likeness, npy, saved, shared

NEAR_TIE = 0.0005
FRAME = 3840


def vector(name):
    return np.load(ROOT / f"tests/vectors/{name}.npy")


def noise():
    return 2 * synthetic.uniform("codec.input", 140 * FRAME, 2) - 1


@pytest.fixture(scope="module")
def nano(tmp_path_factory):
    return synthetic.write_codec(tmp_path_factory.mktemp("full") / "nano")


def test_the_generator_gives_the_stated_values():
    assert (65536 * synthetic.uniform("codec.input", 3)).tolist() == [46265, 9951, 64479]


def test_the_encoder_gives_the_latents(fast, nano):
    ours = np.array(fast.probe("encoder", nano, samples=noise().ravel().tolist())["latents"])
    for frame, expected in zip(
        [0, 1, 2, 3, 60, 85, 110, 135], vector("codec-latents"), strict=True
    ):
        assert decibels(expected, ours[frame]) > 75


def test_the_default_precision_gives_the_codes(fast, nano):
    ours = fast.codes(saved(noise(), 48000, "FLOAT"), "--model", nano)
    wrong = ours != vector("codec-codes")
    # A near-tie that goes the other way changes the rest of its frame.
    firsts = wrong & (wrong.cumsum(1) == 1)
    assert (vector("codec-margins")[firsts] < NEAR_TIE).all() and firsts.sum() <= 2


@pytest.mark.parametrize(
    ("codebooks", "options", "least"),
    [(16, "--precision f32 --threads 1", 75), (4, "--precision f32", 75), (16, "", 25)],
)
def test_the_decoder_gives_the_audio(fast, nano, codebooks, options, least):
    options = [
        "--model",
        nano,
        "--codebooks",
        codebooks,
        "--sample-format",
        "f32",
        *options.split(),
    ]
    ours = np.frombuffer(fast.pipe(npy(vector("codec-codes")), "raw", *options), np.float32)
    frames = ours.reshape(140, FRAME, 2)[[0, 1, 60, 85, 110, 135]]
    for expected, frame in zip(vector(f"codec-audio-nq{codebooks}"), frames, strict=True):
        assert decibels(expected, frame) > least


def test_speech_matches_in_every_mode(fast, tmp_path):
    text, transcript = [7026, 10364, 1177, 10380], [5299, 3057, 10380]
    clip = (1024 * synthetic.uniform("tts.reference", 160)).astype(int).tolist()
    continued = {"text": transcript + text, "reference": clip, "continued": True}
    cases = {
        "clone": {"text": text, "reference": clip, "stream": "tts.clone.124"},
        "plain": {"text": text, "stream": "tts.plain.3844"},
        "continue": continued | {"stream": "tts.continue.123"},
        "greedy": continued | {"stream": "unused", "greedy": True},
    }
    for case in cases.values():
        case["draws"] = synthetic.uniform(case["stream"], 24 * 17).tolist()
    for name, ours in fast.probe(
        "speech", synthetic.write_voice(tmp_path / "tts"), **cases
    ).items():
        assert ours["codes"] == vector(f"tts-{name}-codes").tolist()
        if name != "greedy":
            assert ours["rows"] == vector(f"tts-{name}-rows").tolist()
            assert decibels(vector(f"tts-{name}-hidden"), ours["hidden"][0]) > 80
            assert np.abs(vector(f"tts-{name}-stop") - ours["stop"]).max() < 0.001
            assert min(map(decibels, vector(f"tts-{name}-logits"), ours["logits"])) > 80


def test_the_published_tokenizer_gives_the_ids(speechd):
    lines = (ROOT / "tests/vectors/sentencepiece.tsv").read_text().splitlines()
    texts, ids = zip(*(line.split("\t") for line in lines), strict=True)
    ours = speechd.probe(
        "sentencepiece", shared("data/moss-tts"), texts=list(map(json.loads, texts))
    )
    assert ours["with_controls"] == [list(map(int, line.split())) for line in ids]
    assert min(id for line in ours["ids"] for id in line) >= 15


def test_a_tokenizer_agrees_with_sentencepiece(speechd, tiny_voice):
    rng = random.Random(1)
    texts = VARIED_TEXTS + ["".join(rng.choices("".join(VARIED_TEXTS), k=30)) for _ in range(300)]
    peer = sentencepiece.SentencePieceProcessor(str(tiny_voice / "tokenizer.model"))
    ours = speechd.probe("sentencepiece", tiny_voice, texts=texts)
    assert ours["with_controls"] == peer.encode(texts)
    assert not {4, 5} & {id for line in ours["ids"] for id in line}


@pytest.mark.parametrize("precision", ["f32", "auto", "int8"])
def test_the_trained_codec_keeps_speech(fast, speech, precision):
    options = ["--model", installed("moss-nano"), "--precision", precision]
    assert likeness(speech, fast.audio(saved(speech), *options)[0]) > 0.9


def test_the_trained_voice_speaks_at_a_human_pace(fast):
    models = ["--model", installed("moss-tts"), "--model", installed("moss-nano")]
    text = "The quick brown fox jumps over the lazy dog, and then runs home."
    fast.run("--say", text, "said.wav", "--voice", SPEECH, *models)
    assert fast.said == "" and 2 < soundfile.info(fast.folder / "said.wav").duration < 8
    lines = fast.run("--file", "said.wav", "--format", "activity").decode().splitlines()
    assert np.mean(np.loadtxt(lines)[:, 1] > 0.5) > 0.6
