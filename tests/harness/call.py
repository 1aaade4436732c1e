"""Two daemons on two rigs, joined by a relay on loopback that can spoil the network.

Each daemon plays on the other's rig. So one rig's recording holds what went into one daemon and
what came out of the other, on one clock, while each daemon's two devices run on different clocks.
"""

import contextlib
import heapq
import select
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import BUILD
from .audio import Audio
from .rig import Daemon, Rig, running_rig, settings, wait_for
from .room import echoing

# Given a packet, returns the packets to deliver and each one's delay in seconds.
Network = Callable[[bytes], list[tuple[float, bytes]]]


def clean(packet: bytes) -> list[tuple[float, bytes]]:
    return [(0, packet)]


def _bound(host: str, kind: int = socket.SOCK_DGRAM) -> socket.socket:
    bound = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, kind)
    bound.bind((host, 0))
    return bound


def free_port(host: str = "127.0.0.1", kind: int = socket.SOCK_DGRAM) -> int:
    with _bound(host, kind) as probe:
        return int(probe.getsockname()[1])


class Relay:
    """`networks[0]` treats the packets from end 0, and `seen[0]` keeps them."""

    def __init__(self, host: str) -> None:
        self.host = host
        self.sockets = [_bound(host), _bound(host)]
        self.ports = [free_port(host), free_port(host)]
        self.networks: list[Network] = [clean, clean]
        self.seen: list[list[bytes]] = [[], []]
        self.running = True
        self.thread = threading.Thread(target=self._run)
        self.thread.start()

    def addresses(self, end: int) -> dict[str, object]:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return {
            "listen": f"{host}:{self.ports[end]}",
            "peer": f"{host}:{self.sockets[end].getsockname()[1]}",
        }

    def deliver(self, end: int, packet: bytes) -> None:
        self.sockets[end].sendto(packet, (self.host, self.ports[end]))

    def _run(self) -> None:
        waiting: list[tuple[float, int, bytes]] = []
        while self.running:
            pause = max(0, waiting[0][0] - time.monotonic()) if waiting else 0.05
            for ready in select.select(self.sockets, [], [], pause)[0]:
                end, packet = self.sockets.index(ready), ready.recv(2048)
                self.seen[end].append(packet)
                for delay, copy in self.networks[end](packet):
                    heapq.heappush(waiting, (time.monotonic() + delay, 1 - end, copy))
            while waiting and waiting[0][0] <= time.monotonic():
                self.deliver(*heapq.heappop(waiting)[1:])

    def close(self) -> None:
        self.running = False
        self.thread.join()
        for each in self.sockets:
            each.close()


@dataclass
class Call:
    rigs: list[Rig]
    relay: Relay
    ends: list[Daemon]

    def restart(self, end: int, *options: object) -> None:
        old = self.ends[end]
        old.close()
        self.ends[end] = Daemon(old.rig, *old.options, *options, build=old.build)
        self.ends[end].wait_for_audio()

    def wait_until_connected(self) -> None:
        wait_for(lambda: all(end.status()["link"]["connected"] for end in self.ends))


def write_key(path: Path) -> Path:
    path.touch(0o600)
    path.write_bytes(subprocess.check_output([BUILD / "speechctl", "keygen"]))
    return path


@contextlib.contextmanager
def running_call(
    *options: object,
    keyed: bool = True,
    host: str = "127.0.0.1",
    build: Path = BUILD,
    environment: dict[str, str] | None = None,
) -> Iterator[Call]:
    with running_rig() as near, running_rig() as far, contextlib.closing(Relay(host)) as relay:
        call = Call([near, far], relay, [])
        key = write_key(near.folder / "key") if keyed else ""
        try:
            for end, rig in enumerate(call.rigs):
                rig.borrow_speaker(call.rigs[1 - end])
                rig.environment |= environment or {}
                own = settings(
                    audio={"output": "far"}, link={"key_file": key, **relay.addresses(end)}
                )
                call.ends.append(Daemon(rig, "--set", "mode=link", *own, *options, build=build))
            for daemon in call.ends:
                daemon.wait_for_audio()
            call.wait_until_connected()
            yield call
        finally:
            for daemon in call.ends:
                daemon.close()


def echo_decibels(speech: Audio, *options: object, delay: float = 0, drift_ppm: int = 0) -> float:
    """How loud a talker's own voice comes back from an end whose microphone hears its speaker."""
    with running_call(*options) as call, echoing(call.rigs[1], delay, drift_ppm):
        call.restart(1, *settings(audio={"output": "default"}))
        call.restart(0, *settings(audio={"output": "default"}, link={"cancel_echo": "false"}))
        call.wait_until_connected()
        said, heard = call.rigs[0].round_trip(speech)
    settled = slice(len(said) // 2, None)
    return float(
        10 * np.log10((np.mean(heard[settled] ** 2) + 1e-12) / np.mean(said[settled] ** 2))
    )
