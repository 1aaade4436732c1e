"""A daemon that serves on loopback, and clients for it."""

import contextlib
import http.client
import json
import socket
from collections.abc import Iterator
from pathlib import Path

from . import BUILD
from .call import free_port
from .rig import Daemon, Rig, settings


class Server(Daemon):
    def __init__(self, rig: Rig, *options: object, build: Path = BUILD) -> None:
        self.port, self.wyoming_port = (free_port(kind=socket.SOCK_STREAM) for _ in range(2))
        self.url = f"http://127.0.0.1:{self.port}"
        addresses = settings(
            http={"listen": f"127.0.0.1:{self.port}"},
            wyoming={"listen": f"127.0.0.1:{self.wyoming_port}"},
        )
        super().__init__(rig, "--set", "mode=serve", *addresses, *options, build=build)

    def request(self, path: str, body: bytes | None = None, **headers: str) -> tuple[int, bytes]:
        with contextlib.closing(
            http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        ) as client:
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            client.request("GET" if body is None else "POST", path, body, named)
            reply = client.getresponse()
            return reply.status, reply.read()

    def transcribe(self, file: bytes) -> str:
        return str(json.loads(self.request("/v1/audio/transcriptions", file)[1])["text"])

    def wyoming(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.wyoming_port), timeout=60)

    def describe(self) -> bytes:
        with self.wyoming() as client, client.makefile("rb") as replies:
            client.sendall(b'{"type": "describe"}\n')
            return replies.read(json.loads(replies.readline())["data_length"])


@contextlib.contextmanager
def running_server(*options: object, build: Path = BUILD) -> Iterator[Server]:
    with (
        contextlib.closing(Rig()) as rig,
        contextlib.closing(Server(rig, *options, build=build)) as server,
    ):
        server.status()
        yield server


def mixed_requests(server: Server, wav: bytes) -> list[tuple[str, bytes]]:
    speech = {"input": "The train to the coast leaves at noon. Do not be late.", "voice": "alloy"}
    return [
        ("/v1/audio/speech", json.dumps(speech).encode()),
        ("/v1/audio/transcriptions", wav),
        ("/v1/audio/encode", wav),
        ("/v1/audio/decode", server.request("/v1/audio/encode", wav)[1]),
    ]
