"""Audio after a join, a false end or a cut, and pages out of place."""

import functools
import struct

import numpy as np
import pytest
import soundfile

from ..support import (
    SPEECH,
    ffmpeg,
    npy,
    ogg_page,
    ogg_pages,
    saved,
    spoiled,
    with_checksum,
    with_sizes,
)

LENGTH = 19200
OGG = {"opus": "-f opus", "vorbis": "-f ogg -c:a libvorbis", "ogg flac": "-f ogg -c:a flac"}
PIPED = {"piped au": "-f au", "piped wav": "-f wav", "piped flac": "-f flac"}
SAVED = ["WAV", "FLAC", "AIFF", "AU", "CAF", "W64", "NIST", "VOC", "MP3"]
KINDS = [*SAVED, *PIPED, *OGG]


@functools.cache
def clip(kind):
    audio = soundfile.read(SPEECH)[0][4000 : 4000 + LENGTH]
    if kind in SAVED:
        return saved(audio, 16000, "MPEG_LAYER_III" if kind == "MP3" else "PCM_16", kind)
    return ffmpeg(audio, (OGG | PIPED)[kind] + " -page_duration 200000" * (kind in OGG))


def samples(program, data):
    return int(program.facts(data)["samples"])


@pytest.mark.parametrize("first", KINDS)
def test_any_file_may_follow_any_other(speechd, first):
    for second in KINDS:
        # MP3 without a tag has no mark that could be found.
        if second == "MP3" and first not in ("WAV", "AU", "CAF", *OGG):
            continue
        assert samples(speechd, clip(first) + clip(second)) == 2 * LENGTH, second
        assert speechd.said == "", second


@pytest.mark.parametrize("first", [kind for kind in SAVED if kind != "MP3"] + ["opus"])
def test_what_follows_a_file_is_never_dropped_in_silence(speechd, first):
    for rest in np.random.default_rng(0).bytes(9000), clip("MP3"):
        kept = samples(speechd, clip(first) + rest)
        assert kept >= LENGTH and ("warning" in speechd.said or kept > LENGTH + 2000)


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "AIFF", "AU", "MP3", *OGG])
@pytest.mark.parametrize("second", ["same", "WAV"])
def test_a_file_after_a_cut_one_is_whole(speechd, kind, second):
    cut = clip(kind)[: len(clip(kind)) * 2 // 3 | 1]
    kept = samples(speechd, cut)
    both = samples(speechd, cut + clip(kind if second == "same" else second))
    if kind == "MP3" and second == "same":
        assert both > kept + LENGTH - 1200
    else:
        assert LENGTH + kept - 4700 <= both <= LENGTH + kept and "truncated" in speechd.said


def test_a_further_file_that_cannot_be_read_costs_only_itself(speechd):
    assert samples(speechd, clip("WAV") + clip("WAV")[:30]) == LENGTH and "dropped" in speechd.said
    for bad in saved(np.zeros(9), 1000), speechd.pipe(clip("WAV"), "spch"):
        assert samples(speechd, clip("WAV") + bad + clip("FLAC")) == 2 * LENGTH
        assert "dropped" in speechd.said


def test_a_second_data_chunk_is_audio(speechd):
    assert samples(speechd, clip("WAV") + clip("WAV")[36:]) == 2 * LENGTH


def test_audio_after_a_false_closing_chunk_is_named(speechd):
    wav = with_sizes(clip("WAV"), 0, 0)
    speechd.facts(wav[:20000] + b"LIST\4\0\0\0INFO" + wav[20000:])
    assert "ignored" in speechd.said


def test_flac_that_understates_its_length_is_read_whole(speechd):
    data = clip("FLAC")
    assert samples(speechd, data[:22] + struct.pack(">I", 4096) + data[26:]) == LENGTH


def flagged_last(page):
    return with_checksum(page[:5] + bytes([page[5] | 4]) + page[6:])


@pytest.fixture
def pages(request, fast, speech):
    """Of a stream with at least four pages of audio."""
    if request.param == "spch":
        return ogg_pages(fast.pipe(npy(np.ones((190, 4), int)), "spch"))
    return ogg_pages(clip(request.param))


DISORDERS = {
    "last twice": lambda p: [*p, p[-1]],
    "last after junk": lambda p: [*p, b"junk", p[-1]],
    "earlier at the end": lambda p: [*p, p[-3]],
    "all audio again": lambda p: [*p, *p[-4:]],
    "each twice": lambda p: [page for page in p for _ in range(2)],
    "swapped": lambda p: [*p[:-3], p[-2], p[-3], p[-1]],
    "last too soon": lambda p: [*p[:-2], p[-1], p[-2]],
    "false end": lambda p: [*p[:-3], flagged_last(p[-3]), *p[-2:]],
    "all flagged last": lambda p: [*p[:-4], *map(flagged_last, p[-4:])],
}


@pytest.mark.parametrize("pages", ["spch", *OGG], indirect=True)
def test_pages_out_of_place_keep_the_length(speechd, pages):
    length = samples(speechd, b"".join(pages))
    for name, disorder in DISORDERS.items():
        assert samples(speechd, b"".join(disorder(pages))) == length, name


@pytest.mark.parametrize("pages", ["spch"], indirect=True)
def test_a_header_out_of_place_keeps_the_length(speechd, pages):
    for order in [0, 1, 2, 0, 3, 4], [1, 0, 2, 3, 4], [0, 1, 2, 3, 4, 0]:
        assert speechd.facts(b"".join(pages[i] for i in order))["frames"] == "190"


@pytest.mark.parametrize("pages", ["spch"], indirect=True)
def test_a_joined_stream_survives_a_cut_or_a_damaged_header(speechd, pages):
    stream = b"".join(pages)
    assert speechd.facts(b"".join(pages[:3]) + stream)["frames"] == "290"
    assert speechd.facts(stream + spoiled(stream, 30, 4))["frames"] == "380"


@pytest.mark.parametrize("pages", ["opus"], indirect=True)
def test_a_stream_without_its_header_is_named(speechd, pages):
    other = [with_checksum(page[:14] + b"else" + page[18:]) for page in pages[1:]]
    assert samples(speechd, b"".join(pages + other)) == LENGTH
    assert "without a header" in speechd.said


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


@pytest.mark.parametrize(("rate", "channels", "most"), [(16000, 1, 120), (384000, 8, 15)])
@pytest.mark.parametrize("step", [20, 200, 44999])
def test_concealed_time_is_in_proportion_to_the_size(speechd, step, rate, channels, most):
    header = ogg_pages(speechd.pipe(saved(np.zeros((1, channels)), rate), "spch"))[0]
    blocks = [ogg_page(header, b"\xd0\1" + number(step * i) + bytes(21)) for i in range(30)]
    assert samples(speechd, header + b"".join(blocks)) <= most * rate


def test_audio_of_a_later_kind_counts_as_concealed(speechd):
    header, *_ = ogg_pages(speechd.pipe(saved(np.zeros(1)), "spch"))
    blocks = [ogg_page(header, b"\x21\x40" + number(1 + 64 * i)) for i in range(300)]
    stream = header + ogg_page(header, b"\xd0\1\0" + bytes(21)) + b"".join(blocks)
    assert samples(speechd, stream) <= (31 + len(stream) / 20) * 16000


def test_a_long_early_gap_is_concealed_in_a_stream_of_some_size(speechd):
    codes = np.random.default_rng(0).integers(0, 1024, (1500, 16))
    pages = ogg_pages(speechd.pipe(npy(codes), "spch"))
    assert speechd.facts(b"".join(pages[:1] + pages[26:]))["frames"] == "1500"


@pytest.mark.parametrize("pages", ["opus"], indirect=True)
def test_silence_for_lost_audio_is_limited_too(speechd, pages):
    far = [
        with_checksum(
            page[:6]
            + struct.pack("<q", i * 48000 * 3000)
            + page[14:18]
            + struct.pack("<I", 9 * i)
            + page[22:]
        )
        for i, page in enumerate(pages[3:], 1)
    ]
    assert samples(speechd, b"".join(pages[:3] + far)) < 2 * LENGTH
    assert "left out" in speechd.said


@pytest.mark.parametrize(
    ("kind", "size"),
    [("WAV", 44), ("WAV", 45), ("AIFF", 54), ("AU", 24), ("FLAC", 200), ("opus", 200)],
)
def test_a_file_cut_before_any_audio_is_a_failure(speechd, kind, size):
    speechd.refuses(clip(kind)[:size], "truncated")


def test_codes_cut_before_any_frame_are_a_failure(speechd):
    speechd.refuses(npy(np.ones((9, 16), int))[:140], "truncated")
    speechd.refuses(bytes(19), "truncated", "--input-format", "packets")
