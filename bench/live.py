"""The daemon's delay, dropouts and recovery, on the virtual devices of rig.py."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing

import numpy as np

from tests.harness.audio import RATE, Audio, intelligibility
from tests.harness.rig import (
    Daemon,
    Rig,
    aligned,
    delays_ms,
    dropouts,
    end_process,
    running_rig,
    wait_for,
    with_room_noise,
)

from .measure import Setup, print_table

SECONDS, OUTAGE_SECONDS = 60, 15


def _row(name: str, speech: Audio, options: list[str]) -> list[object]:
    with running_rig() as rig, closing(Daemon(rig, *options)) as daemon:
        daemon.wait_for_audio()
        said, heard = rig.round_trip(speech)
    delays = delays_ms(said, heard)
    return [
        name,
        f"{min(delays):.0f} to {max(delays):.0f}",
        dropouts(said, heard),
        f"{intelligibility(*aligned(said, heard)):.3f}",
    ]


def live(setup: Setup) -> None:
    speech = with_room_noise(np.resize(np.concatenate(setup.clips), SECONDS * RATE))
    devices = {
        "16 kHz mono": [],
        "48 kHz stereo": ["--set", "audio.rate=48000", "--set", "audio.channels=2"],
    }
    rows = (_row(name, speech, setup.options + settings) for name, settings in devices.items())
    print_table(["Devices", "Microphone to speaker, ms", f"Dropouts in {SECONDS} s", "STOI"], rows)


def _seconds_until(daemon: Daemon, running: bool) -> float:
    return wait_for(lambda: daemon.status()["audio"]["running"] == running)


def _timed(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return time.monotonic() - began


def _faults(rig: Rig, daemon: Daemon) -> Iterator[tuple[str, str]]:
    """Each fault lasts long enough for the back-off to reach its longest."""
    time.sleep(OUTAGE_SECONDS)
    yield "Processor use without a server", f"{daemon.processor_seconds() / OUTAGE_SECONDS:.1%}"
    rig.start_server()
    yield "Running, after an absent server starts", f"{_seconds_until(daemon, True):.2f} s"
    end_process(rig.server)
    time.sleep(OUTAGE_SECONDS)
    rig.start_server()
    yield "Running, after a killed server restarts", f"{_seconds_until(daemon, True):.2f} s"
    assert rig.server
    rig.server.send_signal(signal.SIGSTOP)
    time.sleep(OUTAGE_SECONDS)
    rig.server.send_signal(signal.SIGCONT)
    yield "Running, after a frozen server thaws", f"{_seconds_until(daemon, True):.2f} s"
    yield "Log lines for all three", str(daemon.log().count("\n"))
    yield (
        "`speechctl mute`, start to end",
        f"{1000 * _timed(lambda: daemon.control('mute')):.0f} ms",
    )
    rig.server.send_signal(signal.SIGSTOP)
    yield "SIGTERM, with the server frozen", f"{_timed(daemon.stop):.2f} s"


def recovery(setup: Setup) -> None:
    with closing(Rig()) as rig, closing(Daemon(rig, *setup.options)) as daemon:
        print_table(["What", "Measured"], _faults(rig, daemon))
