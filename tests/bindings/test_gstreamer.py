"""The GStreamer plugin, under GStreamer's own tools."""

import os
import shutil
import subprocess

import numpy as np
import pytest

from ..support import ROOT, SPEECH, check, ffmpeg, ogg_pages, saved, spoiled

CONFORMANCE = ROOT / "tests/conformance"
STREAMS = sorted(path.stem for path in CONFORMANCE.glob("*.spch") if path.stem != "empty")
COVER = "-f lavfi -i color=s=8x8:d=0.04 -map 0 -map 1 -c:v png -disposition:v attached_pic -f flac"
TAGS = "TITLE=Überall", "CHAPTER1=0", "CHAPTER1NAME=One", "CHAPTER2=1.5", "CHAPTER2NAME=Two"


@pytest.fixture(autouse=True)
def plugin(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp() / "plugins"
    folder.mkdir(exist_ok=True)
    if not (link := folder / "libgstspeechcodec.so").is_symlink():
        link.symlink_to(ROOT / "build/strict/.libs" / link.name)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(ROOT / "build/strict/.libs"))
    monkeypatch.setenv("GST_PLUGIN_PATH", str(folder))
    monkeypatch.setenv("GST_REGISTRY", str(folder.with_name("registry.bin")))
    monkeypatch.setenv("G_DEBUG", "fatal-warnings")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


def launch(pipeline):
    return check("gst-launch-1.0", *pipeline.split(), timeout=60)


def program_floats(fast, stream, *options):
    return np.frombuffer(fast.pipe(stream, "raw", "--sample-format", "f32", *options), "f")


def played(folder, stream, source="filesrc location={}"):
    (folder / "in").write_bytes(stream)
    said = launch(f"{source.format(folder / 'in')} ! decodebin ! filesink location={folder}/out")
    return np.fromfile(folder / "out", "f"), said


@pytest.fixture
def tagged(fast, speech):
    options = [word for tag in TAGS for word in ("--tag", tag)]
    path = fast.folder / "talk.spch"
    path.write_bytes(fast.pipe(ffmpeg(speech, COVER, fast.folder), "spch", *options))
    return path


@pytest.mark.parametrize("source", ["filesrc location={}", "pushfilesrc location={}"])
@pytest.mark.parametrize("name", STREAMS)
def test_the_audio_is_the_programs(fast, name, source):
    stream = (CONFORMANCE / f"{name}.spch").read_bytes()
    assert np.array_equal(played(fast.folder, stream, source)[0], program_floats(fast, stream))


def test_damage_is_concealed_and_reported(fast):
    stream = fast.pipe(SPEECH.read_bytes(), "spch")
    headless = b"".join(ogg_pages(stream)[1:])
    for damaged in spoiled(stream, 200), stream[:-300], headless, stream + stream[:900] + stream:
        audio, said = played(fast.folder, damaged)
        assert np.array_equal(audio, program_floats(fast, damaged)) and "WARNING" in said


def test_playing_starts_however_the_threads_take_turns(fast, short):
    stream = fast.pipe(saved(short), "spch")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])  # one core interleaves them the most
    try:
        assert all(played(fast.folder, stream)[0].any() for _ in range(30))
    finally:
        os.sched_setaffinity(0, cores)


def test_a_stream_that_cannot_be_played_names_the_cause(fast):
    path = fast.folder / "cut.spch"
    path.write_bytes(fast.pipe(SPEECH.read_bytes(), "spch")[:40])
    command = "gst-play-1.0", "--no-interactive", "--audiosink", "fakesink", path
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert "truncated" in done.stdout + done.stderr


def test_a_file_is_described_and_played(tagged):
    said = check("gst-discoverer-1.0", "--toc", "--verbose", tagged)
    for fact in "0:00:07.100000000", "Seekable: yes", "title: Überall", "image/png", "title: Two":
        assert fact in said
    assert "start: 0:00:01.500000000 stop: 0:00:07.100000000" in said
    said = check("gst-play-1.0", "--no-interactive", "--audiosink", "fakesink", tagged, timeout=60)
    assert "Reached end" in said and "ERROR" not in said


@pytest.mark.parametrize(
    "pipeline, duration",
    [
        ('playbin uri=file://{} audio-sink="filesink location={}"', "7.100"),
        ("filesrc location={} ! queue ! speechcodecdec ! filesink location={}", "-0.000"),
    ],
)
def test_a_seek_gives_the_programs_cut(fast, tagged, pipeline, duration):
    flags = check("pkg-config", "--cflags", "--libs", "gstreamer-1.0").split()
    check("cc", ROOT / "tests/bindings/gstreamer_seek.c", *flags, "-o", fast.folder / "seek")
    pipeline = pipeline.format(tagged, fast.folder / "out")
    assert check(fast.folder / "seek", pipeline, 3.25, 4.5, timeout=60).strip() == duration
    cut = program_floats(fast, tagged.read_bytes(), "--start", 3.25, "--duration", 1.25)
    assert np.array_equal(np.fromfile(fast.folder / "out", "f"), cut)


def test_the_encoder_writes_the_programs_stream(fast, speech):
    chord = sum(0.1 * np.sin(np.arange(48000) * step) for step in (0.17, 0.22, 0.26))
    audio = np.column_stack([np.r_[speech, chord], np.r_[speech[::-1], chord]])
    (source := fast.folder / "in.wav").write_bytes(saved(audio, subtype="FLOAT"))
    result = fast.folder / "out.spch"
    coding = f"speechcodecenc codebooks=5 ! filesink location={result}"
    launch(f"filesrc location={source} ! wavparse ! audioconvert ! {coding}")
    assert result.read_bytes() == fast.pipe(source.read_bytes(), "spch", "--codebooks", 5)


def test_the_encoder_keeps_tags_chapters_and_the_cover(fast, tagged):
    result = fast.folder / "out.spch"
    launch(f"filesrc location={tagged} ! decodebin ! speechcodecenc ! filesink location={result}")
    before, after = (fast.facts(path.read_bytes()) for path in (tagged, result))
    kept = [key for key in before if key.startswith(("tag", "chapter", "picture", "cover"))]
    assert len(kept) == 4 and all(after[key] == before[key] for key in kept)


def test_the_desktop_knows_the_type(tagged, tmp_path):
    (packages := tmp_path / "data/mime/packages").mkdir(parents=True)
    shutil.copy(ROOT / "bindings/gstreamer/speechcodec.xml", packages)
    check("update-mime-database", packages.parent)
    for path in tagged, shutil.copy(tagged, tmp_path / "unnamed"):
        assert "audio/x-speechcodec" in check("gio", "info", "-a", "standard::content-type", path)
