"""Rooms: four daemons on virtual devices, a relay's load, and a long run on a bad network."""

import contextlib
import itertools
import time
from pathlib import Path

import numpy as np

from tests.harness import BUILD, networks
from tests.harness.audio import RATE, Audio, intelligibility, shifted
from tests.harness.call import Relay
from tests.harness.caller import LEAVE, Caller, Meeting, meeting, members
from tests.harness.rig import Daemon, delays_ms, realigned, settings, wait_for

from .codecs import ours
from .measure import Setup, print_table

NO_TONES = settings(link={"tones": "false"})
FRAME_SECONDS = 0.08


def _four_ends(room: Meeting) -> list[Daemon]:
    """Each plays on the next one's rig, so that a talker and one listener share a clock."""
    rigs = [room.rig(True) for _ in range(4)]
    for rig, following in zip(rigs, rigs[1:] + rigs[:1], strict=True):
        rig.borrow_speaker(following)
    far = settings(audio={"output": "far"})
    ends = [room.start(rigs[0], "link", {"listen": f"127.0.0.1:{room.port}", "room": "true"}, *far)]
    ends += [room.guest(f"Guest {number}", *far, rig=rigs[number]) for number in (1, 2, 3)]
    for end in ends:
        end.wait_for_audio()
    wait_for(lambda: all(len(members(end)) >= 3 for end in ends))
    return ends


def _likeness(said: Audio, heard: Audio) -> float:
    """For tracks on different clocks, whose starts may be a second apart."""
    return intelligibility(*realigned(said, np.pad(heard, (RATE // 2, 0))))


def _talk(ends: list[Daemon], speeches: dict[int, Audio]) -> tuple[list[list[Audio]], float]:
    """Returns each rig's tracks, and the most bit/s that a guest received meanwhile."""
    with contextlib.ExitStack() as stack:
        tracks = [stack.enter_context(end.rig.recording()) for end in ends]
        for talker, speech in speeches.items():
            stack.enter_context(ends[talker].rig.say(speech))
        rates = []
        for _ in range(6):
            time.sleep(1)
            rates.append(max(end.status()["link"]["receive_bit_rate"] for end in ends[1:]))
    return tracks, float(np.median(rates[1:]))


def _talker_row(setup: Setup, ends: list[Daemon], talker: int, speech: Audio) -> list[str]:
    tracks, rate = _talk(ends, {talker: speech})
    said, heard = tracks[talker]
    others = [pair[1] for rig, pair in enumerate(tracks) if rig != (talker + 1) % 4]
    marks = [_likeness(said, shifted(other, 0, len(said))) for other in others]
    return [
        f"Guest {talker}" if talker else "The host",
        ", ".join(f"{mark:.3f}" for mark in marks),
        f"{intelligibility(speech, ours(setup, setup.models[0], 16).code(speech).heard):.3f}",
        f"{np.median(delays_ms(said, heard)):.0f}",
        f"{rate:.0f}",
    ]


def _overlap_row(ends: list[Daemon], first: Audio, second: Audio) -> list[str]:
    tracks, rate = _talk(ends, {1: first, 2: second})
    heard = ", ".join(f"{_likeness(tracks[rig][0], tracks[0][1]):.3f}" for rig in (1, 2))
    mixed = ", ".join(f"{intelligibility(one, first + second):.3f}" for one in (first, second))
    return ["Two guests at once", f"{heard}; mixed uncoded {mixed}", "", "", f"{rate:.0f}"]


def _chatter(callers: list[Caller], seconds: float) -> None:
    began, rng = time.monotonic(), np.random.default_rng(0)
    for turn in range(round(seconds / FRAME_SECONDS)):
        for caller in callers:
            caller.say(np.array([16 * 30 + rng.integers(2, 7), *[341] * 15], np.int16))
            caller.talkers()
            time.sleep(FRAME_SECONDS / 2 / len(callers))
        time.sleep(max(0, began + (turn + 1) * FRAME_SECONDS - time.monotonic()))


def _relay_load(setup: Setup, seconds: int = 20) -> list[str]:
    with meeting(*setup.options) as room:
        relay, callers = room.host("relay"), [room.caller(f"N{number}") for number in range(16)]
        assert all(caller.join() for caller in callers)
        before = relay.processor_seconds()
        _chatter(callers, seconds)
        share = (relay.processor_seconds() - before) / seconds
        return [str(len(members(relay))), f"{share:.1%}", f"{relay.megabytes()[0]:.1f}"]


def _voices(setup: Setup, seconds: int) -> list[Audio]:
    """Four speakers, equally loud."""
    groups = np.array_split(np.arange(len(setup.clips)), 4)
    voices = [np.concatenate([setup.clips[i] for i in group]) for group in groups]
    voices = [np.resize(voice, seconds * RATE) for voice in voices]
    return [voice * 0.05 / voice.std() for voice in voices]


def room(setup: Setup) -> None:
    voices = _voices(setup, 12)
    with meeting(*setup.options, *NO_TONES) as place:
        ends = _four_ends(place)
        rows = [_talker_row(setup, ends, talker, speech) for talker, speech in enumerate(voices)]
        rows.append(_overlap_row(ends, voices[1], voices[2]))
    print_table(
        ["Talker", "STOI at the others", "From a file", "Mouth to ear, ms", "Received, bit/s"], rows
    )
    print_table(["Callers, all talking", "The relay's share of a core", "MB"], [_relay_load(setup)])


def _bad_line(port: int) -> Relay:
    line = Relay("127.0.0.1")
    line.ports[1] = port
    lose, shake = networks.random_loss(0.1), networks.jitter(0.04, 0.05)
    line.networks[:] = [lambda packet: shake(packet) if lose(packet) else []] * 2
    return line


def _come_and_go(place: Meeting, rounds: int) -> None:
    """Every other caller vanishes without a word."""
    for turn in range(rounds):
        callers = [place.caller(f"N{turn}.{number}") for number in range(4)]
        assert all(caller.join() for caller in callers)
        _chatter(callers, 8)
        for caller in callers[::2]:
            caller.brief(LEAVE)
        for caller in callers:
            caller.close()
    time.sleep(6)


def long_room(setup: Setup, build: Path = BUILD, *more: object) -> None:
    """A guest talks over 10% loss, jitter and duplicates. Callers come and go between its turns."""
    speech, began = np.concatenate(_voices(setup, 8)), time.monotonic()

    def row(_: int) -> list[object]:
        with host.rig.say(speech):
            _come_and_go(place, 16)
        said, heard = guest.rig.round_trip(speech)
        return [
            f"{(time.monotonic() - began) / 60:.0f}",
            f"{intelligibility(*realigned(said, heard)):.3f}",
            len(members(host)) - 1,
            f"{host.megabytes()[0]:.1f}",
        ]

    with meeting(*setup.options, *NO_TONES, *more, build=build) as place:
        here, there = place.rig(True), place.rig(True)
        here.borrow_speaker(there)
        there.borrow_speaker(here)
        own: dict[str, object] = {"listen": f"127.0.0.1:{place.port}", "room": "true"}
        far = settings(audio={"output": "far"})
        host = place.start(here, "link", own, *far)
        line = place.stack.enter_context(contextlib.closing(_bad_line(place.port)))
        guest = place.start(there, "link", line.addresses(0), *far)
        turns = itertools.takewhile(lambda _: time.monotonic() - began < 1200, itertools.count())
        print_table(["Minute", "STOI", "Callers left", "The host's MB"], map(row, turns))
        assert [guest.stop(), host.stop()] == [0, 0], host.log() + guest.log()
