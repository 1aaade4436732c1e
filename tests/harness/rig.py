"""A private PulseAudio server with a virtual microphone and speaker, and a daemon to run on it.

One recording holds what the microphone was fed (left) and what the speaker played (right) on one
clock, so their offset is the true round trip. The source `open_mic` hears the speaker as well.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from . import BUILD
from .audio import RATE, Audio, delay_of, shifted


def wait_for(condition: Callable[[], object], seconds: float = 20) -> float:
    """Returns how long it took."""
    began = time.monotonic()
    while not condition():
        if time.monotonic() - began > seconds:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(0.02)
    return time.monotonic() - began


def end_process(process: subprocess.Popen[bytes] | None) -> None:
    if process:
        process.kill()
        process.wait()


class Rig:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="rig"))
        self.server: subprocess.Popen[bytes] | None = None
        (self.folder / "alsa.conf").write_text(
            "pcm.default { type pulse }\npcm.headset { type pulse }\n"
        )
        self.environment = os.environ | {
            "HOME": str(self.folder),
            "XDG_RUNTIME_DIR": str(self.folder),
            "PULSE_SERVER": f"unix:{self.folder}/pulse.sock",
            "PULSE_SOURCE": "mic",
            "PULSE_SINK": "spk",
            "ALSA_CONFIG_PATH": str(self.folder / "alsa.conf"),
            "JACK_DEFAULT_SERVER": self.folder.name,
        }

    def borrow_speaker(self, other: "Rig") -> None:
        """Adds the device "far", which plays on the other rig's speaker."""
        server = other.environment["PULSE_SERVER"]
        with (self.folder / "alsa.conf").open("a") as devices:
            devices.write(f'pcm.far {{ type pulse server "{server}" device spk }}\n')

    def spawn(self, *command: object, log: str = "rig.log") -> subprocess.Popen[bytes]:
        with (self.folder / log).open("ab") as out:
            return subprocess.Popen(
                [str(word) for word in command], env=self.environment, stdout=out, stderr=out
            )

    def start_server(self) -> None:
        remap = "channels=1 channel_map=mono remix=no master_channel_map"
        modules = [
            f"native-protocol-unix socket={self.folder}/pulse.sock auth-anonymous=1",
            f"null-sink sink_name=rig rate={RATE} format=float32le channels=2 norewinds=1",
            f"remap-sink sink_name=feed master=rig {remap}=left",
            f"remap-source source_name=mic master=rig.monitor {remap}=left",
            f"remap-sink sink_name=spk master=rig {remap}=right",
            "remap-source source_name=open_mic master=rig.monitor channels=1 channel_map=mono",
        ]
        loads = [f"--load=module-{module}" for module in modules]
        self.server = self.spawn(
            "pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm", *loads
        )
        wait_for(lambda: self.spawn("pactl", "get-sink-mute", "spk").wait() == 0)

    def close(self) -> None:
        end_process(self.server)
        shutil.rmtree(self.folder)

    def say(self, audio: Audio) -> subprocess.Popen[bytes]:
        (self.folder / "said.wav").unlink(missing_ok=True)  # it may still be playing
        soundfile.write(self.folder / "said.wav", audio, RATE, "FLOAT")
        return self.spawn("paplay", "-d", "feed", "--latency-msec=500", self.folder / "said.wav")

    @contextlib.contextmanager
    def recording(self) -> Iterator[list[Audio]]:
        """The list gets the microphone's track and the speaker's when the block ends."""
        path, tracks = self.folder / "both.raw", list[Audio]()
        path.unlink(missing_ok=True)
        options = [
            f"--rate={RATE}",
            "--channels=2",
            "--format=float32le",
            "--latency-msec=200",
            "--raw",
        ]
        recorder = self.spawn("parec", "-d", "rig.monitor", *options, path)
        try:
            wait_for(lambda: path.exists() and path.stat().st_size)
            yield tracks
            time.sleep(1)
        finally:
            recorder.terminate()
            recorder.wait()
        samples = np.fromfile(path, "<f4").astype(np.float64)
        tracks += list(samples[: len(samples) // 2 * 2].reshape(-1, 2).T)

    def round_trip(self, audio: Audio) -> tuple[Audio, Audio]:
        with self.recording() as tracks:
            self.say(audio).wait()
        return tracks[0], tracks[1]


@contextlib.contextmanager
def running_rig() -> Iterator[Rig]:
    with contextlib.closing(Rig()) as rig:
        rig.start_server()
        yield rig


def _fields(stat: Path) -> list[str]:
    """What follows a process's name, or nothing if it has ended."""
    try:
        return stat.read_text().rpartition(")")[2].split()
    except OSError:
        return []


def children_of(parent: int) -> list[int]:
    stats = (path / "stat" for path in Path("/proc").iterdir() if path.name.isdigit())
    return [int(stat.parent.name) for stat in stats if _fields(stat)[1:2] == [str(parent)]]


def settings(**groups: dict[str, object]) -> list[str]:
    """--set options, as from link={"redundancy": 1}."""
    pairs = (
        (f"{group}.{key}", value) for group, keys in groups.items() for key, value in keys.items()
    )
    return [word for key, value in pairs for word in ("--set", f"{key}={value}")]


class Daemon:
    def __init__(self, rig: Rig, *options: object, build: Path = BUILD) -> None:
        self.rig, self.build, self.options = rig, build, options
        (rig.folder / "speechd.log").unlink(missing_ok=True)
        self.process = rig.spawn(build / "speechd", "-c", os.devnull, *options, log="speechd.log")

    def control(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        command = [str(word) for word in (self.build / "speechctl", "-c", os.devnull, *arguments)]
        return subprocess.run(command, env=self.rig.environment, capture_output=True, text=True)

    def status(self) -> dict[str, Any]:
        wait_for(lambda: (self.rig.folder / "speechd/control.sock").exists())
        status: dict[str, Any] = json.loads(self.control("status", "--json").stdout)
        return status

    def processes(self) -> list[int]:
        """The daemon, and its audio process if there is one."""
        return [self.process.pid, *children_of(self.process.pid)]

    def processor_seconds(self) -> float:
        ticks = (
            sum(map(int, _fields(Path(f"/proc/{pid}/stat"))[11:15])) for pid in self.processes()
        )
        return sum(ticks) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> list[float]:
        return [
            int(_fields(Path(f"/proc/{pid}/stat"))[21]) * os.sysconf("SC_PAGESIZE") / 1e6
            for pid in self.processes()
        ]

    def log(self) -> str:
        return (self.rig.folder / "speechd.log").read_text()

    def wait_for_audio(self, seconds: float = 20) -> None:
        wait_for(lambda: "audio is running" in self.log(), seconds)
        time.sleep(0.5)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        return self.process.wait(10)

    def close(self) -> None:
        end_process(self.process)


def delays_ms(said: Audio, heard: Audio, window_seconds: int = 5) -> list[float]:
    """The delay in each window of speech."""
    size = window_seconds * RATE
    first, last = np.flatnonzero(said)[[0, -1]]
    starts = range(first, max(last - size, first) + 1, size)
    return [
        1000 * delay_of(said[s : s + size], heard[s : s + size + RATE], RATE) / RATE for s in starts
    ]


def aligned(said: Audio, heard: Audio) -> tuple[Audio, Audio]:
    first, last = np.flatnonzero(said)[[0, -1]]
    return said[first:last], shifted(heard, first + delay_of(said, heard, RATE), last - first)


def realigned(said: Audio, heard: Audio, window_seconds: int = 4) -> tuple[Audio, Audio]:
    """As aligned(), but window by window, since a jitter buffer changes the delay."""
    size, first = window_seconds * RATE, np.flatnonzero(said)[0]
    delays = enumerate(delays_ms(said, heard, window_seconds))
    pieces = np.concatenate(
        [shifted(heard, first + i * size + round(ms * RATE / 1000), size) for i, ms in delays]
    )
    return shifted(said, first, len(pieces)), pieces


def with_room_noise(audio: Audio) -> Audio:
    """The codec never makes digital silence of this, so any in the result is a dropout."""
    return audio + np.random.default_rng(0).normal(0, 5e-4, len(audio))


def dropouts(said: Audio, heard: Audio) -> int:
    """Counts runs of 2 ms or more of digital silence, for audio made by with_room_noise()."""
    silent = aligned(said, heard)[1][RATE // 5 : -RATE // 5] == 0
    edges = np.flatnonzero(np.diff(silent, prepend=False, append=False))
    return int((edges[1::2] - edges[::2] >= RATE // 500).sum())
