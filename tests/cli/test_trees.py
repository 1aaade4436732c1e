import fcntl
import os
import pty
import signal
import subprocess

import numpy as np
import pytest

from ..harness.rig import children_of, wait_for
from ..support import SPEECH, ffmpeg, saved


def plant(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def names(folder):
    """All files but the record of the options."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(
        str(path.relative_to(folder)) for path in files if path.stem != ".speechd-options"
    )


def test_a_tree_is_mirrored_past_bad_files_and_resumed(speechd, short):
    clips = {"a.WAV": saved(short), "x y/é.1.flac": saved(short[:9000], form="FLAC")}
    others = {"bad.wav": b"not audio at all", "notes.txt": b"words", "._a.wav": b"\0\5\x16\7"}
    top = speechd.folder / "in"
    plant(top, clips | others)
    (top / "gone.wav").symlink_to("nowhere")
    (top / "x y/loop").symlink_to("..")
    speechd.run("--file", "in/", "in/out", "--format", "npy", status=1)
    assert "in/bad.wav: " in speechd.said and "in/gone.wav: No such file" in speechd.said
    assert "2 converted, 0 already done, 2 failed, 1 not audio" in speechd.said
    assert names(top / "out") == ["a.npy", "x y/é.1.npy"]
    for result, clip in zip(names(top / "out"), clips.values(), strict=True):
        assert np.array_equal(np.load(top / "out" / result), speechd.codes(clip))
    (top / "gone.wav").unlink()
    plant(top, {"bad.wav": saved(short), "out/a.npy": b"kept"})
    speechd.run("--file", "in", "in/out", "--format", "npy")
    assert "1 converted, 2 already done, 0 failed" in speechd.said
    assert (top / "out/a.npy").read_bytes() == b"kept"


def test_empty_and_outdated_results_are_redone(speechd, short):
    plant(speechd.folder / "in", dict.fromkeys(["a.wav", "b.wav", "c.wav"], saved(short[:99])))
    plant(speechd.folder / "out", {"a.spch": b"", "b.spch": b"old", "c.spch": b"kept"})
    changed = (speechd.folder / "in/b.wav").stat().st_mtime_ns
    os.utime(speechd.folder / "out/b.spch", ns=(changed - 10**6, changed - 10**6))
    speechd.run("--file", "in", "out", "--format", "spch")
    assert "2 converted, 1 already done" in speechd.said
    starts = [(speechd.folder / f"out/{name}.spch").read_bytes()[:4] for name in "abc"]
    assert starts == [b"OggS", b"OggS", b"kept"]


def test_other_options_than_those_of_kept_results_fail(speechd, short):
    def run(*options, form="npy", status=0):
        speechd.run("--file", "in", "out", "--format", form, *options, status=status)
        assert ("other options" in speechd.said) == (status == 1)

    plant(speechd.folder, {"in/a.wav": saved(short[:99])})
    run("--codebooks", 8)
    run("--set", "codec.codebooks=8", "--threads", 1)
    run(status=1)
    assert "codec.codebooks = 8" in speechd.said
    run(form="wav")
    run("--sample-format", "f32", form="wav", status=1)
    plant(speechd.folder, {"in/b.wav": saved(short[:99])})
    run(status=1)
    assert not (speechd.folder / "out/b.npy").exists()
    (speechd.folder / "out/a.npy").unlink()
    run()
    run()


def test_a_result_has_its_sources_date_and_an_edited_one_is_kept(speechd, short):
    plant(speechd.folder / "in", dict.fromkeys(["a.wav", "b.wav"], saved(short[:99])))
    out = speechd.folder / "out"

    def run_with_date(date):
        for source in (speechd.folder / "in").iterdir():
            os.utime(source, (date, date))
        speechd.run("--file", "in", "out", "--format", "activity")
        assert (out / "a.activity").stat().st_mtime == date

    run_with_date(1e9)
    (out / "a.activity").write_text("Corrected.")
    stamped = "user.speechd.written" in os.listxattr(out / "b.activity")
    run_with_date(4e9)
    assert (out / "a.activity.~1~").read_text() == "Corrected." and "a.activity.~1~" in speechd.said
    assert (out / "b.activity.~1~").exists() != stamped


def test_a_tree_passes_over_what_has_no_sound_and_names_what_lost_some(speechd, short):
    film = "-f lavfi -i color=s=32x32:r=2:d=1 -f matroska"
    files = {
        "talk.wav": saved(short),
        "talk.mkv": ffmpeg(short, film),
        "cut.wav": saved(short)[:999],
    }
    files |= {"slides.mkv": ffmpeg(short, f"{film} -an"), "index.ts": b"export const a = 1;"}
    plant(speechd.folder / "in", files)
    speechd.run("--file", "in", "out", "--format", "spch")
    assert names(speechd.folder / "out") == ["cut.spch", "talk.mkv.spch", "talk.spch"]
    assert speechd.said.count("lacks something") == 1 and "keep in/cut.wav" in speechd.said


def test_what_a_killed_run_left_is_cleared_but_not_a_live_run_s_file(speechd, short):
    plant(speechd.folder, {"in/a.wav": saved(short[:99])})
    plant(
        speechd.folder / "out",
        dict.fromkeys(["x/.speechd-dead00", ".speechd-live00", ".mine"], b"1"),
    )
    with (speechd.folder / "out/.speechd-live00").open() as live:
        fcntl.flock(live, fcntl.LOCK_EX)
        speechd.run("--file", "in", "out", "--format", "npy")
    assert names(speechd.folder / "out") == [".mine", ".speechd-live00", "a.npy"]


def test_videos_are_converted_and_the_rest_is_named(speechd, short):
    top = speechd.folder / "in"
    plant(top, {"talk.MP4": ffmpeg(short, "-f mp4", speechd.folder), "a.xyz": b"", ".b/c.wav": b""})
    plant(top, {f"{i}.txt": b"" for i in range(25)})
    os.mkfifo(top / "pipe.wav")
    speechd.run("--file", "in", "out", "--format", "spch")
    assert names(speechd.folder / "out") == ["talk.spch"]
    for line in (
        "in/a.xyz: not audio",
        "in/.b: hidden",
        "pipe.wav: not a regular",
        "15 more files named *.txt",
    ):
        assert speechd.said.count(line) == 1


def test_no_two_files_share_a_result(speechd, short):
    plant(speechd.folder / "in", dict.fromkeys(["a.wav", "a.flac"], saved(short[:99])))
    speechd.run("--file", "in", "out", "--format", "spch")
    assert names(speechd.folder / "out") == ["a.flac.spch", "a.wav.spch"]
    plant(speechd.folder / "in", {"a.wav.ogg": saved(short[:99])})
    speechd.run("--file", "in", "again", "--format", "spch", status=1)
    assert "another file would also become" in speechd.said
    assert names(speechd.folder / "again") == ["a.flac.spch"]


def test_shards_under_gnu_parallel_cover_the_tree_once(fast, short):
    plant(fast.folder / "in", {f"{i % 3}/{i}.wav": saved(short[:99]) for i in range(30)})
    command = fast.command("--file", "in", "out{}", "--format", "npy", "--shard", "{}/3")
    subprocess.run(
        ["parallel", "--plain", "--quote", *command, ":::", "1", "2", "3"],
        cwd=fast.folder,
        env=os.environ | {"HOME": str(fast.folder)},
        check=True,
    )
    shards = [names(fast.folder / f"out{shard}") for shard in (1, 2, 3)]
    assert all(shards)
    found = sorted(name for shard in shards for name in shard)
    assert found == sorted(f"{i % 3}/{i}.npy" for i in range(30))


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("in in/. --format wav", 1, "a folder of their own"),
        ("in in/a.wav --format npy", 1, "in/a.wav"),
        ("in out", 2, "--format"),
        ("in --format npy", 2, "a folder for"),
        ("in out --format npy --shard 0/2", 2, "--shard"),
        ("in out --format npy --shard 3/2", 2, "--shard"),
        ("in/a.wav out.npy --shard 1/2", 2, "--shard"),
        ("in out --format txt", 1, "--fetch"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(speechd, arguments, status, cause):
    plant(speechd.folder, {"in/a.wav": saved(np.zeros(9))})
    speechd.run("--file", *arguments.split(), status=status)
    assert cause in speechd.said
    assert names(speechd.folder) == ["in/a.wav"]


def test_a_dead_worker_is_replaced_and_a_stop_leaves_no_half_file(fast, speech):
    plant(fast.folder / "in", dict.fromkeys(["a.wav", "b.wav"], saved(np.tile(speech, 30))))
    command = fast.command("--file", "in", "out", "--format", "wav", "--cpu", "c", "--threads", 1)
    out, (screen, terminal) = fast.folder / "out", pty.openpty()
    with subprocess.Popen(command, cwd=fast.folder, stderr=terminal) as process:
        wait_for(lambda: children_of(process.pid) and names(out))
        first = names(out)
        os.kill(children_of(process.pid)[0], signal.SIGTERM)
        wait_for(lambda: names(out) not in ([], first))
        process.terminate()
    wait_for(lambda: not names(out))
    shown = os.read(screen, 1 << 16).decode()
    assert "0 of 2 files" in shown and "in/a.wav: its worker ended: Terminated" in shown
    assert "real time" not in shown


@pytest.mark.parametrize("quiet", [False, True])
def test_a_terminal_shows_progress_unless_quiet(fast, quiet):
    screen, terminal = pty.openpty()
    command = fast.command("--file", SPEECH, "a.spch", *["-q"] * quiet)
    subprocess.run(command, cwd=fast.folder, stderr=terminal, check=True)
    os.write(terminal, b"\n")
    assert (b"real time" in os.read(screen, 1 << 16)) != quiet
