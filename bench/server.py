"""How the servers bear many clients at once."""

import io
import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import soundfile

from tests.harness import hub
from tests.harness.audio import RATE
from tests.harness.server import Server, mixed_requests, running_server

from .measure import Setup, print_table

CLIENTS, REQUESTS = 32, 1000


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
