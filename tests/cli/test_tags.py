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


def test_an_m4a_keeps_its_narrator_and_its_last_chapter_has_a_length(speechd, speech):
    source = ffmpeg(speech, "-metadata composer=Roe -f ipod", speechd.folder)
    assert speechd.facts(source.replace(b"\xa9wrt", b"\xa9nrt"))["tag NARRATOR"] == "Roe"
    tags = "TITLE=Tides", "CHAPTER001=0", "CHAPTER002=4", "CHAPTER002NAME=a=b;#\\c"
    speechd.run("--file", "-", "a.m4a", *(f"--tag={x}" for x in tags), given=saved(speech))
    probe = "ffprobe -v error -select_streams d -show_entries stream=duration -of csv=p=0"
    length = subprocess.check_output([*probe.split(), speechd.folder / "a.m4a"])
    assert float(length) == pytest.approx(len(speech) / 16000, abs=0.1)
    facts = speechd.facts((speechd.folder / "a.m4a").read_bytes())
    assert (facts["tag TITLE"], facts["chapter 2"]) == ("Tides", "00:00:04.000 a=b;#\\\\c")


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


def test_a_damaged_picture_is_left_out_with_a_warning(speechd, short):
    speechd.pipe(id3(3, 0, b"APIC\0\0\0\2\0\0ab") + saved(short), "spch")
    assert "a picture is left out" in speechd.said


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


def frames_of(*texts):
    """With plain sizes, as in version 2.3, and text in Windows-1252."""
    bodies = ((text[:4].encode(), b"\0" + text[5:].encode("cp1252")) for text in texts)
    return b"".join(name + struct.pack(">IH", len(body), 0) + body for name, body in bodies)


@pytest.mark.parametrize(
    ("version", "texts", "expected"),
    [
        (3, ["TIT2=Jo\u2019s \u2013 Kožená"], {"TITLE": "Jo\u2019s \u2013 Kožená"}),
        (3, ["TCON=(101)"], {"GENRE": "Speech"}),
        (4, ["TCON=183"], {"GENRE": "Audiobook"}),
        (3, ["TCON=(101)Lecture"], {"GENRE": "Lecture"}),
        (3, ["TCON=80s"], {"GENRE": "80s"}),
        (3, ["TDAT=2403", "TYER=2019"], {"DATE": "2019-03-24"}),
        (3, ["TYER=2019", "TDAT=2403", "TIME=0930"], {"DATE": "2019-03-24T09:30"}),
        (3, ["TSOP=Doe"], {"ARTISTSORT": "Doe"}),
        (4, ["TIT3=" + "x" * 299, "TIT2=Tides"], {"SUBTITLE": "x" * 299, "TITLE": "Tides"}),
    ],
)
def test_id3_as_older_taggers_wrote_it(speechd, short, version, texts, expected):
    source = id3(version, 0, frames_of(*texts)) + ffmpeg(short, "-f mp3 -id3v2_version 0")
    exported = speechd.pipe(source, "mp3")
    assert b"TXXX" not in exported and not speechd.said
    assert listed(speechd, exported) == {f"tag {key}": value for key, value in expected.items()}


def test_id3v1_has_a_track_and_a_genre(speechd, short):
    tag = b"TAGTides".ljust(126, b"\0") + bytes([7, 101])
    (speechd.folder / "a.mp3").write_bytes(ffmpeg(short, "-f mp3 -id3v2_version 0") + tag)
    shown = speechd.run("--info", "a.mp3").decode()
    assert "TRACKNUMBER: 7" in shown and "GENRE: Speech" in shown


def test_mp3_keeps_300_chapters_and_their_links(fast, short):
    pairs = [f"CHAPTER{i + 1:03}={i / 1000}" for i in range(300)] + [
        "CHAPTER002URL=https://example.org/"
    ]
    exported = fast.pipe(saved(short), "mp3", *setting(*pairs))
    assert exported.count(b"CTOC") == 3 and exported.count(b"ch299\0") == 2
    assert b"CHAPTER002URL=https://example.org/" in fast.pipe(exported, "spch")


def test_a_flac_cue_sheet_gives_chapters(speechd, speech):
    flac, cue = speechd.folder / "a.flac", speechd.folder / "cue"
    flac.write_bytes(saved(speech, 44100, form="FLAC"))
    tracks = (
        "TRACK 01 AUDIO\nINDEX 01 00:00:00\nTRACK 02 AUDIO\nINDEX 00 00:01:00\nINDEX 01 00:02:00\n"
    )
    cue.write_text(f'FILE "a.wav" WAVE\n{tracks}')
    subprocess.run(["metaflac", f"--import-cuesheet-from={cue}", flac], check=True)
    assert listed(speechd, flac.read_bytes())["chapter 2"].startswith("00:00:02.000")


def test_a_broadcast_wav_keeps_its_date_and_its_place_in_the_day(speechd, short):
    fields = "-metadata origination_date=2019-03-24 -metadata time_reference=576000000"
    stream = speechd.pipe(ffmpeg(short, f"-f wav -write_bext 1 {fields}"), "spch")
    wav = speechd.pipe(stream, "wav", "--start", 0.5, "--output-rate", 48000)
    body = wav[wav.index(b"bext") + 8 :]
    assert body[320:330] == b"2019-03-24"
    assert struct.unpack("<Q", body[338:346]) == (3 * (576000000 + 8000),)


def test_the_place_of_recording_stays_only_in_a_whole_stream(speechd, short):
    source = ffmpeg(
        short, "-f ipod -metadata location=+48.85+002.29/ -metadata title=Quay", speechd.folder
    )
    stream = speechd.pipe(source, "spch")
    assert b"+48.85" in stream
    for data in source, stream:
        for result in speechd.pipe(data, "spch", "--duration", 0.5), speechd.pipe(data, "opus"):
            assert b"Quay" in result and b"+48.85" not in result


def test_strip_tags_copies_none(speechd, stream):
    stripped = speechd.pipe(stream, "spch", "--strip-tags", "--tag", "TITLE=New\r")
    assert listed(speechd, stripped) == {"tag TITLE": "New"}


def test_m4a_keeps_what_it_has_a_name_for_and_names_the_rest(speechd, short):
    keys = "TITLE ARTIST ALBUM ALBUMARTIST GENRE DESCRIPTION COMPOSER COPYRIGHT GROUPING"
    keys += " SYNOPSIS KEYWORDS"
    kept = dict.fromkeys(keys.split(), "Doe") | {
        "DATE": "2019",
        "DISCNUMBER": "2/3",
        "TRACKNUMBER": "7",
    }
    kept |= {"COMPILATION": "1", "COMMENT": "It printed:\n[error] disk full"}
    pairs = [*map("=".join, kept.items()), "NARRATOR=Roe", "CHAPTER001=0.5", "CHAPTER001NAME=One"]
    speechd.run("--file", "-", "a.m4b", *setting(*pairs), given=saved(short))
    assert speechd.said.count("\n") == 1 and "NARRATOR is left out" in speechd.said
    book = (speechd.folder / "a.m4b").read_bytes()
    again = speechd.pipe(book, "spch")
    assert book[4:12] == b"ftypM4B " and listed(speechd, again)["chapter 2"] == "00:00:00.500 One"
    assert [pair for pair in kept.items() if "=".join(pair).encode() not in again] == []


def test_the_chapters_of_a_joined_stream_are_not_lost_in_silence(speechd, stream, short):
    other = speechd.pipe(saved(short), "spch", *setting("CHAPTER001=0", "CHAPTER001NAME=Drei"))
    speechd.pipe(stream + other, "opus")
    assert "CHAPTER001NAME, are left out" in speechd.said


def test_speex_and_speech_have_tags(fast, short):
    assert b"TITLE=Hi" in fast.pipe(ffmpeg(short, "-f spx -metadata title=Hi"), "spch")
    assert b"TITLE=Hi" in fast.run("--say", "Hello.", "--format", "spch", "--tag", "TITLE=Hi")
