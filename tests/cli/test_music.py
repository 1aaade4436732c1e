"""What the codes cannot carry: it is kept as Opus, or else warned of."""

import re

import numpy as np
import pytest
from scipy import signal

from ..support import decibels, likeness, ogg_page, ogg_pages, saved, spoiled


def chords(seconds, rate=16000):
    """Plucked triads, two a second."""
    time = np.arange(rate // 2) / rate
    roots = np.resize([220, 175, 262, 196], 2 * seconds)
    partials = [ratio * order for ratio in (1, 1.26, 1.5) for order in (1, 2, 3)]
    notes = (sum(np.sin(2 * np.pi * root * p * time) / p for p in partials) for root in roots)
    return 0.05 * np.concatenate([note * np.exp(-3 * time) for note in notes])


@pytest.fixture
def show(speech):
    """Music from 5 to 11 s."""
    return np.concatenate([speech[:80000], chords(6), speech[:80000]])


@pytest.fixture
def kept(fast, show):
    return fast.pipe(saved(show), "spch", "--keep-music")


def test_a_stream_keeps_music_by_default(speechd, show):
    assert speechd.pipe(saved(show), "spch") == speechd.pipe(saved(show), "spch", "--keep-music")
    assert "kept as Opus" in speechd.said


@pytest.mark.parametrize("form", ["spch", "wav", "npy"])
def test_music_gets_one_warning_with_its_times(speechd, show, form):
    speechd.pipe(
        saved(np.tile(show, 2)), form, "--start", 1, *["--no-keep-music"] * (form == "spch")
    )
    assert speechd.said.count("\n") == 1 and "--keep-music" in speechd.said
    assert "at 0:05-0:11 and 0:21-0:27" in speechd.said


@pytest.mark.parametrize("hertz", [(440,), (1000,), (697, 1209)])
def test_a_tone_gets_it_too(fast, hertz):
    tone = sum(0.2 * np.sin(2 * np.pi * each * np.arange(32000) / 16000) for each in hertz)
    fast.pipe(saved(tone), "spch")
    assert "music or tones, at 0:00-0:02" in fast.said


@pytest.mark.parametrize("hertz", [(440,), (1000,), (770, 1336), (4096,), (6000,)])
def test_a_beep_of_a_quarter_second_keeps_its_waveform(fast, speech, hertz):
    beep = sum(0.1 * np.sin(2 * np.pi * each * np.arange(4000) / 16000) for each in hertz)
    stream = fast.pipe(saved(np.concatenate([speech, beep, speech])), "spch")
    assert decibels(beep, fast.audio(stream)[0][len(speech) :][:4000]) > 10


def test_a_sung_melody_is_kept(fast):
    time = np.arange(64000) / 16000
    hertz = np.repeat([262, 294, 330, 392, 330], 12800) * (1 + 0.02 * np.sin(35 * time))
    song = signal.sawtooth(2 * np.pi * hertz.cumsum() / 16000)
    song = sum(signal.lfilter(*signal.iirpeak(f, 5, 16000), song) for f in (700, 1200, 2600))
    assert decibels(0.2 * song, fast.audio(fast.pipe(saved(0.2 * song), "spch"))[0]) > 10


def test_voices_that_overlap_are_kept_at_a_low_rate(fast, speech):
    both = (speech[:96000] + signal.resample_poly(np.tile(speech, 2), 4, 5)[40000:136000]) / 2
    stream = fast.pipe(saved(both), "spch")
    assert float(re.search(r"([\d.]+) s of overlapping voices", fast.said)[1]) > 4.2
    assert len(stream) < 6 * 15000 / 8
    assert likeness(both, fast.audio(stream)[0]) > 0.9


def test_a_file_keeps_its_music_on_the_way_to_audio(speechd, show, kept):
    (speechd.folder / "in.wav").write_bytes(saved(show))
    assert speechd.run("--file", "in.wav", "--format", "raw") == speechd.pipe(kept, "raw")


@pytest.mark.parametrize("noise", [0, 0.5])
def test_speech_gets_none_and_costs_no_more(fast, speech, noise):
    hiss = signal.lfilter([0.4], [1, -0.9], np.random.default_rng(0).normal(size=len(speech)))
    source = saved(speech + noise * speech.std() * hiss)
    plain = fast.pipe(source, "spch")
    assert fast.said == "" and fast.pipe(source, "spch", "--keep-music") == plain


def test_kept_music_keeps_its_waveform_and_speech_its_codes(speechd, show, kept):
    plain = speechd.pipe(saved(show), "spch")
    heard, ruined = speechd.audio(kept)[0], speechd.audio(plain)[0]
    assert speechd.said == "" and len(heard) == len(show)
    assert decibels(show[88000:168000], heard[88000:168000]) > 15
    assert np.array_equal(heard[:72000], ruined[:72000])
    assert np.array_equal(heard[184000:], ruined[184000:])
    assert len(kept) - len(plain) < 6.5 * 48000 / 8
    assert speechd.facts(kept)["kept as Opus"].endswith("at 0:05-0:11")
    assert np.array_equal(speechd.audio(saved(show), "--keep-music")[0], heard)
    assert speechd.pipe(kept, "spch") == kept


@pytest.mark.parametrize("rate", [4000, 44100])
def test_music_stays_stereo_to_its_last_sample(speechd, rate):
    music = np.stack([chords(4, rate), chords(4, rate)[::-1]], 1)[:-123]
    heard, _ = speechd.audio(speechd.pipe(saved(music, rate), "spch", "--keep-music"))
    assert decibels(music[rate // 10 :], heard[rate // 10 :]) > 12


def test_a_cut_keeps_the_music(speechd, show, kept):
    cut = speechd.pipe(kept, "spch", "--start", 8, "--duration", 2)
    assert decibels(show[131200:160000], speechd.audio(cut)[0][3200:]) > 15
    assert decibels(show[128160:160160], speechd.audio(kept, "--start", 8.01)[0][:32000]) > 15


@pytest.mark.parametrize("options", [["npy"], ["kiss"]])
def test_a_format_that_cannot_hold_it_warns(speechd, kept, options):
    speechd.pipe(kept, *options)
    assert "at 0:05-0:11, kept as Opus, which only spch and audio" in speechd.said


def test_damaged_music_costs_only_itself(speechd, show, kept):
    pages = ogg_pages(kept)
    at = next(i for i, page in enumerate(pages) if page[27 + page[26]] == 0xA2)
    body = pages[at][27 + pages[at][26] :]
    not_opus = body[:3] + b"\2\3\0" * 50
    whole = speechd.audio(kept)[0]
    for bad in (
        spoiled(pages[at], 300),
        b"",
        *(ogg_page(pages[at], b) for b in (body[:-9], not_opus)),
    ):
        heard, _ = speechd.audio(b"".join([*pages[:at], bad, *pages[at + 1 :]]))
        assert "music" in speechd.said and speechd.said.count("\n") == 1
        assert np.array_equal(heard[:72000], whole[:72000])
        assert decibels(show[132000:168000], heard[132000:168000]) > 15
        assert likeness(show[184000:], heard[184000:]) > 0.8
