"""The format kiss: radio packets in KISS frames, read here by the layout in docs/radio.md."""

import hashlib
import os
import select
import subprocess
import time
import tty
import zlib

import numpy as np
import pytest

from ..harness.radio import framed, unframed
from ..support import WEIGHTS, npy, saved, spoiled

CODES = np.random.default_rng(0).integers(1, 1024, (60, 6)).astype("<i2")
CALL = "--set", "radio.callsign=n0call-7"
HEADER = bytes.fromhex("a6a08690404060 9c6086829898 6f 03f0")


def checksum(payload, callsign=b""):
    covered = hashlib.sha256(WEIGHTS.read_bytes()).digest() + callsign.ljust(10, b"\0") + payload
    return zlib.crc32(covered).to_bytes(4, "little")[:3]


def packets_of(speechd, codes=CODES, *options):
    return unframed(speechd.pipe(npy(codes), "kiss", *options))


def with_gap(first, last):
    expected = CODES.copy()
    expected[first:last] = 0
    return expected.tolist()


@pytest.mark.parametrize(
    ("options", "header", "call"),
    [((), b"", b""), (CALL, HEADER, b"N0CALL-7")],
    ids=["bare", "ax25"],
)
def test_packets_are_as_documented(speechd, options, header, call):
    packets = packets_of(speechd, CODES, *options)
    assert len(packets) == 5
    for index, packet in enumerate(packets):
        assert packet.startswith(header)
        payload = packet[len(header) :]
        word = int.from_bytes(payload[1:3], "little")
        assert (payload[0], word & 2047, word >> 14) == (0xD5, 13 * index, 2 * (index == 4))
        bits = CODES[13 * index :][:13].reshape(-1, 1) >> np.arange(9, -1, -1) & 1
        assert payload[3:] == np.packbits(bits).tobytes() + checksum(payload[:-3], call)


@pytest.mark.parametrize(("codebooks", "packet_ms"), [(4, 80), (7, 960), (16, 4000)])
def test_audio_comes_back_as_from_bare_packets(speechd, short, codebooks, packet_ms):
    options = "--model", "builtin-2", "--codebooks", codebooks
    stream = speechd.pipe(saved(short), "kiss", *options, "--set", f"radio.packet_ms={packet_ms}")
    assert max(map(len, unframed(stream))) <= 255
    heard = speechd.audio(stream)[0]
    assert not speechd.said
    bare = speechd.pipe(saved(short), "packets", *options)
    assert np.array_equal(heard, speechd.audio(bare, "--input-format", "packets", *options)[0])
    facts = speechd.facts(stream)
    assert (facts["format"], facts["codebooks"]) == ("kiss", str(codebooks))


def test_frame_numbers_wrap(speechd):
    codes = np.tile(CODES, (40, 1))
    packets = packets_of(speechd, codes)
    del packets[2048 // 13]
    codes[2041:2054] = 0
    assert np.array_equal(speechd.codes(framed(*packets)), codes)


@pytest.mark.parametrize(
    "damage",
    [
        lambda frame: b"",
        lambda frame: frame[:40] + frame[41:],
        lambda frame: frame[:40] + b"\xc0" + frame[40:],
        lambda frame: frame[:40] + b"\xdb\xdc" + frame[40:],
        lambda frame: frame[:-1] + bytes(900),
        lambda frame: spoiled(frame, 10, 1),
        lambda frame: spoiled(frame, 19, 1),
        lambda frame: spoiled(frame, 22, 1),
    ],
    ids=["lost", "byte", "split", "escape", "long", "callsign", "number", "level"],
)
def test_a_bad_packet_is_concealed_in_its_place(speechd, damage):
    frames = [framed(packet) for packet in packets_of(speechd, CODES, *CALL)]
    frames[2] = damage(frames[2])
    assert speechd.codes(b"".join(frames)).tolist() == with_gap(26, 39)
    assert "lost at 2.08 s" in speechd.said


def test_lost_frames_stay_lost_when_sent_on(speechd):
    packets = packets_of(speechd)
    again = speechd.pipe(framed(*packets[:1], *packets[2:]), "kiss", "--set", "radio.packet_ms=400")
    assert speechd.codes(again).tolist() == with_gap(13, 26)


def test_a_listener_may_join_and_leave_anywhere(speechd):
    packets = packets_of(speechd)
    stream = framed(*packets)
    assert np.array_equal(speechd.codes(stream[50:]), CODES[13:])
    assert "lacks its first 1.04 s" in speechd.said
    assert np.array_equal(speechd.codes(stream[-90:], "--input-format", "kiss"), CODES[52:])
    assert np.array_equal(speechd.codes(stream[:-20]), CODES[:52])
    assert "breaks off at 4.16 s" in speechd.said
    assert speechd.codes(spoiled(stream, 20, 1)).tolist() == with_gap(0, 13)


def test_other_traffic_and_digipeated_copies_change_nothing(speechd):
    beacon = bytes.fromhex("82a0a4a6404060 9c608682989861 03f0") + b"!4903.50N/07201.75W-"
    path = bytes.fromhex("ae92888a6240e1")
    stream = framed(beacon)
    for packet in packets_of(speechd, CODES, *CALL):
        copy = packet[:13] + b"\x6e" + path + packet[14:]
        stream += framed(b"\x32", kind=b"\1") + framed(copy, kind=b"\x10") + framed(packet, beacon)
    assert np.array_equal(speechd.codes(stream), CODES) and not speechd.said


def test_messages_follow_each_other(speechd):
    first, second = packets_of(speechd), packets_of(speechd, CODES[::-1].copy())
    heard = speechd.codes(framed(*first, *first, *first[:2], *second))
    assert np.array_equal(heard, np.concatenate([CODES, CODES, CODES[:26], CODES[::-1]]))


def test_a_few_bytes_cannot_claim_hours(speechd):
    payloads = (b"\xd3" + (1000 * i % 2048).to_bytes(2, "little") + bytes(5) for i in range(100))
    assert len(speechd.codes(framed(*(p + checksum(p) for p in payloads)))) < 1300
    assert "left out" in speechd.said


def test_a_key_seals_the_codes_and_the_call_sign(speechd, tmp_path):
    keys = []
    for name in "ab":
        (tmp_path / name).touch(0o600)
        (tmp_path / name).write_text(64 * name)
        keys.append(("--set", f"radio.key_file={name}"))
    plain, sealed = packets_of(speechd, CODES, *CALL), packets_of(speechd, CODES, *CALL, *keys[0])
    assert len(sealed[0]) == len(plain[0]) + 21 and plain[0][19:30] not in sealed[0]
    assert sealed[0][19:] != packets_of(speechd, CODES, *CALL, *keys[0])[0][19:]
    sealed[1] = sealed[1][:8] + b"\x62" + sealed[1][9:]
    assert speechd.codes(framed(*sealed), *keys[0]).tolist() == with_gap(13, 26)
    speechd.refuses(framed(*sealed), "radio.key_file is not set")
    speechd.refuses(framed(*sealed), "another key", *keys[1])
    speechd.refuses(framed(*plain), "not encrypted", *keys[0])


def test_what_cannot_be_played_is_named(speechd):
    packet = packets_of(speechd)[0]
    speechd.refuses(framed(b"\xe5" + packet[1:]), "version 1")
    speechd.refuses(framed(packet[:-3] + bytes(3)), "another model")
    speechd.refuses(framed(b"a beacon"), "no voice packets")
    for callsign in "TOOLONG", "N0CALL-16", "N0/P", "-1", "É":
        option = "--set", f"radio.callsign={callsign}"
        speechd.refuses(npy(CODES), "radio.callsign must be", "--format", "kiss", *option)


def test_a_serial_line_gets_packets_at_the_channels_pace(fast, tmp_path):
    tnc, line = os.openpty()
    tty.setraw(line)
    (tmp_path / "in.npy").write_bytes(npy(CODES))
    command = fast.command("--file", tmp_path / "in.npy", os.ttyname(line), "--format", "kiss")
    began, received = time.monotonic(), b""
    subprocess.run(command, check=True)
    assert time.monotonic() - began > 4 * 104 * 8 / 5470
    while select.select([tnc], [], [], 0.1)[0]:
        received += os.read(tnc, 4096)
    assert unframed(received) == packets_of(fast)
