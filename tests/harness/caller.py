"""Callers of a room, written from docs/link.md, and rooms of real daemons."""

import contextlib
import ctypes
import os
import socket
import struct
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from . import BUILD, ROOT
from .call import free_port, write_key
from .rig import Daemon, Rig, running_rig, settings, wait_for

SODIUM = ctypes.CDLL("libsodium.so.23")
NAME, ROSTER, RING, REPEATS, LEAVE = range(24, 29)
HEADERS = 28  # IPv4's and UDP's

with safe_open(ROOT / "models/builtin-2/model.safetensors", "np") as _model:
    MODEL = bytes.fromhex(_model.metadata()["id"][:8])


def _seal(plain: bytes, header: bytes, nonce: bytes, key: bytes) -> bytes:
    out, size = ctypes.create_string_buffer(len(plain) + 16), ctypes.c_ulonglong
    encrypt = SODIUM.crypto_aead_xchacha20poly1305_ietf_encrypt
    encrypt(out, None, plain, size(len(plain)), header, size(len(header)), None, nonce, key)
    return header + out.raw


def _open(packet: bytes, header: int, nonce: bytes, key: bytes) -> bytes | None:
    out, size = ctypes.create_string_buffer(len(packet) - header - 16), ctypes.c_ulonglong
    decrypt, sealed = SODIUM.crypto_aead_xchacha20poly1305_ietf_decrypt, packet[header:]
    failed = decrypt(out, None, None, sealed, size(len(sealed)), packet, size(header), nonce, key)
    return None if failed else out.raw


def _nonce(session: bytes, counter: int) -> bytes:
    return session + counter.to_bytes(6, "big") + bytes(6)


class Caller:
    """It keeps the briefs that it gets as (topic, body, size on the wire)."""

    def __init__(self, port: int, key: Path, name: str) -> None:
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.connect(("127.0.0.1", port))
        self.socket.setblocking(False)
        self.key, self.name = bytes.fromhex(key.read_text()), name
        self.session, self.counter, self.frame = os.urandom(12), 0, 0
        self.host, self.host_counter, self.refusal = b"", 0, 0
        self.briefs: list[tuple[int, bytes, int]] = []
        self.sent: list[bytes] = []

    def _send(self, header: bytes, body: bytes) -> None:
        self.sent.append(_seal(body, header, _nonce(self.session, self.counter), self.key))
        self.socket.send(self.sent[-1])
        self.counter += 1

    def _packet(self, count: int, flags: int, rest: bytes) -> None:
        times = self.counter % 2**16, self.frame * 1280 % 2**32
        header = struct.pack(">BBHI4sBB", 0x80, 96, *times, self.session[:4], 1, 1)
        header += self.session[4:] + struct.pack(">I", self.counter >> 16)
        self._send(header, MODEL + struct.pack(">BBH", 16, count, flags) + rest)

    def hello(self, echo: bytes = bytes(12)) -> None:
        self._packet(0, 0, bytes(12) + echo)

    def brief(self, topic: int, body: bytes = b"") -> None:
        self._send(struct.pack(">BH", 0xC0 | topic, self.counter % 2**16), body)

    def say(self, codes: NDArray[np.int16], quiet: bool = False) -> None:
        self.frame += 1
        self._packet(1, quiet, np.packbits(codes[:, None] >> np.arange(9, -1, -1) & 1).tobytes())

    def _take_hello(self, packet: bytes) -> None:
        session, counter = (
            packet[8:12] + packet[14:22],
            int.from_bytes(packet[22:26] + packet[2:4], "big"),
        )
        body = _open(packet, 26, _nonce(session, counter), self.key)
        assert body
        self.refusal = body[7] >> 2 & 7
        if not self.refusal:
            self.host, self.host_counter = session, counter
        if body[7] & 1:
            self.hello(body[8:20])
            self.brief(NAME, self.name.encode())

    def poll(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while packet := self.socket.recv(1024):
                if packet[0] < 0xC0:
                    self._take_hello(packet)
                    continue
                ahead = int.from_bytes(packet[1:3], "big") - self.host_counter
                self.host_counter += (ahead + 2**15) % 2**16 - 2**15
                body = _open(packet, 3, _nonce(self.host, self.host_counter), self.key)
                assert body is not None
                self.briefs.append((packet[0] & 63, body, len(packet) + HEADERS))

    def join(self) -> bool:
        """False if it is refused."""

        def answered() -> bool:
            self.hello()
            time.sleep(0.06)
            self.poll()
            return bool(self.refusal or self.briefs)

        wait_for(answered)
        return not self.refusal

    def talkers(self) -> set[int]:
        """Those whose frames it has had since the last call."""
        self.poll()
        heard = {topic % 32 for topic, _, _ in self.briefs if topic % 32 <= 16}
        self.briefs.clear()
        return heard

    def close(self) -> None:
        self.socket.close()


class Meeting:
    """A host, and callers that each have their own rig."""

    def __init__(
        self, stack: contextlib.ExitStack, options: tuple[object, ...], build: Path
    ) -> None:
        self.stack, self.options, self.build, self.port = stack, options, build, free_port()
        self.key = write_key(self.rig(False).folder / "key")

    def rig(self, with_devices: bool) -> Rig:
        return self.stack.enter_context(
            running_rig() if with_devices else contextlib.closing(Rig())
        )

    def start(self, rig: Rig, mode: str, link: dict[str, object], *more: object) -> Daemon:
        own = "--set", f"mode={mode}", *settings(link={"key_file": self.key, **link})
        daemon = Daemon(rig, *own, *self.options, *more, build=self.build)
        self.stack.callback(daemon.close)
        daemon.status()
        return daemon

    def host(self, mode: str, *more: object) -> Daemon:
        link: dict[str, object] = {
            "listen": f"127.0.0.1:{self.port}",
            "room": "true",
            "name": "Host",
        }
        return self.start(self.rig(mode == "link"), mode, link, *more)

    def guest(self, name: str, *more: object, rig: Rig | None = None, port: int = 0) -> Daemon:
        link: dict[str, object] = {"peer": f"127.0.0.1:{port or self.port}", "name": name}
        return self.start(rig or self.rig(True), "link", link, *more)

    def caller(self, name: str) -> Caller:
        return self.stack.enter_context(contextlib.closing(Caller(self.port, self.key, name)))


@contextlib.contextmanager
def meeting(*options: object, build: Path = BUILD) -> Iterator[Meeting]:
    with contextlib.ExitStack() as stack:
        yield Meeting(stack, options, build)


def members(daemon: Daemon) -> dict[str, bool]:
    """Whether each is talking."""
    status = daemon.status()
    room = (status["link"] or status["relay"])["room"] or {"members": []}
    return {member["name"]: member["talking"] for member in room["members"]}
