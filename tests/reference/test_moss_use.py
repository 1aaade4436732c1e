"""moss-nano and moss-tts as people use them, with tiny synthetic weights."""

import io
import os
import re
import select
import shutil
import subprocess

import numpy as np
import pytest
import soundfile
import torch
from safetensors.torch import load_file, save_file

from ..support import SPEECH, decibels, npy, ogg_pages, saved

FRAME = 3840
WEIGHTS = "model-00001-of-00001.safetensors"

DEBUG = "--set", "log.level=debug"


@pytest.fixture
def models(store, tiny_codec, tiny_voice):
    shutil.copytree(tiny_codec, store / "models/moss-nano")
    shutil.copytree(tiny_voice, store / "models/moss-tts")
    return store / "models"


def noise(samples, channels=2):
    return np.random.default_rng(0).uniform(-0.5, 0.5, (samples, channels))


@pytest.mark.parametrize(("rate", "channels"), [(48000, 2), (44100, 2), (8000, 1), (96000, 6)])
def test_a_stream_keeps_the_format_and_finds_its_model(speechd, models, rate, channels):
    wav = saved(noise(rate // 3, channels), rate)
    stream = speechd.pipe(wav, "spch", "--model", "moss-nano")
    assert ("at most two are kept" in speechd.said) == (channels > 2)
    heard, heard_rate = speechd.audio(stream)
    assert heard_rate == rate and heard.size == rate // 3 * channels
    assert np.array_equal(heard, speechd.audio(wav, "--model", "moss-nano")[0])
    if channels == 2:
        assert decibels(heard[:, 0], heard[:, 1]) < 10


def test_any_number_of_codebooks_is_a_prefix(speechd, models):
    wav, model = saved(noise(3 * FRAME + 1), 48000), ("--model", "moss-nano")
    codes = speechd.codes(wav, *model)
    assert codes.shape == (4, 16)
    assert np.array_equal(speechd.codes(wav, *model, "--codebooks", 1), codes[:, :1])
    stream = speechd.pipe(wav, "spch", *model)
    assert np.array_equal(speechd.codes(stream, "--codebooks", 2), codes[:, :2])
    assert speechd.audio(npy(codes[:, :1]), *model)[0].shape == (4 * FRAME, 2)


def test_threads_do_not_change_the_result(fast, models):
    wav = saved(noise(20 * FRAME), 48000)
    one, two = (fast.pipe(wav, "raw", "--model", "moss-nano", "--threads", n) for n in (1, 2))
    assert one == two


def test_a_lost_block_fades_and_keeps_time(speechd, models):
    codes = np.random.default_rng(0).integers(1024, size=(110, 3))
    pages = ogg_pages(speechd.pipe(npy(codes), "spch", "--model", "moss-nano"))
    frames = speechd.audio(b"".join(pages[:2] + pages[3:]))[0].reshape(110, -1)
    assert "concealed" in speechd.said
    assert frames[50].any() and not frames[60:100].any() and frames[100].any()


def test_speech_is_detected_with_a_model_that_has_no_detector(speechd, models, short):
    wav = saved(short)
    assert speechd.pipe(wav, "activity", "--model", "moss-nano") == speechd.pipe(wav, "activity")
    stream = speechd.pipe(wav, "spch", "--model", "moss-nano")
    assert speechd.pipe(stream, "activity").count(b"\n") == 16
    assert speechd.pipe(wav, "png", "--model", "moss-nano").startswith(b"\x89PNG")


def test_a_stream_without_its_model_gives_the_command(speechd, tiny_codec, short):
    stream = speechd.pipe(saved(short), "spch", "--model", tiny_codec)
    speechd.refuses(stream, "run: speechd --fetch moss-nano")
    assert speechd.facts(stream)["model"] == "moss-nano"
    assert speechd.pipe(stream, "raw", "--set", f"codec.model={tiny_codec}")


def say(program, text, *options, **more):
    audio, rate = soundfile.read(io.BytesIO(program.run("--say", text, *options, **more)))
    assert rate == 48000
    return audio.reshape(-1, FRAME, 2)


def set_stop_logit(models, logit):
    """Makes the local transformer's result all ones, so that a row's sum is its logit."""
    path = models / "moss-tts/pytorch_model.bin"
    weights = torch.load(path)
    weights["local_transformer.ln_f.weight"][:] = 0
    weights["local_transformer.ln_f.bias"][:] = 1
    weights["transformer.wte.weight"][[7, 9]] = torch.tensor([[logit / 32], [0]]).bfloat16()
    torch.save(weights, path)


def count_tokens(program, models, text):
    return len(program.probe("sentencepiece", models / "moss-tts", texts=[text])["ids"][0])


def test_a_saved_voice_is_its_clip(speechd, models, short):
    (speechd.folder / "clip.wav").write_bytes(saved(short))
    speechd.run("--save-voice", "Zoë B", "clip.wav")
    codes = speechd.codes(saved(short), "--model", "moss-nano")
    assert np.array_equal(np.load(models.parent / "voices/Zoë B.npy"), codes[:-1])
    assert "Zoë B\tsaved voice" in speechd.run("--list-models").decode()
    by_name = say(speechd, "Hello there.", "--voice", "Zoë B")
    assert np.array_equal(by_name, say(speechd, "Hello there.", "--voice", "clip.wav"))
    assert not np.array_equal(by_name, say(speechd, "Hello there."))
    assert not np.array_equal(
        by_name, say(speechd, "Hello there.", "--voice", "Zoë B", "--seed", 1)
    )


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (("--save-voice", "../up", SPEECH), 2, "no slash"),
        (("--save-voice", "long", "long.wav"), 1, "30 s at most"),
        (("--save-voice", "brief", "brief.wav"), 1, "too short"),
        (("--say", "Hi", "--voice", "nobody"), 1, "--save-voice"),
        (("--say", "Hi", "brief.wav", "--voice", "brief.wav"), 1, "would be lost"),
        (("--say", "Hi", "there", "now"), 2, "in quotes"),
        (("--say", "Hi", "x.png"), 2, "writes audio"),
        (("--say", os.fsdecode(b"caf\xe9 noir")), 1, "not UTF-8, from byte 4"),
        (("--say", "Hi", "--model", "smollm2-135m"), 1, "--fetch smollm2-135m"),
    ],
)
def test_what_cannot_be_said_or_saved_is_refused(fast, models, arguments, status, cause):
    (fast.folder / "long.wav").write_bytes(saved(noise(31 * 8000, 1), 8000))
    (fast.folder / "brief.wav").write_bytes(saved(noise(1000, 1)))
    fast.run(*arguments, status=status)
    assert cause in fast.said and not list(models.parent.glob("voices/*"))


def test_a_runaway_is_stopped_with_a_warning(speechd, models):
    set_stop_logit(models, -30)
    assert len(say(speechd, "hello")) == 25 + 7 * count_tokens(speechd, models, "Hello.")
    speechd.run("--say", "hello")
    assert "ran on" in speechd.said and "hello" not in speechd.said
    speechd.run("--say", "hello", *DEBUG)
    assert "in: hello" in speechd.said


def test_an_early_stop_is_put_off_and_reported_and_no_text_is_dropped(fast, models):
    set_stop_logit(models, 30)
    words = ["word" + "".join("abcdefghij"[int(digit)] for digit in str(n)) for n in range(400)]
    frames = say(fast, " ".join(words), *DEBUG)
    pieces = re.findall("in: (.*)", fast.said)
    assert "ended early" in fast.said and " ".join(pieces).split() == words
    tokens = [count_tokens(fast, models, f"W{piece[1:]}.") for piece in pieces]
    assert max(tokens) <= 60 and frames.any((1, 2)).sum() == sum(tokens)


def test_a_long_silence_is_cut_short_and_reported(speechd, models):
    set_stop_logit(models, -30)
    weights = load_file(models / "moss-nano" / WEIGHTS)
    weights["decoder.7.output_proj.weight"] *= 1e-4
    save_file(weights, models / "moss-nano" / WEIGHTS)
    assert len(say(speechd, "Hello there.")) == 2 * 6 and "fell silent" in speechd.said


def test_sentences_are_cut_where_a_reader_would(fast, models):
    set_stop_logit(models, 30)
    sentences = ['Dr. J. Lee said "go on."', "It is at a.b/c?d!", "你好，世界。", "Oh! So be it"]  # noqa: RUF001
    say(fast, "-", *DEBUG, given=" ".join(sentences).encode())
    spelled = ['Doctor J Lee said "go on."', "It is at A. B slash c?d!", *sentences[2:]]
    assert re.findall("in: (.*)", fast.said) == spelled


@pytest.mark.parametrize("text", ["", " \n"])
def test_no_text_gives_empty_audio(speechd, models, text):
    assert len(say(speechd, text)) == 0


def test_speech_flows_as_text_arrives(fast, models):
    command = fast.command("--say", "-", "--format", "raw")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"This is the first sentence. And")
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 20)[0]
        assert process.communicate()[0]
