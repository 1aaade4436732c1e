"""TNCs for the radio mode: two Dire Wolf modems on virtual air, and a stand-in on loopback."""

import contextlib
import select
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from . import BUILD
from .audio import RATE, Audio, shifted
from .call import free_port
from .rig import Daemon, Rig, delays_ms, end_process, running_rig, settings, wait_for

FEND, FESC = b"\xc0", b"\xdb"
MODEM = """ADEVICE default
ARATE 22050
CHANNEL 0
MYCALL N0CALL
MODEM 1200
AGWPORT 0
KISSPORT {}
FULLDUP ON
TXDELAY 15
TXTAIL 3
"""


def framed(*packets: bytes, kind: bytes = b"\0") -> bytes:
    escaped = ((kind + p).replace(FESC, b"\xdb\xdd").replace(FEND, b"\xdb\xdc") for p in packets)
    return b"".join(FEND + packet + FEND for packet in escaped)


def unframed(stream: bytes) -> list[bytes]:
    """The data of each whole frame."""
    frames = (frame for frame in stream.split(FEND)[:-1] if frame)
    return [frame.replace(b"\xdb\xdc", FEND).replace(b"\xdb\xdd", FESC)[1:] for frame in frames]


class StandInTnc:
    """Keeps the packets that its one client sends, and the time of each."""

    def __init__(self, port: int = 0) -> None:
        self.listener = socket.create_server(("127.0.0.1", port))
        self.port: int = self.listener.getsockname()[1]
        self.client: socket.socket | None = None
        self.packets: list[bytes] = []
        self.times: list[float] = []
        self.running = True
        self.thread = threading.Thread(target=self._run)
        self.thread.start()

    def _run(self) -> None:
        held = b""
        while self.running:
            if not select.select([self.client or self.listener], [], [], 0.02)[0]:
                continue
            if not self.client:
                self.client = self.listener.accept()[0]
            elif data := self.client.recv(4096):
                whole, _, held = (held + data).rpartition(FEND)
                for packet in unframed(whole + FEND):
                    self.times.append(time.monotonic())
                    self.packets.append(packet)
            else:
                self.client.close()
                self.client = None

    def deliver(self, *packets: bytes) -> None:
        wait_for(lambda: self.client)
        assert self.client
        self.client.sendall(framed(*packets))

    def close(self) -> None:
        self.running = False
        self.thread.join()
        self.listener.close()
        if self.client:
            self.client.close()


def _modem_port() -> int:
    """Dire Wolf refuses the dynamic range."""
    while (port := free_port(kind=socket.SOCK_STREAM)) > 49151:
        pass
    return port


@contextlib.contextmanager
def running_modems() -> Iterator[list[int]]:
    """Gives their KISS ports. Each modem hears the other, and itself."""
    ports = [_modem_port(), _modem_port()]
    with running_rig() as air, contextlib.ExitStack() as modems:
        sink = "sink_name=air", "rate=22050", "channels=1", "norewinds=1"
        air.spawn("pactl", "load-module", "module-null-sink", *sink).wait()
        air.environment |= {"PULSE_SINK": "air", "PULSE_SOURCE": "air.monitor"}
        for port in ports:
            (path := air.folder / f"{port}.conf").write_text(MODEM.format(port))
            modems.callback(end_process, air.spawn("direwolf", "-t", 0, "-c", path))
        yield ports


@contextlib.contextmanager
def station(rig: Rig, tnc: object, *options: object, build: Path = BUILD) -> Iterator[Daemon]:
    """`tnc` is a serial line, or a port on loopback."""
    place = settings(radio={"tnc": f"127.0.0.1:{tnc}" if isinstance(tnc, int) else tnc})
    daemon = Daemon(rig, "--set", "mode=radio", *place, *options, build=build)
    with contextlib.closing(daemon):
        daemon.wait_for_audio()
        yield daemon
        assert daemon.stop() == 0, daemon.log()


def transmit(talker: Daemon, speech: Audio) -> None:
    talker.control("unmute")
    talker.rig.say(speech).wait()
    talker.control("mute")


def contact(speech: Audio, *options: object) -> tuple[Audio, Audio, dict[str, int]]:
    """Through two modems. Returns the two tracks of one clock, and the listener's packet counts."""
    with running_modems() as ports, running_rig() as near, running_rig() as far:
        far.borrow_speaker(near)
        first = settings(radio={"callsign": "N0CALL-1"})
        second = settings(radio={"callsign": "N0CALL-2"}, audio={"output": "far"})
        with (
            station(near, ports[0], *first, *options) as talker,
            station(far, ports[1], *second, *options) as listener,
        ):
            wait_for(lambda: all(end.status()["radio"]["connected"] for end in (talker, listener)))
            with near.recording() as tracks:
                transmit(talker, speech)
                time.sleep(2)
                wait_for(lambda: not listener.status()["radio"]["receiving"])
            assert talker.status()["radio"]["packets"]["received"] == 0, "it heard itself"
            return tracks[0], tracks[1], listener.status()["radio"]["packets"]


def without_lag(said: Audio, heard: Audio) -> tuple[Audio, Sequence[float]]:
    """Moves `heard` to within a second of `said`. Also gives the true delays, in seconds."""
    lag = max(np.flatnonzero(abs(heard) > 0.02)[0] - np.flatnonzero(abs(said) > 0.02)[0], 0)
    lag = max(int(lag) - RATE // 3, 0)
    moved = shifted(heard, lag, len(heard))
    return moved, [lag / RATE + ms / 1000 for ms in delays_ms(said, moved)]
