"""Recordings that go through the ffmpeg program, in and out."""

import contextlib
import os
import socket
import subprocess

import numpy as np
import pytest

from ..harness.audio import delay_of
from ..harness.rig import children_of, wait_for
from ..support import ffmpeg, likeness, saved

VIDEO = "-f lavfi -i color=s=32x32:r=5:d=1.2"
RECORDINGS = {
    "voice memo": "-f ipod -ar 48000",
    "lossless memo": "-f ipod -c:a alac",
    "safari": "-f mp4 -movflags empty_moov+frag_keyframe",
    "phone video": f"{VIDEO} -f mov -c:v libx264 -ac 2",
    "3gp": "-f 3gp -c:a aac",
    "chrome": "-f webm -c:a libopus -live 1",
    "mkv with mp3": f"{VIDEO} -f matroska -c:a libmp3lame",
    "mkv with flac": "-f matroska -c:a flac",
    "adts with a tag": "-f adts -write_id3v2 1",
    "wma": "-f asf -c:a wmav2",
    "camcorder": f"{VIDEO} -f mpegts -mpegts_m2ts_mode 1 -c:a ac3 -ar 48000",
    "broadcast": "-f mpegts -c:a mp2",
    "dvd": "-f mpeg -c:a mp2",
    "flv": "-f flv -c:a libmp3lame -ar 22050",
    "avi": f"{VIDEO} -f avi -c:a pcm_s16le",
    "speex": "-f ogg -c:a libspeex",
    "wavpack": "-f wv",
    "tta": "-f tta",
    "opus in caf": "-f caf -c:a libopus -ar 48000",
    "g726 in au": "-f au -c:a adpcm_g726le -code_size 4 -ar 8000",
    "mp3 in wav": "-f wav -c:a libmp3lame",
    "mp2 in wav": "-f wav -c:a mp2",
    "g722 in wav": "-f wav -c:a g722",
    "yamaha in wav": "-f wav -c:a adpcm_yamaha",
    "s64 in wav": "-f wav -c:a pcm_s64le",
    "mp3 in w64": "-f w64 -c:a libmp3lame",
}
COMMONEST = "voice memo", "chrome", "phone video", "wma", "mp3 in wav"
# One second: frames of 20 ms at 12.2 kbit/s.
AMR = b"#!AMR\n" + (b"\x3c" + bytes(range(1, 32))) * 50


def seconds(program, data):
    return float(program.facts(data)["duration"].split()[0])


@pytest.mark.parametrize(
    "kind",
    [pytest.param(k, marks=() if k in COMMONEST else pytest.mark.full) for k in RECORDINGS],
)
def test_recordings_are_read_from_files_and_pipes(fast, short, kind):
    heard, rate = fast.audio(ffmpeg(short, RECORDINGS[kind], fast.folder), "--sound", "reference")
    assert "warning" not in fast.said
    assert -0.04 < len(heard) / rate - len(short) / 16000 < 0.2
    heard = heard if heard.ndim == 1 else heard.mean(1)
    heard = np.interp(np.arange(len(short) + 2000) * rate / 16000, np.arange(len(heard)), heard)
    delay = delay_of(short, heard, 2000)
    assert max(likeness(short, heard[delay:]), likeness(short[512:], heard)) > 0.75


def test_amr_alone_and_joined(speechd):
    facts = speechd.facts(AMR + AMR)
    assert (facts["format"], facts["rate"], facts["duration"]) == ("amr", "8000 Hz", "2.000 s")
    assert speechd.said == ""


@pytest.mark.parametrize("kind", ["voice memo", "chrome", "wma", "mp3 in wav"])
def test_joined_recordings_are_all_read(speechd, short, kind):
    one = ffmpeg(short, RECORDINGS[kind], speechd.folder)
    (speechd.folder / "two").write_bytes(one + one)
    length = int(speechd.facts(one)["samples"])
    assert f"samples: {2 * length}\n".encode() in speechd.run("--info", "two")
    assert int(speechd.facts(one + one)["samples"]) == 2 * length and speechd.said == ""


@pytest.mark.parametrize(
    "options", ["-f mp4 -movflags faststart", RECORDINGS["chrome"], RECORDINGS["mp3 in wav"]]
)
def test_a_truncated_recording_gives_its_start(speechd, speech, options):
    data = ffmpeg(speech, options, speechd.folder)
    assert 0.5 < seconds(speechd, data[: len(data) * 6 // 10]) * 16000 / len(speech) < 0.65
    assert "truncated" in speechd.said


def test_what_holds_no_audio_is_refused(speechd, short):
    speechd.refuses(ffmpeg(short, "-f ipod", speechd.folder)[:5000], "moov atom not found")
    speechd.refuses(ffmpeg(short, f"{VIDEO} -an -f matroska"), "no audio track")
    speechd.refuses(AMR[:6], "AMR")


def test_further_tracks_are_named(speechd, short):
    speechd.facts(ffmpeg(short, "-map 0 -map 0 -f matroska -c:a flac"))
    assert "2 audio tracks" in speechd.said


def test_the_default_track_is_read(speechd, short):
    silence = "-f lavfi -t 0.2 -i anullsrc=r=16000:cl=mono -map 1 -map 0 -f matroska -c:a flac"
    data = ffmpeg(short, f"{silence} -disposition:a:0 0 -disposition:a:1 default")
    assert speechd.pipe(data, "raw") == speechd.pipe(saved(short), "raw")


def with_gap(audio, at, seconds, options=""):
    """Packets of 0.1 s, whose timestamps jump before the one at `at` seconds."""
    jump = f"-af asetnsamples=1600:p=0,asetpts=PTS+gte(T\\,{at - 0.01})*{seconds}/TB"
    return ffmpeg(audio, f"{options} {jump} -c:a pcm_s16le -f matroska")


@pytest.mark.parametrize(("at", "options"), [(0, VIDEO), (0.5, ""), (0.5, VIDEO)])
def test_a_late_start_and_a_gap_are_silence(speechd, short, at, options):
    expected = np.insert(short, int(16000 * at), np.zeros(48000))
    assert np.array_equal(
        speechd.audio(with_gap(short, at, 3, options))[0], speechd.audio(saved(expected))[0]
    )
    assert not speechd.said


def test_a_gap_past_the_budget_is_left_out_with_a_warning(speechd, short):
    assert speechd.facts(with_gap(short, 0.5, 9000))["samples"] == str(len(short))
    assert "a gap of 9000.00 s at 0.50 s is left out" in speechd.said


def test_a_change_of_format_is_no_gap(speechd, short):
    data = b"".join(ffmpeg(short, f"-f adts -ac {channels}") for channels in (1, 2, 1))
    assert int(speechd.facts(data)["samples"]) < 3 * (len(short) + 2048)


def test_the_name_of_a_recording_means_nothing_to_ffmpeg(fast, short):
    name = "-i concat:a|b; $(c).m3u8"
    (fast.folder / name).write_bytes(ffmpeg(short, "-f ipod", fast.folder))
    assert b"format: mp4" in fast.run("--info", f"./{name}")


PLAYLISTS = {
    "hls": "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n",
    "concat": "ffconcat version 1.0\nfile '{}'\n",
    # Only ffmpeg can tell what this one is.
    "dash": '<!-- a -->\n<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period>'
    '<AdaptationSet contentType="audio"><Representation><BaseURL>{}</BaseURL>'
    "</Representation></AdaptationSet></Period></MPD>",
}


@pytest.mark.parametrize("kind", PLAYLISTS)
def test_a_playlist_opens_no_file_or_address(fast, short, kind):
    private = fast.folder / "private.aac"
    private.write_bytes(ffmpeg(short, "-f adts"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for target in private, f"http://127.0.0.1:{listener.getsockname()[1]}/a.aac":
            (fast.folder / "list").write_text(PLAYLISTS[kind].format(target))
            fast.run("--file", "list", "out.wav", status=1)
            assert ("unknown format" if kind == "dash" else "playlist") in fast.said
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_without_ffmpeg_the_message_says_to_install_it(speechd, short):
    bare = {"env": os.environ | {"PATH": str(speechd.folder)}, "status": 1}
    for given in AMR, ffmpeg(short, "-f wav -c:a g722"), b"something unknown":
        speechd.run("--file", "-", "a.wav", given=given, **bare)
        assert "install ffmpeg" in speechd.said
    speechd.run("--file", "-", "a.m4a", given=saved(short), **bare)
    assert "install ffmpeg" in speechd.said and not list(speechd.folder.iterdir())


def test_a_browser_recording_flows_and_a_killed_ffmpeg_is_a_failure(fast, speech):
    path, command = fast.folder / "flowing", fast.command("--file", "--format", "packets")
    with (
        path.open("wb") as out,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out) as process,
        contextlib.suppress(BrokenPipeError),
    ):
        process.stdin.write(ffmpeg(speech, RECORDINGS["chrome"]))
        process.stdin.flush()
        wait_for(lambda: path.stat().st_size >= 1500)
        os.kill(children_of(process.pid)[0], 9)
        assert process.wait(20) == 1


@pytest.mark.full
def test_a_flood_of_tiny_files_is_refused(fast):
    fast.refuses(AMR[:38] * 9999, "very short files")


@pytest.mark.parametrize("to_file", [False, True])
@pytest.mark.parametrize(("form", "kind"), [("m4a", "mp4"), ("aac", "aac")])
def test_aac_is_written(speechd, short, form, kind, to_file):
    if to_file:
        speechd.run("--file", "-", f"a.{form}", given=saved(short))
    data = (
        (speechd.folder / f"a.{form}").read_bytes() if to_file else speechd.pipe(saved(short), form)
    )
    assert speechd.said == "" and speechd.facts(data)["format"] == kind
    # Only an M4A file can state the encoder's delay.
    heard = np.frombuffer(ffmpeg(data, "-f f64le"))[1024 * (form == "aac" or not to_file) :]
    assert 0 <= len(heard) - len(short) <= 1024
    assert likeness(short, heard) > 0.85


@pytest.mark.full
@pytest.mark.parametrize("form", ["m4a", "aac"])
@pytest.mark.parametrize(
    ("length", "given", "written"),
    [
        (0, (16000, 1), (16000, 1)),
        (999, (4000, 3), (8000, 3)),
        (999, (192000, 7), (96000, 6)),
        (999, (44100, 8), (44100, 8)),
    ],
)
def test_aac_gets_the_nearest_format(fast, form, length, given, written):
    fast.run("--file", "-", f"a.{form}", given=saved(np.zeros((length, given[1])), given[0]))
    facts = fast.facts((fast.folder / f"a.{form}").read_bytes())
    assert (facts["rate"], facts["channels"]) == (f"{written[0]} Hz", str(written[1]))
