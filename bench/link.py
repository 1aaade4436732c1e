"""The voice link with its default settings and a key, between two rigs."""

import time
from collections.abc import Callable

import numpy as np

from tests.harness import networks
from tests.harness.audio import RATE, Audio, intelligibility
from tests.harness.call import Network, clean, echo_decibels, running_call
from tests.harness.rig import delays_ms, realigned, settings, with_room_noise

from .measure import Setup, print_table
from .opus_fec import Opus

SECONDS = 40
IP_AND_UDP = 28

NETWORKS: dict[str, Callable[[Callable[[], float]], Network]] = {
    "Clean": lambda _: clean,
    "20% random loss": lambda _: networks.random_loss(0.2),
    "15% loss in bursts of 3": lambda _: networks.bursts(0.15, 3),
    "0 to 60 ms of jitter": lambda _: networks.jitter(0.06),
    "The same, 20% duplicated": lambda _: networks.jitter(0.06, 0.2),
    "A 10 s outage": lambda clock: networks.outage(12, 10, clock),
}


def _speech(setup: Setup, seconds: int) -> Audio:
    """Every fifth clip, for a range of voices."""
    return with_room_noise(np.resize(np.concatenate(setup.clips[::5]), seconds * RATE + 1))


def _row(name: str, speech: Audio, setup: Setup) -> list[object]:
    with running_call(*setup.options) as call, call.rigs[0].recording() as tracks:
        call.relay.networks[0] = NETWORKS[name](time.monotonic)
        call.rigs[0].say(speech).wait()
    delay = np.median(delays_ms(tracks[0], tracks[1]))
    said, heard = realigned(tracks[0], tracks[1])
    opus = Opus(12000)
    theirs = opus.send(speech, NETWORKS[name](lambda: opus.seconds))
    end = slice(-12 * RATE, None)
    marks = [(said, heard), (speech, theirs), (said[end], heard[end]), (speech[end], theirs[end])]
    return [name, f"{delay:.0f}", *(f"{intelligibility(*pair):.3f}" for pair in marks)]


def _wire_row(name: str, speech: Audio, *options: object) -> list[object]:
    with running_call(*options, keyed=name != "No key") as call:
        rates = []
        for audio in (speech, with_room_noise(np.zeros(len(speech)))):
            talker = call.rigs[0].say(audio)
            time.sleep(2)
            first, began = len(call.relay.seen[0]), time.monotonic()
            talker.wait()
            rates.append(
                8
                * sum(len(p) + IP_AND_UDP for p in call.relay.seen[0][first:])
                / (time.monotonic() - began)
            )
        return [name, max(map(len, call.relay.seen[0])), *(f"{rate:.0f}" for rate in rates)]


def link(setup: Setup) -> None:
    speech = _speech(setup, SECONDS)
    columns = ["Network", "Mouth to ear, ms", "STOI", "Opus", "STOI of the last 12 s", "Opus"]
    print_table(columns, (_row(name, speech, setup) for name in NETWORKS))
    least = settings(codec={"codebooks": 8}, link={"redundancy": 0})
    choices = {
        "Defaults, with a key": [],
        "No key": [],
        "`link.packet_ms = 480`, with a key": settings(link={"packet_ms": 480}),
        "8 codebooks, no redundancy, with a key": least,
    }
    rows = (
        _wire_row(name, speech[: 12 * RATE], *setup.options, *options)
        for name, options in choices.items()
    )
    print_table(["Settings", "Largest packet, bytes", "Speech, bit/s on the wire", "Pauses"], rows)


def echo(setup: Setup) -> None:
    speech = _speech(setup, 20)

    def row(state: str, delay_ms: int, drift_ppm: int) -> list[object]:
        options = *setup.options, *settings(link={"cancel_echo": state})
        level = echo_decibels(speech, *options, delay=delay_ms / 1000, drift_ppm=drift_ppm)
        return [state, delay_ms, drift_ppm, f"{level:.0f}"]

    rooms = [(0, 0), (0, 100), (0, -100), (280, 0), (280, 100)]
    print_table(
        ["link.cancel_echo", "Added delay, ms", "Drift, ppm", "Echo against the talker, dB"],
        (row(*case) for case in [("false", 0, 0), *(("true", *room) for room in rooms)]),
    )


def long_call(setup: Setup) -> None:
    """Both ends talk throughout, over 5% loss."""
    speech = _speech(setup, 120)

    def row(minute: int) -> list[object]:
        other = call.rigs[1].say(np.roll(speech, 60 * RATE))
        said, heard = call.rigs[0].round_trip(speech)
        other.wait()
        listener = call.ends[1]
        memory = " + ".join(f"{size:.1f}" for size in listener.megabytes())
        return [
            minute,
            f"{np.median(delays_ms(said, heard)):.0f}",
            f"{intelligibility(*realigned(said, heard)):.3f}",
            memory,
            listener.status()["dropouts"],
        ]

    with running_call(*setup.options) as call:
        call.relay.networks[:] = networks.random_loss(0.05), networks.random_loss(0.05)
        print_table(
            ["Minute", "Mouth to ear, ms", "STOI", "MB, daemon + audio process", "Dropouts so far"],
            map(row, range(2, 21, 2)),
        )
