"""A virtual room in which a rig's microphone hears its speaker, late or on another clock."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .rig import Rig

SPEAKER_RATE = 40000  # one hertz more is 25 ppm


def _carry(speaker: Path, microphone: Path, delay: float) -> None:
    line = np.zeros(round(delay * SPEAKER_RATE), np.float32)
    with speaker.open("rb", 0) as played, microphone.open("wb", 0) as heard:
        # The server reads the microphone only while someone records, so the rest is dropped.
        os.set_blocking(heard.fileno(), False)
        while samples := played.read(4096):
            line = np.append(line, np.frombuffer(samples, np.float32) / 2)
            heard.write(line[: len(samples) // 4].tobytes())
            line = line[len(samples) // 4 :]


@contextlib.contextmanager
def echoing(rig: Rig, delay: float = 0, drift_ppm: int = 0) -> Iterator[None]:
    """For daemons started within. The microphone claims a rate that it does not keep."""
    speaker, microphone = rig.folder / "speaker", rig.folder / "microphone"
    claimed = round(SPEAKER_RATE * (1 + 1e-6 * drift_ppm))
    for module in (
        f"sink sink_name=room file={speaker} rate={SPEAKER_RATE} use_system_clock_for_timing=1",
        f"source source_name=ear file={microphone} rate={claimed}",
    ):
        words = f"module-pipe-{module} format=float32le channels=1".split()
        assert rig.spawn("pactl", "load-module", *words).wait() == 0
    rig.environment |= {"PULSE_SINK": "room", "PULSE_SOURCE": "ear"}
    air = threading.Thread(target=_carry, args=(speaker, microphone, delay), daemon=True)
    air.start()
    try:
        yield
    finally:
        rig.spawn("pactl", "unload-module", "module-pipe-sink").wait()
        air.join()
