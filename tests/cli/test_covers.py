"""A recording's picture, from any source into a stream and out again."""

import subprocess

import pytest

from ..support import ROOT, ffmpeg, ogg_pages


@pytest.fixture(scope="module")
def picture():
    """Noise, so that it takes several pages."""
    source = "-f lavfi -i color=gray:s=256x256,format=rgb24,noise=alls=99 -frames 1"
    command = ["ffmpeg", "-v", "error", *source.split(), "-c:v", "png", "-f", "image2pipe", "-"]
    return subprocess.check_output(command)


def with_cover(program, audio, picture, form):
    (program.folder / "cover.png").write_bytes(picture)
    options = f"-i {program.folder}/cover.png -map 0 -map 1 -c:v copy -disposition:v attached_pic"
    return ffmpeg(audio, f"{options} -metadata title=Tides -f {form}", program.folder)


def extracted(path):
    command = ["ffmpeg", "-v", "error", "-i", path, "-map", "0:v", "-c", "copy", "-f", "data", "-"]
    return subprocess.check_output(command)


@pytest.fixture
def stream(fast, short, picture):
    return fast.pipe(with_cover(fast, short, picture, "flac"), "spch")


@pytest.mark.parametrize("form", ["flac", "mp3", "mp3 -id3v2_version 3", "ipod"])
def test_a_source_gives_its_cover(speechd, short, picture, form):
    stream = speechd.pipe(with_cover(speechd, short, picture, form), "spch")
    assert not speechd.said and len(picture) > 128000
    assert speechd.facts(stream)["picture"] == f"image/png, {len(picture)} bytes"


@pytest.mark.parametrize("form", ["flac", "ogg", "opus", "mp3", "m4a"])
def test_an_export_has_it_for_other_programs_and_for_us(speechd, stream, picture, form):
    result = speechd.folder / f"out.{form}"
    speechd.run("--file", "-", result, "--start", 0.5, given=stream)
    assert not speechd.said and extracted(result) == picture
    facts = speechd.facts(speechd.pipe(result.read_bytes(), "spch"))
    assert (facts["picture"], facts["tag TITLE"]) == (f"image/png, {len(picture)} bytes", "Tides")


@pytest.mark.parametrize("form", ["wav", "m4a"])
def test_an_export_that_cannot_hold_it_says_so(speechd, stream, form):
    speechd.pipe(stream, form)
    assert "picture is left out" in speechd.said


def test_joined_streams_keep_their_own_and_strip_tags_keeps_none(speechd, stream):
    plain = speechd.pipe(stream, "spch", "--strip-tags")
    assert len(plain) < 1000
    assert speechd.pipe(stream + plain + stream, "spch") == stream + plain + stream


@pytest.mark.parametrize("lost", [2, 3, 4])
def test_a_lost_piece_costs_only_the_picture(speechd, stream, lost):
    pages = ogg_pages(stream)
    damaged = b"".join(pages[:lost] + pages[lost + 1 :])
    assert "picture" not in speechd.facts(damaged) and "its picture" in speechd.said
    assert speechd.pipe(damaged, "raw") == speechd.pipe(stream, "raw")


def test_a_stored_stream_keeps_its_cover(speechd):
    stream = (ROOT / "tests/conformance/cover.spch").read_bytes()
    assert speechd.facts(stream)["picture"] == "image/png, 65865 bytes"
    assert speechd.pipe(stream, "spch") == stream
