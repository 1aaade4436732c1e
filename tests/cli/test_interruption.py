"""A recording to standard output survives Ctrl-C."""

import array
import fcntl
import os
import signal
import subprocess
import termios

import numpy as np
import pytest

from ..harness.rig import children_of, wait_for
from ..support import ffmpeg, saved, with_sizes

AUDIO = ["wav", "flac", "ogg", "opus", "mp3", "m4a", "aac", "raw"]
FORMATS = [*AUDIO, "spch", "npy", "packets", "kiss", "png", "activity"]


def unread(pipe):
    fcntl.ioctl(pipe, termios.FIONREAD, count := array.array("i", [0]))
    return count[0]


def handles(process, stop):
    with open(f"/proc/{process.pid}/status") as status:
        caught = next(line for line in status if line.startswith("SigCgt"))
    return int(caught.split()[1], 16) >> (stop - 1) & 1


def restore_signals():
    """The program leaves alone any that it inherits as ignored, as under nohup."""
    for stop in signal.SIGINT, signal.SIGHUP:
        signal.signal(stop, signal.SIG_DFL)


def start_recording(program, data, form, **options):
    process = subprocess.Popen(
        program.command("--file", "--format", form),
        stdin=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=restore_signals,
        **options,
    )
    process.stdin.write(data)
    process.stdin.flush()
    wait_for(lambda: handles(process, signal.SIGHUP))
    return process


def interrupted(program, data, form, stop=signal.SIGINT):
    """The input stays open, and the whole group gets the signal twice, as from timeout(1)."""
    with start_recording(program, data, form, stdout=subprocess.PIPE) as process:
        os.killpg(process.pid, stop)
        os.killpg(process.pid, stop)
        result = process.stdout.read()
        assert process.wait(60) == -stop
    return result


@pytest.mark.parametrize("form", FORMATS)
def test_the_result_is_what_the_end_of_the_input_gives(fast, short, form):
    wav = with_sizes(saved(short), 0, 0)
    result, expected = interrupted(fast, wav, form), fast.pipe(wav, form)
    if form in ("ogg", "opus"):  # their serial numbers are random
        result, expected = fast.facts(result), fast.facts(expected)
    assert result == expected


@pytest.mark.parametrize(
    ("source", "stop"),
    [("-f au", signal.SIGTERM), ("-f webm -live 1", signal.SIGINT), ("-f flac", signal.SIGHUP)],
)
def test_any_source_and_any_signal_to_stop(speechd, short, source, stop):
    data = ffmpeg(short, source)
    assert interrupted(speechd, data, "spch", stop) == speechd.pipe(data, "spch")


def test_a_signal_that_reaches_ffmpeg_too_loses_nothing(fast, short):
    wav = with_sizes(saved(short), 0, 0)
    with start_recording(fast, wav, "m4a", stdout=subprocess.PIPE) as process:
        wait_for(lambda: children_of(process.pid))
        for member in *children_of(process.pid), process.pid:
            os.kill(member, signal.SIGTERM)
        assert process.stdout.read() == fast.pipe(wav, "m4a")


@pytest.mark.full
def test_a_reader_that_has_stalled_does_not_keep_the_process(fast):
    wav = saved(np.zeros(60000), subtype="PCM_U8")
    with start_recording(fast, wav, "wav", stdout=subprocess.PIPE) as process:
        wait_for(lambda: unread(process.stdout) > 30000)
        process.terminate()
        assert process.wait(20) == -signal.SIGTERM
