"""--start and --duration, and the --output-* options."""

import io

import numpy as np
import pytest
import soundfile

from ..support import FIRST, SPEECH, decibels, ffmpeg, likeness, saved


@pytest.fixture
def stream(fast):
    return fast.pipe(SPEECH.read_bytes(), "spch", *FIRST)


@pytest.mark.parametrize("form", ["WAV", "FLAC", "AIFF"])
def test_audio_is_cut_at_the_sample(speechd, speech, form):
    heard, _ = speechd.audio(saved(speech, form=form), "--start", "0:02.01", "--duration", 0.5)
    assert speechd.said == ""
    assert np.array_equal(heard, speechd.audio(saved(speech[32160:40160]))[0])


def test_ffmpeg_is_stopped_at_the_end(speechd, speech):
    heard, _ = speechd.audio(ffmpeg(speech, "-f adts"), "--start", 1, "--duration", 0.25)
    assert (len(heard), speechd.said) == (4000, "")


@pytest.mark.parametrize("form", ["spch", "npy"])
@pytest.mark.parametrize(
    ("start", "duration", "first", "end"), [(0, 0.8, 0, 10), (4, 0.08, 50, 51), (3.9, 1, 48, 62)]
)
def test_codes_are_kept_as_they_are(speechd, stream, form, start, duration, first, end):
    source = speechd.pipe(stream, form)
    cut = speechd.pipe(source, "spch", "--start", start, "--duration", duration)
    assert np.array_equal(speechd.codes(cut), speechd.codes(stream)[first:end])
    assert int(speechd.facts(cut)["samples"]) == round((start + duration) * 16000) - first * 1280
    assert speechd.said == ""


def test_a_stream_is_decoded_from_the_very_sample(speechd, stream, speech):
    whole, _ = speechd.audio(stream)
    assert np.array_equal(speechd.audio(stream, "--duration", 0.8)[0], whole[:12800])
    assert np.array_equal(speechd.audio(stream, "--start", 0.51)[0], whole[8160:])
    late, _ = speechd.audio(stream, "--start", 4.01, "--duration", 1000)
    assert len(late) == len(whole) - 64160
    assert likeness(speech[64160:], late) > likeness(speech[64160:], whole[64160:]) - 0.03


def test_time_runs_on_over_joined_streams(speechd, stream, speech):
    codes, seconds = speechd.codes(stream), len(speech) / 16000
    second = speechd.codes(stream * 3, "--start", seconds + 0.8, "--duration", 0.8)
    assert np.array_equal(second, codes[10:20])
    assert len(speechd.audio(stream * 2, "--start", seconds - 0.5, "--duration", 1)[0]) == 16000


@pytest.mark.parametrize("form", ["wav", "spch", "npy"])
def test_a_start_past_the_end_is_a_failure(speechd, short, form):
    source = speechd.pipe(saved(short), form)
    for start in 1.3, 100:
        speechd.refuses(source, "before the start that was asked for", "--start", start)


def test_a_tree_is_cut_and_remembers_it(fast, short):
    (fast.folder / "in").mkdir()
    (fast.folder / "in/a.wav").write_bytes(saved(short))
    fast.run("--file", "in", "out", "--format", "wav", "--duration", 0.5)
    assert soundfile.info(fast.folder / "out/a.wav").frames == 8000
    fast.run("--file", "in", "out", "--format", "wav", status=1)
    assert '(codec.model = "builtin-2"; --duration 0.5)' in fast.said


def test_the_rate_and_channels_are_chosen(speechd, short):
    heard, rate = speechd.audio(saved(short), "--output-rate", 8000, "--output-channels", 2)
    assert (rate, heard.shape) == (8000, (9606, 2))
    assert decibels(heard[:, 0], heard[:, 1]) > 100 and likeness(short, heard, rate) > 0.8


@pytest.mark.parametrize(("form", "most"), [("opus", 30), ("mp3", 64), ("ogg", 64), ("m4a", 64)])
def test_an_export_has_a_rate_for_speech_or_the_one_chosen(fast, speech, form, most):
    stream = fast.pipe(ffmpeg(speech, "-f wav -ar 48000 -ac 2"), "spch")

    def kilobits(*options):
        fast.run("--file", "-", f"a.{form}", *options, given=stream)
        return (fast.folder / f"a.{form}").stat().st_size * 8 / 1000 / (len(speech) / 16000)

    assert kilobits() < most
    decoded = ffmpeg((fast.folder / f"a.{form}").read_bytes(), "-f wav -ar 16000")
    assert likeness(speech, soundfile.read(io.BytesIO(decoded))[0]) > 0.8
    assert kilobits("--output-bitrate", "96k") == pytest.approx(96, rel=0.3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--start -1", "must be a time"),
        ("--start 1:60", "must be a time"),
        ("--start 1e3", "must be a time"),
        ("--duration 0", "above 0"),
        ("--output-rate 100", "from 4000"),
        ("--output-channels 2 --format spch", "need audio"),
        ("--output-bitrate 24k", "needs ogg"),
        ("--output-bitrate 1M --format mp3", "as in 24k"),
        ("--keep-music --format npy", "needs spch"),
    ],
)
def test_a_wrong_option_is_refused(fast, options, cause):
    fast.refuses(b"", cause, *options.split(), status=2)
