"""A daemon that serves on loopback, and how it bears many clients at once."""

import contextlib
import http.client
import io
import json
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import soundfile

from . import hub
from .call import free_port
from .measure import BUILD, RATE, Setup, print_table
from .rig import Daemon, Rig, settings

CLIENTS, REQUESTS = 32, 1000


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


def _watch(server: Server, done: threading.Event) -> list[float]:
    """Returns the longest waits for /health and for describe."""
    worst = [0.0, 0.0]
    while not done.wait(0.05):
        for index, ask in enumerate([lambda: server.request("/health")[1], server.describe]):
            began = time.monotonic()
            assert json.loads(ask())
            worst[index] = max(worst[index], time.monotonic() - began)
    return worst


def _round(server: Server, requests: list[tuple[str, bytes]]) -> list[object]:
    def ask(index: int) -> int:
        status = server.request(*requests[index % len(requests)])[0]
        time.sleep(1 if status == 503 else 0)  # as Retry-After says
        return status

    done, began = threading.Event(), time.monotonic()
    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        watcher = pool.submit(_watch, server, done)
        try:
            counts = Counter(pool.map(ask, range(REQUESTS)))
        finally:
            done.set()
    return [
        counts.pop(200, 0),
        counts.pop(503, 0),
        counts.total(),
        f"{time.monotonic() - began:.0f}",
        *(f"{1000 * wait:.0f}" for wait in watcher.result()),
        f"{server.megabytes()[0]:.0f}",
    ]


def load(setup: Setup) -> None:
    soundfile.write(wav := io.BytesIO(), setup.clips[0][: 4 * RATE], RATE, format="WAV")
    with running_server(
        "--model", hub.find("whisper-tiny"), "--set", "voice.command=espeak-ng --stdout"
    ) as server:
        requests = mixed_requests(server, wav.getvalue())
        print_table(
            [
                "Round",
                "Served",
                "503",
                "Other",
                "Seconds",
                "Slowest /health, ms",
                "describe, ms",
                "MB after",
            ],
            ([number, *_round(server, requests)] for number in range(1, 7)),
        )
