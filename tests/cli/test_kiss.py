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
from ..support import ROOT, SPEECH, WEIGHTS, npy, saved, spoiled

CODES = np.random.default_rng(0).integers(1, 1024, (60, 6)).astype("<i2")
CALL = "--set", "radio.callsign=n0call-7"
HEADER = bytes.fromhex("a6a086904040e0 9c6086829898 6f 0353")
NO_PARITY = "--set", "radio.parity=0"


def checksum(payload, callsign=b""):
    covered = hashlib.sha256(WEIGHTS.read_bytes()).digest() + callsign.ljust(10, b"\0") + payload
    return zlib.crc32(covered).to_bytes(4, "little")[:3]


def packets_of(speechd, codes=CODES, *options):
    return unframed(speechd.pipe(npy(codes), "kiss", *NO_PARITY, *options))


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
        assert (payload[0], word & 2047, word >> 14) == (0xE5, 13 * index, 2 * (index == 4))
        bits = CODES[13 * index :][:13].reshape(-1, 1) >> np.arange(9, -1, -1) & 1
        assert payload[3] == len(bits) // 6
        assert payload[4:] == np.packbits(bits).tobytes() + checksum(payload[:-3], call)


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
    speechd.refuses(framed(b"\xc5" + packet[1:]), "later version")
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
    command += NO_PARITY
    began, received = time.monotonic(), b""
    subprocess.run(command, check=True)
    assert time.monotonic() - began > 4 * 104 * 8 / 5470
    while select.select([tnc], [], [], 0.1)[0]:
        received += os.read(tnc, 4096)
    assert unframed(received) == packets_of(fast)


@pytest.mark.parametrize("name", ["radio-1", "radio-1-ax25"])
def test_stored_packets_of_version_1_play(speechd, name):
    stream = (ROOT / f"tests/conformance/{name}.kiss").read_bytes()
    assert np.array_equal(speechd.codes(stream), np.load(ROOT / "tests/conformance/radio-1.npy"))


def test_a_copy_after_the_end_is_not_played_again(speechd):
    for options in NO_PARITY, ():
        packets = unframed(speechd.pipe(npy(CODES), "kiss", *CALL, *options))
        copies = [p[:13] + b"\x6e" + bytes.fromhex("ae92888a6240e1") + p[14:] for p in packets]
        assert np.array_equal(speechd.codes(framed(*packets, *copies)), CODES)
        assert len(speechd.codes(framed(*packets, *packets))) == 2 * len(CODES)


@pytest.mark.parametrize("port", [1, 12, 15])
def test_packets_go_to_the_port_that_is_set(speechd, port):
    stream = speechd.pipe(npy(CODES), "kiss", "--set", f"radio.port={port}")
    assert stream == framed(*unframed(stream), kind=bytes([port << 4]))
    assert np.array_equal(speechd.codes(stream), CODES)


def test_any_two_thirds_of_a_message_give_all_of_it(speechd):
    codes, rng = np.tile(CODES, (6, 1)), np.random.default_rng(0)
    packets = unframed(speechd.pipe(npy(codes), "kiss", "--set", "radio.packet_bytes=233"))
    assert len(packets) == 28 + 14
    for _ in range(10):
        kept = np.sort(rng.permutation(len(packets))[:28])
        assert np.array_equal(speechd.codes(framed(*(packets[i] for i in kept))), codes)
        assert not speechd.said
    heard = speechd.codes(framed(*packets[:2], *packets[4:29]))
    assert np.array_equal(heard[52:], codes[52:]) and not heard[26:52].any()


@pytest.mark.parametrize("limit", [80, 233])
def test_no_packet_passes_the_limit(speechd, tmp_path, limit):
    (tmp_path / "key").touch(0o600)
    (tmp_path / "key").write_text(64 * "a")
    codes, key = np.tile(CODES[:, :4], 4), ("--set", "radio.key_file=key")
    stream = speechd.pipe(npy(codes), "kiss", *CALL, *key, "--set", f"radio.packet_bytes={limit}")
    assert limit - 20 < max(map(len, unframed(stream))) <= limit
    assert np.array_equal(speechd.codes(framed(*unframed(stream)[1:]), *key), codes)


def test_at_1200_baud_each_packet_is_filled(fast, speech):
    stream = fast.pipe(SPEECH.read_bytes(), "kiss", *CALL, *NO_PARITY)
    packets = unframed(stream)[:-1]
    assert all(108 < len(packet) <= 123 for packet in packets)
    assert np.mean([packet[16] % 16 + 1 for packet in packets]) > 6.5
    assert len(fast.audio(stream)[0]) // 1280 == len(speech) // 1280 + 1
    assert fast.facts(fast.pipe(stream, "spch"))["frames"] == "89"


def test_plain_codes_bear_wrong_bits_and_never_burst(fast, speech):
    options = "--model", "builtin-2", "--codebooks", 8
    packets = unframed(
        fast.pipe(saved(speech), "kiss", *options, "--set", "radio.plain_codes=true")
    )
    codes, rng = fast.codes(saved(speech), *options), np.random.default_rng(0)
    for bit in range(32):
        first = int.from_bytes(packets[0][:4], "big") ^ 1 << bit
        stream = framed(first.to_bytes(4, "big") + packets[0][4:], *packets[1:])
        assert np.array_equal(fast.codes(stream, *options), codes)
    kept = []
    for _ in range(20):
        flips = [np.packbits(rng.random(8 * len(packet)) < 0.003) for packet in packets]
        damaged = [
            (np.frombuffer(p, "B") ^ f).tobytes() for p, f in zip(packets, flips, strict=True)
        ]
        heard = fast.codes(framed(packets[0], *damaged[1:-1], packets[-1]), *options)
        kept.append(heard.any(1))
        assert np.array_equal(heard[kept[-1], 0] % 16, codes[kept[-1], 0] % 16)
    assert np.mean(kept) > 0.93
