"""Stored codes: .spch streams, .npy arrays and bare packets."""

import hashlib
import struct

import numpy as np
import pytest

from ..support import (
    FIRST,
    FRAME,
    SECOND,
    WEIGHTS,
    likeness,
    npy,
    ogg_page,
    ogg_pages,
    saved,
    spoiled,
    with_checksum,
)

BLOCK = 50


@pytest.fixture
def stream(fast, speech):
    """A header and four blocks."""
    return fast.pipe(saved(np.tile(speech, 2)), "spch", *FIRST)


@pytest.mark.parametrize(
    ("model", "codebooks"), [(FIRST, 4), (FIRST, 16), (SECOND, 3), (SECOND, 7), (SECOND, 16)]
)
def test_every_route_gives_the_same_codes_and_audio(speechd, short, model, codebooks):
    wav, option = saved(short), (*model, "--codebooks", codebooks)
    codes, direct = speechd.codes(wav, *option), speechd.audio(wav, *option)[0]
    assert (codes.dtype, codes.shape) == (np.int16, (-(-len(short) // FRAME), codebooks))
    assert np.array_equal(codes, speechd.codes(speechd.pipe(wav, "spch", *model), *option))

    packets = speechd.pipe(wav, "packets", *option)
    bits = (codes[..., None] >> np.arange(9, -1, -1) & 1).reshape(len(codes), -1)
    assert packets == np.packbits(bits, axis=1).tobytes()

    assert np.array_equal(speechd.audio(speechd.pipe(wav, "spch", *option))[0], direct)
    assert np.array_equal(speechd.audio(npy(codes), *model)[0][: len(short)], direct)
    assert np.array_equal(
        speechd.audio(packets, "--input-format", "packets", *option)[0][: len(short)], direct
    )


def test_the_stream_is_laid_out_as_documented(fast, speech):
    stream = fast.pipe(saved(np.tile(speech, 2)), "spch", *FIRST)
    pages, digest = ogg_pages(stream), hashlib.sha256(WEIGHTS.read_bytes()).digest()
    fields = struct.pack("<BBBI", 2, 16, 1, 16000)
    assert pages[0][28:] == b"SPCH" + fields + digest[:8] + b"builtin-1"
    assert [page[5] for page in pages] == [2, 0, 0, 0, 4]
    assert [struct.unpack("<q", page[6:14])[0] for page in pages] == [
        0,
        64000,
        128000,
        192000,
        2 * len(speech),
    ]
    assert all(page[14:18] == digest[:4] and page == with_checksum(page) for page in pages)
    assert pages[3][27 + pages[3][26] :].startswith(bytes([64 + 16, BLOCK, 2 * BLOCK, 32]))
    assert 8 * len(stream) / (2 * len(speech) / 16000) < 1750


def test_info(fast, stream, speech):
    facts = fast.facts(stream)
    assert (facts["format"], facts["model"], facts["codebooks"]) == ("spch", "builtin-1", "16")
    assert (facts["version"], facts["bandwidth"]) == ("2", "8000 Hz")
    assert (facts["samples"], facts["size"]) == (str(2 * len(speech)), f"{len(stream)} bytes")
    facts = fast.facts(saved(np.zeros((4410, 2)), 44100, form="FLAC"))
    assert (facts["format"], facts["rate"], facts["channels"], facts["duration"]) == (
        "flac",
        "44100 Hz",
        "2",
        "0.100 s",
    )


def test_unlikely_codes_are_stored_packed(speechd):
    codes = np.random.default_rng(0).integers(0, 1024, (70, 16))
    stream = speechd.pipe(npy(codes), "spch")
    assert len(stream) < 70 * 20 + 130
    assert np.array_equal(speechd.codes(stream), codes)
    assert np.array_equal(speechd.codes(stream[:-30]), codes[:68])


@pytest.mark.parametrize("damage", ["spoil", "remove", "shorten"])
def test_a_lost_block_is_concealed_in_its_place(speechd, stream, damage):
    pages, codes = ogg_pages(stream), speechd.codes(stream)
    pages[2] = {"spoil": spoiled(pages[2], 100, 1), "remove": b"", "shorten": pages[2][:99]}[damage]
    damaged = b"".join(pages)
    codes[BLOCK : 2 * BLOCK] = 0
    assert np.array_equal(speechd.codes(damaged), codes)
    assert "damaged at 4.00 s" in speechd.said
    assert speechd.pipe(damaged, "spch").count(b"OggS") == 4


@pytest.mark.parametrize("sound", ["reference", "natural"])
def test_audio_around_a_lost_block_is_whole(fast, speech, stream, sound):
    pages, whole = ogg_pages(stream), fast.audio(stream, "--sound", sound)[0]
    heard = fast.audio(b"".join(pages[:2] + pages[3:]), "--sound", sound)[0]
    assert len(heard) == len(whole)
    assert np.array_equal(heard[:63000], whole[:63000])
    assert heard[64200:65000].any() and not heard[80000:127000].any()
    said, whole, heard = (audio[140000:] for audio in (np.tile(speech, 2), whole, heard))
    assert likeness(said, heard) > likeness(said, whole) - 0.015
    # Two natural renderings are less alike than that, once their pulses are out of step.
    assert sound == "natural" or likeness(whole, heard) > 0.97


def test_every_truncation_gives_a_prefix_of_the_codes(fast, stream):
    codes, counts = fast.codes(stream), []
    fast.refuses(stream[:56], "before its first frame")
    for size in range(56 + 97, len(stream), 97):
        kept = fast.codes(stream[:size])
        assert "truncated" in fast.said
        assert np.array_equal(kept, codes[: len(kept)])
        counts.append(len(kept))
    assert np.diff(counts).min() >= 0 and np.diff(counts).max() < 15


@pytest.mark.parametrize("start", [0, 30])
def test_a_stream_survives_losing_its_header(fast, speech, start):
    stream = fast.pipe(saved(np.repeat(speech, 3), 48000), "spch")
    whole, (heard, rate) = fast.audio(stream)[0], fast.audio(spoiled(stream, start, 4))
    assert "header" in fast.said
    assert rate == 48000 and np.array_equal(heard, whole)


def test_joined_and_repeated_pages(speechd, short):
    stream = speechd.pipe(saved(short), "spch")
    assert np.array_equal(speechd.audio(stream * 2)[0], np.tile(speechd.audio(stream)[0], 2))


def test_a_repeated_page_is_skipped(fast, stream):
    pages = ogg_pages(stream)
    assert np.array_equal(fast.codes(stream), fast.codes(b"".join(pages[:3] + pages[2:])))
    assert "skipped" in fast.said


@pytest.mark.parametrize(("place", "cause"), [(4, "newer"), (5, "damaged"), (11, "another model")])
def test_a_foreign_stream_is_refused(speechd, stream, place, cause):
    header, *rest = ogg_pages(stream)
    speechd.refuses(with_checksum(spoiled(header, 28 + place, 1)) + b"".join(rest), cause)


def with_fields(stream, fields):
    header, *rest = ogg_pages(stream)
    return ogg_page(header, header[28:] + b"\0" + fields, 2, 0) + b"".join(rest)


def test_unknown_fields_and_packets_are_passed_over(speechd, stream):
    pages = ogg_pages(with_fields(stream, b"\x81\x02ab\xff\xac\x02" + bytes(300)))
    long_packet = [
        ogg_page(pages[0], b"\xa1" + bytes(254), ends=False),
        ogg_page(pages[0], pages[2][27 + pages[2][26] :], 1),
    ]
    extended = b"".join(
        [pages[0], ogg_page(pages[0], b"\xa0tags"), pages[1], *long_packet, *pages[2:]]
    )
    assert np.array_equal(speechd.codes(stream), speechd.codes(extended))
    assert speechd.said == ""


@pytest.mark.parametrize(
    ("fields", "cause"),
    [(b"\x01\x00", "upgrade speechd"), (b"\x81\x05ab", "damaged"), (b"\x81", "damaged")],
)
def test_a_field_that_cannot_be_passed_over_is_refused(speechd, stream, fields, cause):
    speechd.refuses(with_fields(stream, fields), cause)


@pytest.mark.parametrize("block", [0, 1, 3])
def test_audio_of_a_later_kind_is_reported_and_keeps_its_place(speechd, stream, speech, block):
    pages, codes = ogg_pages(stream), speechd.codes(stream)
    page = pages[1 + block]
    granule = struct.unpack("<q", page[6:14])[0]
    pages[1 + block] = ogg_page(page, b"\x21" + page[28 + page[26] :], page[5], granule)
    codes[block * BLOCK : (block + 1) * BLOCK] = 0
    assert np.array_equal(speechd.codes(b"".join(pages)), codes)
    assert f"audio from {4 * block}.00 s" in speechd.said and speechd.said.count("\n") == 1
    assert speechd.facts(b"".join(pages))["samples"] == str(2 * len(speech))


ARRAYS = {
    "int64": lambda codes: codes.astype("<i8"),
    "big-endian": lambda codes: codes.astype(">u4"),
    "transposed": np.asfortranarray,
    "batch of one": lambda codes: codes[None],
}


@pytest.mark.parametrize("kind", ARRAYS)
def test_arrays_as_numpy_saves_them(speechd, kind):
    codes = np.random.default_rng(0).integers(0, 1024, (300, 9)).astype(np.int16)
    (speechd.folder / "in.npy").write_bytes(npy(ARRAYS[kind](codes)))
    speechd.run("--file", "in.npy", "out.npy")
    assert np.array_equal(np.load(speechd.folder / "out.npy"), codes)
    assert np.array_equal(speechd.codes(npy(ARRAYS[kind](codes))), codes)


def test_truncated_arrays_and_packets(speechd):
    codes = np.arange(160, dtype=np.int16).reshape(10, 16)
    assert (
        np.array_equal(speechd.codes(npy(codes)[:-40]), codes[:8]) and "truncated" in speechd.said
    )
    assert np.array_equal(speechd.codes(npy(np.asfortranarray(codes))[:-30]), codes[:, :14])
    assert (
        len(speechd.codes(bytes(50), "--input-format", "packets")) == 2
        and "truncated" in speechd.said
    )


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((5, 16)), "floats"),
        (np.zeros((16, 100), int), "[16, 100]"),
        (np.zeros(16, int), "1-dimensional"),
        (np.full((2, 4), 1024), "[0, 0] is 1024"),
        (np.full((2, 4), -1, np.int8), "is -1"),
    ],
)
def test_bad_arrays_are_refused(speechd, array, cause):
    speechd.refuses(npy(array), cause)
