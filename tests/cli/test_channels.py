"""Stereo: a talker on each side stays two channels, and one voice keeps its balance."""

import numpy as np
import pytest
from scipy import signal

from ..reference_reader import SPLIT, Weights, read_stream
from ..support import BUILTIN_2, FIRST, WEIGHTS, likeness, ogg_pages, saved, spoiled


@pytest.fixture
def talkers(speech):
    other = signal.resample_poly(np.tile(speech, 2), 5, 6)[30000:][: len(speech)]
    return np.stack([speech, other], 1)


def sides_likeness(both, heard, rate=16000):
    return np.array([likeness(both[:, side], heard[:, side], rate) for side in (0, 1)])


@pytest.mark.parametrize("options", [(), FIRST, ("--codebooks", 5)])
def test_each_side_is_as_clear_as_alone_in_twice_the_bytes(speechd, talkers, options):
    alone = [speechd.pipe(saved(x), "spch", *options) for x in talkers.T]
    stream = speechd.pipe(saved(talkers), "spch", *options)
    assert speechd.said == "" and len(stream) < 2.1 * max(map(len, alone))
    assert speechd.facts(stream)["stored channels"].startswith("2")
    heard, expected = speechd.audio(stream)[0], np.stack([speechd.audio(x)[0] for x in alone], 1)
    assert all(sides_likeness(talkers, heard) > sides_likeness(talkers, expected) - 0.01)
    assert heard.std(0) == pytest.approx(expected.std(0), rel=0.05)
    assert speechd.pipe(stream, "spch") == stream


@pytest.mark.parametrize("rate", [4001, 44100])
def test_talkers_who_take_turns_stay_on_their_sides(speechd, speech, rate):
    turn, silence = (signal.resample_poly(x, rate, 16000) for x in (speech, 0 * speech))
    both = np.stack([np.hstack([turn, silence, turn]), np.hstack([silence, turn, silence])], 1)
    stream = speechd.pipe(saved(both, rate), "spch")
    assert len(stream) < 1.15 * len(speechd.pipe(saved(both.sum(1), rate), "spch"))
    heard = speechd.audio(stream)[0].reshape(3, -1, 2)
    levels = heard.std(1)
    assert all(levels[[0, 1, 2], [1, 0, 1]] < 0.02 * levels[[0, 1, 2], [0, 1, 0]])
    assert np.array_equal(speechd.audio(saved(both, rate))[0], heard.reshape(-1, 2))


@pytest.mark.parametrize("gains", [(1, 0), (0.25, 1), (1, 0.7), (1, 1)])
def test_one_voice_stays_one_channel_with_its_balance(speechd, speech, gains):
    floor = np.random.default_rng(0).normal(0, 1e-4, (len(speech), 2))
    source = saved(np.outer(speech, gains) + floor)
    stream = speechd.pipe(source, "spch")
    assert speechd.facts(stream)["stored channels"].startswith("1")
    assert len(stream) < 1.02 * len(speechd.pipe(source, "spch", "--mono"))
    levels = speechd.audio(stream)[0].std(0)
    assert levels / levels.max() == pytest.approx(gains, abs=0.03)


def test_mono_mixes_audio_and_streams(speechd, talkers):
    stream, mix = speechd.pipe(saved(talkers), "spch"), talkers.mean(1)
    for given in saved(talkers), stream:
        mixed = speechd.pipe(given, "spch", "--mono")
        assert speechd.facts(mixed)["channels"] == "1"
        assert likeness(mix, speechd.audio(mixed)[0]) > 0.7
    assert np.allclose(
        speechd.audio(stream, "--mono")[0], speechd.audio(stream)[0].mean(1), atol=1e-6
    )


def test_a_format_of_one_channel_never_drops_a_talker(speechd, talkers):
    stream = speechd.pipe(saved(talkers), "spch", *FIRST)
    speechd.run("--file", "--format", "npy", given=stream, status=1)
    assert "--mono mixes them" in speechd.said
    heard = speechd.audio(speechd.pipe(stream, "npy", "--mono"))[0]
    assert min(likeness(side, heard) for side in talkers.T) > 0.5


def test_more_than_two_channels_are_mixed_with_a_warning(speechd, short):
    speechd.pipe(source := saved(np.outer(short, [1, 0.5, 0.2])), "spch")
    assert "warning" in speechd.said and "3 channels are mixed" in speechd.said
    speechd.pipe(source, "spch", "--mono")
    assert speechd.said == ""


@pytest.mark.parametrize("options", [FIRST, ("--codebooks", 6), ("--start", 2)])
def test_transcoding_and_cutting_keep_both(speechd, talkers, options):
    changed = speechd.pipe(speechd.pipe(saved(talkers), "spch"), "spch", *options)
    heard = speechd.audio(changed)[0]
    assert all(sides_likeness(talkers[-len(heard) :], heard) > 0.8)


def test_a_lost_block_is_concealed_on_both_sides(speechd, talkers):
    twice = np.tile(talkers, (2, 1))
    pages = ogg_pages(speechd.pipe(saved(twice), "spch"))
    heard = speechd.audio(b"".join([*pages[:2], spoiled(pages[2], 100), *pages[3:]]))[0]
    assert "concealed" in speechd.said and heard.shape == twice.shape
    assert all(sides_likeness(twice[136000:], heard[136000:]) > 0.85)


def test_the_documents_suffice_to_read_both_channels(fast, talkers):
    both = talkers[:24000]
    stream = fast.pipe(saved(both), "spch", "--codebooks", 4)
    left, layouts, right = read_stream(Weights(BUILTIN_2 / WEIGHTS.name), stream)
    assert all(layouts == SPLIT)
    for codes, side in zip((left, right), both.T, strict=True):
        alone = saved(np.round(side * 32768) / 65536, subtype="FLOAT")
        assert np.mean(codes == fast.codes(alone, "--model", "builtin-2", "--codebooks", 4)) > 0.9
