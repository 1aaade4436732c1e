"""Tags and chapters, from any source into a stream and out again."""

import json
import struct
import subprocess

import pytest

from ..support import ffmpeg, ogg_page, ogg_pages, saved, spoiled

LISTING = """;FFMETADATA1
title=Über \\= alles 🎙
artist=Ada
[CHAPTER]
TIMEBASE=1/1000
START=0
END=500
title=Eins
[CHAPTER]
TIMEBASE=1/1000
START=500
END=1200
title=Zwei ☃
"""
TAGS = {"tag TITLE": "Über = alles 🎙", "tag ARTIST": "Ada"}
CHAPTERS = {"chapter 1": "00:00:00.000 Eins", "chapter 2": "00:00:00.500 Zwei ☃"}
SETTING = ["TITLE=Über = alles 🎙", "artist=Ada", "CHAPTER002=0.5", "CHAPTER002NAME=Zwei ☃"]
SETTING += ["CHAPTER001NAME=Eins", "CHAPTER001=0"]


def setting(*pairs):
    return [word for pair in pairs for word in ("--tag", pair)]


def listed(program, data, *options):
    lines = program.run("--info", "-", *options, given=data).decode().splitlines()
    return dict(line.split(": ", 1) for line in lines if line.startswith(("tag ", "chapter ")))


def tagged(audio, options, folder):
    (folder / "listing").write_text(LISTING)
    return ffmpeg(audio, f"-i {folder}/listing -map_metadata 1 {options}", folder)


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def id3(version, flags, frames):
    return b"ID3" + bytes([version, 0, flags, 0, 0, len(frames) >> 7, len(frames) & 127]) + frames


@pytest.fixture
def stream(fast, short):
    return fast.pipe(saved(short), "spch", *setting(*SETTING))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-f mp3", TAGS | CHAPTERS),
        ("-f mp3 -id3v2_version 3", TAGS | CHAPTERS),
        ("-f opus -map_chapters -1", TAGS),
        ("-f ipod", TAGS | CHAPTERS),
        ("-f matroska -c:a flac", TAGS | CHAPTERS),
        ("-f aiff -write_id3v2 1", TAGS | CHAPTERS),
        ("-f ogg -c:a libvorbis -map_chapters -1", TAGS),
        ("-f flac -map_chapters -1", TAGS),
        ("-f wav", TAGS),
    ],
)
def test_a_source_gives_its_tags(speechd, short, tmp_path, options, expected):
    source = tagged(short, options, tmp_path)
    speechd.run("--file", "ffmpeg.out", "a.spch")
    assert speechd.said == ""
    assert listed(speechd, (tmp_path / "a.spch").read_bytes()) == expected
    assert listed(speechd, source) == expected


@pytest.mark.parametrize("form", ["wav", "flac", "ogg", "opus", "mp3", "m4a"])
def test_an_export_has_them_for_other_programs(speechd, stream, form):
    speechd.run("--file", "-", f"a.{form}", given=stream)
    probe = f"ffprobe -v error -of json -show_format -show_streams -show_chapters a.{form}"
    found = json.loads(subprocess.check_output(probe.split(), cwd=speechd.folder))
    tags = found["format"].get("tags", {}) | found["streams"][0].get("tags", {})
    assert {f"tag {key.upper()}": value for key, value in tags.items()}.items() >= TAGS.items()
    chapters = [(float(each["start_time"]), each["tags"]["title"]) for each in found["chapters"]]
    assert chapters == [(0, "Eins"), (0.5, "Zwei ☃")]
    assert float(found["format"]["duration"]) == pytest.approx(1.2, abs=0.15)
    assert listed(speechd, (speechd.folder / f"a.{form}").read_bytes()) == TAGS | CHAPTERS


def test_a_tag_is_replaced_repeated_or_removed(speechd, stream):
    changes = setting("title=", "ARTIST=Bo", "ARTIST=Cy", "CHAPTER002NAME=Two")
    changed = speechd.pipe(stream, "spch", *changes)
    assert ogg_pages(changed)[2:] == ogg_pages(stream)[2:]
    for data in changed, speechd.pipe(changed, "mp3"), speechd.pipe(changed, "wav"):
        lines = speechd.run("--info", "-", given=data).decode().splitlines()
        assert lines[-5][:3] != "tag" and lines[-4:-2] == ["tag ARTIST: Bo", "tag ARTIST: Cy"]
        assert lines[-1] == "chapter 2: 00:00:00.500 Two"


def test_chapters_follow_a_cut(speechd, stream):
    def chapters(form, *options):
        found = listed(speechd, speechd.pipe(stream, form, *options))
        return [value for key, value in found.items() if key.startswith("chapter")]

    assert chapters("flac", "--start", 0.2) == ["00:00:00.000 Eins", "00:00:00.300 Zwei ☃"]
    assert chapters("spch", "--start", 0.2) == ["00:00:00.000 Eins", "00:00:00.340 Zwei ☃"]
    assert chapters("spch", "--start", 0.6) == ["00:00:00.000 Zwei ☃"]
    assert chapters("spch", "--duration", 0.5) == ["00:00:00.000 Eins"]


def test_tags_after_the_audio_of_a_wav_file(speechd, short):
    cues = struct.pack("<III4sIII", 1, 7, 0, b"data", 0, 0, 8000)
    after = chunk(b"LIST", b"INFO" + chunk(b"INAM", b"Caf\xe9\0")) + chunk(b"cue ", cues)
    after += chunk(b"LIST", b"adtl" + chunk(b"labl", b"\7\0\0\0Mark\0"))
    (speechd.folder / "a.wav").write_bytes(wav := saved(short) + after)
    kept = speechd.run("--file", "a.wav", "--format", "spch")
    assert speechd.said == ""
    assert listed(speechd, kept) == {"tag TITLE": "Café", "chapter 1": "00:00:00.500 Mark"}
    speechd.pipe(wav, "spch")
    assert "tags that come after the audio has begun are left out" in speechd.said


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (id3(2, 0, b"TT2\0\0\4\0\xffes"), b""),
        (id3(3, 0x80, b"TIT2\0\0\0\4\0\0\0\xff\0es"), b""),
        (id3(3, 0x40, b"\0\0\0\6" + bytes(6) + b"TIT2\0\0\0\t\0\0\1\xfe\xff\0\xff\0e\0s"), b""),
        (id3(4, 0, b"TIT2\0\0\0\t\0\3\0\0\0\4\0\xff\0es"), b""),
        (b"", b"TAG\xffes".ljust(128, b"\0")),
    ],
)
def test_every_version_of_id3(speechd, short, before, after):
    (speechd.folder / "a.mp3").write_bytes(
        before + ffmpeg(short, "-f mp3 -id3v2_version 0") + after
    )
    assert "tag TITLE: ÿes\n" in speechd.run("--info", "a.mp3").decode()


def utf16_title(encoding, text):
    return id3(3, 0, b"TIT2" + struct.pack(">IHB", len(text) + 1, 0, encoding) + text)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        (1, "\ufeffĀ\r\n🎙".encode("utf-16-le")),
        (1, "\ufeffĀ\r\n🎙\0".encode("utf-16-be")),
        (1, "Ā\r\n🎙".encode("utf-16-le") + b"\0"),
        (1, "\ufeff\ufeffĀ\r\n🎙🎙".encode("utf-16-le")[:-2]),
        (2, "Ā\r\n🎙".encode("utf-16-be")),
        (2, "\ufeffĀ\r\n🎙".encode("utf-16-le")),
    ],
)
def test_utf16_as_taggers_write_it(speechd, short, encoding, text):
    assert listed(speechd, utf16_title(encoding, text) + saved(short)) == {"tag TITLE": r"Ā\r\n🎙"}
    assert speechd.said == ""


def test_invalid_utf16_is_left_out_with_a_warning(speechd, short):
    tag = utf16_title(2, b"\0a\xdc\0\0b")
    assert listed(speechd, tag + saved(short)) == {"tag TITLE": "ab"}
    assert "damaged" in speechd.said


def test_tags_stay_text_and_within_their_limit(speechd, short):
    source = ffmpeg(short, f"-f flac -metadata A={'x' * 70000} -metadata B=\x1b[2J$(id)")
    stream = speechd.pipe(source, "spch", "--tag", "C=one\ntag D: two")
    assert "past the limit of 64000 bytes" in speechd.said
    assert listed(speechd, stream) == {"tag B": " [2J$(id)", "tag C": "one\\ntag D: two"}


def test_a_picture_is_left_out_with_a_warning(speechd, short):
    speechd.pipe(id3(3, 0, b"APIC\0\0\0\2\0\0ab") + saved(short), "spch")
    assert "its picture is left out" in speechd.said


def test_damaged_tags_cost_only_themselves(speechd, stream):
    header, tags, *blocks = ogg_pages(stream)
    heard = speechd.pipe(stream, "raw")
    for damaged in spoiled(tags, 40), ogg_page(tags, tags[28:-5]), b"":
        assert speechd.pipe(header + damaged + b"".join(blocks), "raw") == heard
        assert "tags" in speechd.said
    assert listed(speechd, stream[len(header) :]) == TAGS | CHAPTERS


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--tag", "title"], "KEY=VALUE"),
        (["--tag", "CHAPTER001=soon"], "needs a time"),
        (["--tag", "A=" + "x" * 64000], "64000 bytes"),
        (["--tag", "A=b", "--format", "npy"], "holds tags"),
        (["--tag", "A=b", "--format", "kiss"], "holds tags"),
    ],
)
def test_a_wrong_tag_is_refused(fast, options, cause):
    fast.refuses(b"", cause, *options, status=2)
