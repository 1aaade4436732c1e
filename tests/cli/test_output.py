"""Where results go, and what happens to the files around them."""

import io
import os
import pty
import resource
import signal
import struct
import subprocess
import tty
import wave

import numpy as np
import pytest
import soundfile

from ..harness.rig import wait_for
from ..support import likeness, saved


def decoded_by_ffmpeg(data):
    command = ["ffmpeg", "-v", "error", "-i", "-", "-ar", "16000", "-ac", "1", "-f", "f64le", "-"]
    return np.frombuffer(
        subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout
    )


@pytest.mark.parametrize(
    ("name", "form", "rate"),
    [
        ("a.WAV", "WAV", 22050),
        ("a.Flac", "FLAC", 22050),
        ("a.ogg", "OGG", 22050),
        ("a.opus", "OGG", 24000),
        ("a.mp3", "MP3", 22050),
        ("a", "WAV", 22050),
    ],
)
def test_audio_files_go_by_their_extension(speechd, short, name, form, rate):
    speechd.run("--file", "-", name, given=saved(np.tile(short[:, None], 2), 22050))
    info = soundfile.info(speechd.folder / name)
    assert (info.format, info.samplerate, info.channels) == (form, rate, 2)
    assert info.frames == -(-len(short) * rate // 22050)


@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        ("a.sphc", "spch"),
        ("a.fla", "flac"),
        ("a.ma4", "m4a"),
        ("a.MP4", "m4a"),
        ("a.text", "txt"),
        ("a", None),
        ("a.wave", None),
        ("x.y/a", None),
    ],
)
def test_an_unknown_extension_is_refused_and_none_gives_wav(speechd, name, nearest):
    (speechd.folder / "x.y").mkdir()
    speechd.run("--file", "-", name, given=saved(np.zeros(9)), status=2 if nearest else 0)
    assert (speechd.folder / name).exists() == (not nearest)
    assert f"the nearest is {nearest}," in speechd.said if nearest else speechd.said == ""
    assert nearest or (speechd.folder / name).read_bytes()[:4] == b"RIFF"
    speechd.run("--file", "-", name, "--format", "wav", given=saved(np.zeros(9)))
    assert speechd.said == "" and (speechd.folder / name).read_bytes()[:4] == b"RIFF"


@pytest.mark.parametrize("form", ["wav", "flac", "ogg", "opus", "mp3"])
def test_audio_on_a_pipe_is_sound(fast, short, form):
    data = fast.pipe(saved(short), form)
    heard = decoded_by_ffmpeg(data)
    assert len(heard) >= len(short)
    assert max(likeness(short, heard[delay:]) for delay in (0, 1105, 1105 + 576)) > 0.85
    if form == "flac":
        subprocess.run(["flac", "-st", "-"], input=data, check=True)


@pytest.mark.parametrize("form", ["wav", "flac", "ogg", "opus", "spch", "npy"])
def test_empty_results_can_be_read_back(speechd, form):
    speechd.run("--file", "-", f"empty.{form}", given=saved(np.zeros(0)))
    assert speechd.facts((speechd.folder / f"empty.{form}").read_bytes())["samples"] == "0"


@pytest.mark.parametrize(
    ("option", "subtype"), [("s16", "PCM_16"), ("s24", "PCM_24"), ("f32", "FLOAT")]
)
def test_sample_formats_clip_and_agree(speechd, short, option, subtype):
    loud = saved(6 * short, subtype="FLOAT")
    exact = speechd.audio(loud)[0]
    speechd.run("--file", "-", "a.wav", "--sample-format", option, given=loud)
    data = (speechd.folder / "a.wav").read_bytes()
    assert soundfile.info(io.BytesIO(data)).subtype == subtype
    assert struct.unpack("<I", data[4:8])[0] == len(data) - 8
    assert np.abs(soundfile.read(io.BytesIO(data))[0].clip(-1, 1) - exact.clip(-1, 1)).max() < 4e-5
    if option != "f32":
        with wave.open(io.BytesIO(data)) as file:
            assert file.getnframes() == len(short)


def test_the_picture_has_a_panel_for_each_side(speechd, short):
    wav = saved(short)
    both, one = (speechd.pipe(data, "png") for data in (wav, speechd.pipe(wav, "spch")))
    assert both[:4] == b"\x89PNG" and len(both) > len(one) > 10000
    assert [struct.unpack(">II", png[16:24]) for png in (both, one)] == [(1268, 592), (1268, 310)]
    assert speechd.pipe(saved(np.zeros(0)), "png")[:4] == b"\x89PNG"


@pytest.mark.parametrize(("form", "least"), [("wav", 215000), ("packets", 1700), ("spch", 500)])
@pytest.mark.parametrize("source", ["WAV", "FLAC"])
def test_output_flows_while_the_input_is_open(fast, speech, form, least, source):
    path = fast.folder / "flowing"
    with (
        path.open("wb") as out,
        subprocess.Popen(
            fast.command("--file", "--format", form), stdin=subprocess.PIPE, stdout=out
        ) as process,
    ):
        process.stdin.write(saved(speech, form=source))
        process.stdin.flush()
        wait_for(lambda: path.stat().st_size >= least)
        assert process.poll() is None


def test_the_input_is_never_its_own_output(speechd, short):
    path = speechd.folder / "a.wav"
    path.write_bytes(saved(short))
    os.link(path, speechd.folder / "hard.wav")
    os.symlink("a.wav", speechd.folder / "soft.wav")
    for name in ("a.wav", "./a.wav", "hard.wav", "soft.wav"):
        speechd.run("--file", "a.wav", name, status=1)
        assert "same file" in speechd.said
    with path.open("rb") as reading, path.open("ab") as appending:
        speechd.run("--file", "-", "a.wav", stdin=reading, status=1)
        speechd.run("--file", "a.wav", stdout=appending, status=1)
    assert path.read_bytes() == saved(short)


def test_a_replaced_file_keeps_its_mode_and_links(speechd, short):
    path, link = speechd.folder / "a.wav", speechd.folder / "link.wav"
    path.write_bytes(b"old")
    path.chmod(0o640)
    link.symlink_to("a.wav")
    speechd.run("--file", "-", "link.wav", given=saved(short))
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640
    assert soundfile.info(path).frames == len(short)


@pytest.mark.parametrize("form", ["wav", "flac", "ogg", "mp3", "spch", "npy", "png"])
def test_a_failed_write_is_named_and_keeps_the_old_file(speechd, short, form):
    speechd.run("--file", "-", "/dev/full", "--format", form, given=saved(short), status=1)
    assert "No space left" in speechd.said
    path = speechd.folder / f"a.{form}"
    path.write_bytes(b"old")
    speechd.run(
        "--file",
        "-",
        path,
        given=saved(short),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
    )
    assert "too large" in speechd.said
    assert list(speechd.folder.iterdir()) == [path] and path.read_bytes() == b"old"


@pytest.mark.parametrize("old", [None, b"old"])
def test_an_interruption_keeps_what_arrived_and_the_old_file(speechd, short, old):
    path = speechd.folder / "a.wav"
    if old:
        path.write_bytes(old)
    with subprocess.Popen(speechd.command("--file", "-", path), stdin=subprocess.PIPE) as process:
        process.stdin.write(saved(short)[:20044])
        process.stdin.flush()
        wait_for(lambda: sum(file.stat().st_size for file in speechd.folder.iterdir()) > 1000)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    result = path.with_name("a.wav.~1~") if old else path
    assert set(speechd.folder.iterdir()) == {path, result}
    assert soundfile.info(result).frames == 10000 and (not old or path.read_bytes() == old)


@pytest.mark.parametrize(
    ("mode", "expected"), [(0o600, 0o600), (0o640, 0o640), (0o444, 0o644), (0o755, 0o644)]
)
def test_a_result_is_as_private_as_its_source(fast, short, mode, expected):
    source, result = fast.folder / "in.wav", fast.folder / "out.spch"
    source.write_bytes(saved(short[:99]))
    source.chmod(mode)
    for _ in "new", "replaced":
        fast.run("--file", source, result, umask=0o22)
        assert result.stat().st_mode & 0o777 == expected
        result.chmod(0o644)


def test_a_terminal_gets_progress_but_no_binary(speechd, short):
    (speechd.folder / "a.wav").write_bytes(saved(short))
    screen, terminal = pty.openpty()
    speechd.run("--file", "a.wav", stdout=terminal, status=1)
    assert "terminal" in speechd.said
    subprocess.run(
        speechd.command("--file", "a.wav", "a.spch"),
        cwd=speechd.folder,
        stderr=terminal,
        check=True,
    )
    os.close(terminal)
    shown = b""
    while b"\n" not in shown:
        shown += os.read(screen, 4096)
    os.close(screen)
    assert b"#] 100%" in shown


def test_packets_cross_a_serial_line(speechd, short):
    expected = speechd.pipe(saved(short), "packets")
    far, line = pty.openpty()
    tty.setraw(line)
    speechd.run("--file", "-", os.ttyname(line), "--format", "packets", given=saved(short))
    with open(far, "rb") as received:
        assert received.read(len(expected)) == expected
    os.close(line)


def test_memory_is_flat(fast, speech):
    def peak(repeats):
        command = ["time", "-f", "%M", *fast.command("--file", "--raw", "s16le:16000:1")]
        raw = (speech * 32768).astype("<i2").tobytes() * repeats
        return int(
            subprocess.run(
                command, input=raw, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
            ).stderr
        )

    minute, quarter_hour = peak(9), peak(127)
    assert quarter_hour < min(minute + 1000, 40e6 / 1024)
