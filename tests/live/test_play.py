"""--play, on a terminal and a virtual speaker."""

import contextlib
import fcntl
import os
import select
import subprocess
import termios

import numpy as np
import pytest

from ..harness.audio import delay_of, shifted
from ..harness.rig import end_process, wait_for
from ..support import SPEECH, likeness, saved


class Terminal:
    def __init__(self, command, environment):
        self.ours, self.theirs = os.openpty()
        self.text = ""
        self.process = subprocess.Popen(
            command,
            env=environment,
            stdin=self.theirs,
            stderr=self.theirs,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def shows(self, wanted):
        while select.select([self.ours], [], [], 0)[0]:
            self.text += os.read(self.ours, 4096).decode(errors="replace")
        return wanted in self.text

    def press(self, keys, wanted):
        self.text = ""
        os.write(self.ours, keys.encode())
        wait_for(lambda: self.shows(wanted))

    def echoes(self):
        return bool(termios.tcgetattr(self.ours)[3] & termios.ECHO)

    def close(self):
        end_process(self.process)
        os.close(self.ours)
        os.close(self.theirs)


@pytest.mark.parametrize("form", ["spch", "wav"])
def test_any_input_is_played_to_its_end(fast, rig, speech, form):
    source = saved(speech) if form == "wav" else fast.pipe(saved(speech), form)
    options = "--start", 1, "--duration", 2, "--set", "audio.latency_ms=200"
    with rig.recording() as tracks:
        fast.run("--play", *options, given=source, env=rig.environment, start_new_session=True)
    wanted, played = speech[16000:48000], tracks[1]
    played = shifted(played, delay_of(wanted, played, len(played)), len(wanted))
    assert fast.said == "" and likeness(wanted, played) > (0.95 if form == "wav" else 0.75)


@pytest.mark.parametrize(("key", "status"), [("q", 0), ("\x03", -2)])
def test_keys_pause_and_seek_and_the_terminal_is_restored(fast, rig, key, status):
    chapters = "--tag", "CHAPTER001=2:00", "--tag", "CHAPTER001NAME=Late"
    codes = fast.codes(SPEECH.read_bytes())
    np.save(fast.folder / "a.npy", np.resize(codes, (2000, 16)))
    fast.run("--file", "a.npy", "a.spch", *chapters)
    command = fast.command("--play", fast.folder / "a.spch")
    with contextlib.closing(Terminal(command, rig.environment)) as terminal:
        terminal.press("", "0:00")
        assert "space pauses" in terminal.text and not terminal.echoes()
        terminal.press(" n", "2:00  paused  Late")
        terminal.press("\x1b[C", "2:05  paused")
        terminal.press("\x1b[B", "1:05  paused")
        terminal.press(" ", "1:06")
        terminal.press(key, "")
        assert terminal.process.wait(20) == status and terminal.echoes()


def test_a_missing_device_or_file_is_named(fast, rig):
    fast.run("--play", SPEECH, "--set", "audio.output=nowhere", env=rig.environment, status=1)
    assert 'no output device "nowhere"' in fast.said
    fast.run("--play", "absent.spch", env=rig.environment, status=1)
    assert "absent.spch: cannot open" in fast.said
