"""mode = "radio" on virtual devices, with a stand-in TNC, a serial line and Dire Wolf."""

import contextlib
import os
import shutil
import time

import pytest

from ..harness.audio import RATE, intelligibility
from ..harness.radio import StandInTnc, contact, framed, station, transmit, unframed, without_lag
from ..harness.rig import aligned, settings, wait_for, with_room_noise
from ..support import PATIENT, saved

PLAIN = *PATIENT, "--no-denoise"
PARITY = 0xBF
SIX = "--codebooks", 6


@pytest.fixture
def tnc():
    with contextlib.closing(StandInTnc()) as tnc:
        yield tnc


def radio(daemon):
    return daemon.status()["radio"]


def has_ended(packets):
    """For bare packets."""
    data = [packet for packet in packets if packet[3] != PARITY]
    return data and data[-1][2] & 0x80


def likeness_of(fast, said, packets):
    """Low if the start or the end is missing."""
    return intelligibility(*aligned(said, fast.audio(framed(*packets))[0]))


def words(speech):
    """Starts and ends in the middle of a word."""
    return with_room_noise(speech[RATE : 4 * RATE])


@pytest.mark.real_time
@pytest.mark.skipif(not shutil.which("direwolf"), reason="Dire Wolf is not installed")
def test_a_contact_through_two_modems(speech):
    said, heard, counts = contact(with_room_noise(speech[: 5 * RATE]), *SIX, *PLAIN)
    assert counts["received"] >= 5 and counts["lost"] == 0
    assert intelligibility(*aligned(said, without_lag(said, heard)[0])) > 0.8


def test_it_sends_only_while_unmuted_and_within_the_limit(rig, tnc, fast, speech):
    with station(rig, tnc.port, *settings(radio={"limit_s": 6}), *PLAIN) as daemon:
        rig.say(speech[: 2 * RATE]).wait()
        assert daemon.status()["muted"] and not tnc.packets
        transmit(daemon, words(speech))
        wait_for(lambda: has_ended(tnc.packets))
        assert likeness_of(fast, words(speech), tnc.packets) > 0.88
        time.sleep(0.5)
        first = len(tnc.packets)
        daemon.control("unmute")
        assert daemon.control("reload").returncode == 0
        wait_for(lambda: len(tnc.packets) > first and has_ended(tnc.packets))
        assert len(fast.codes(framed(*tnc.packets[first:]))) == 75
        assert daemon.status()["muted"] and "radio.limit_s" in daemon.log()
        assert 0 < radio(daemon)["air_time"]["sent"] < radio(daemon)["air_time"]["needed"] < 1


def test_speech_keys_the_transmitter_and_the_speaker_does_not(rig, tnc, fast, speech):
    rig.environment["PULSE_SOURCE"] = "open_mic"
    with station(rig, tnc.port, *settings(radio={"ptt": "vox"}), *PLAIN) as daemon:
        tnc.deliver(*unframed(fast.pipe(saved(words(speech)), "kiss")))
        wait_for(lambda: radio(daemon)["receiving"])
        wait_for(lambda: not radio(daemon)["receiving"])
        time.sleep(1)
        assert not tnc.packets and not radio(daemon)["sending"]
        rig.say(words(speech)).wait()
        wait_for(lambda: has_ended(tnc.packets))
        assert likeness_of(fast, words(speech), tnc.packets) > 0.88


def test_a_listener_joins_late_and_keeps_time_over_losses(rig, tnc, fast, speech):
    call = settings(radio={"callsign": "N0CALL-7", "packet_ms": 480, "parity": 0})
    packets = unframed(fast.pipe(saved(speech[: 6 * RATE]), "kiss", *call, "--codebooks", 16))[2:]
    packets[3], packets[5] = b"lost", packets[5][:7] + b"\x36\xb6\x64\x94\x14\x4a" + packets[5][13:]
    with station(rig, tnc.port, *PLAIN) as daemon, rig.recording() as tracks:
        began = time.monotonic()
        for index, packet in enumerate(packets):
            time.sleep(max(0, began + 0.48 * index - time.monotonic()))
            tnc.deliver(packet, packet)
        wait_for(lambda: not radio(daemon)["receiving"])
        status, log = radio(daemon), daemon.log()
    counts = {"received": len(packets) - 2, "lost": 2, "rejected": 2, "foreign": 2}
    assert counts.items() <= status["packets"].items()
    assert status["heard"]["callsign"] == "N0CALL-7" and "hearing N0CALL-7" in log
    assert "from ??2J??-7" in status["problem"] and "\x1b" not in log
    expected = fast.audio(framed(*packets))[0]
    assert intelligibility(*aligned(expected, without_lag(expected, tracks[1])[0])) > 0.9


def test_packets_are_filled_with_what_the_channel_carries(rig, tnc, speech):
    with station(rig, tnc.port, *settings(radio={"callsign": "N0CALL"})) as daemon:
        transmit(daemon, words(speech))
        assert 108 < len(tnc.packets[1]) <= 123 and tnc.packets[1][16] % 16 + 1 > 6
        assert radio(daemon)["problem"] is None and radio(daemon)["parity"] == 0


def test_spare_air_time_carries_parity_that_mends_losses(rig, tnc, fast, speech):
    with station(rig, tnc.port, *PLAIN) as daemon:
        transmit(daemon, words(speech))
        wait_for(lambda: has_ended(tnc.packets))
        assert radio(daemon)["parity"] == 100
    assert [packet[3] == PARITY for packet in tnc.packets[:4]] == [False, False, True, True]
    with contextlib.closing(StandInTnc()) as other, station(rig, other.port) as daemon:
        other.deliver(*tnc.packets[2:4], *tnc.packets[5:])
        wait_for(lambda: radio(daemon)["packets"]["recovered"] == 3)
        assert radio(daemon)["packets"]["lost"] == 0


def test_it_waits_for_another_station_and_then_identifies_itself(rig, tnc, fast, speech):
    other = unframed(fast.pipe(saved(speech), "kiss", "--set", "radio.parity=0"))
    with station(rig, tnc.port, *PLAIN) as daemon:
        tnc.deliver(other[0])
        daemon.control("say", "--far", "N zero call.")
        for packet in other[1:]:
            assert not tnc.packets
            tnc.deliver(packet)
            time.sleep(0.7 * (packet != other[-1]))
        wait_for(lambda: has_ended(tnc.packets))
        assert daemon.status()["muted"] and radio(daemon)["packets"]["dropped"] == 0
        assert fast.audio(framed(*tnc.packets))[0].std() > 0.02 and not fast.said


def test_a_restarted_or_unplugged_tnc_is_reopened(rig, fast, short):
    message = fast.pipe(saved(short), "kiss", "--set", "radio.parity=0")
    with contextlib.closing(StandInTnc()) as gone:
        port = gone.port
    with station(rig, port) as daemon:
        for heard in 2, 4:
            wait_for(lambda: "no TNC at" in (radio(daemon)["problem"] or ""))
            with contextlib.closing(StandInTnc(port)) as tnc:
                tnc.deliver(*unframed(message))
                wait_for(lambda heard=heard: radio(daemon)["packets"]["received"] == heard)
    with station(rig, rig.folder / "usb") as daemon:
        for heard in 2, 4:
            wait_for(lambda: not radio(daemon)["connected"])
            modem, line = os.openpty()
            (rig.folder / "usb").symlink_to(os.ttyname(line))
            wait_for(lambda: radio(daemon)["connected"])
            os.write(modem, message)
            wait_for(lambda heard=heard: radio(daemon)["packets"]["received"] == heard)
            (rig.folder / "usb").unlink()
            os.close(line)
            os.close(modem)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, "radio.tnc must name"),
        ({"tnc": "127.0.0.1:0"}, "radio.tnc must be HOST:PORT"),
        ({"tnc": "./line", "serial_rate": 12345}, "standard rate"),
        ({"tnc": "./line", "key_file": "none"}, "radio.key_file: cannot read"),
    ],
)
def test_bad_settings_are_named(fast, keys, cause):
    fast.run("--check-config", "--set", "mode=radio", *settings(radio=keys), status=1)
    assert cause in fast.said
