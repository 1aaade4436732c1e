"""Samples that a plain reading would ruin: channels that cancel, and the wrong scale."""

import struct

import numpy as np
import pytest

from ..support import decibels, likeness, saved


@pytest.mark.parametrize(
    "gains", [(1, -1), (1, -0.6), (1, -1, 0, 0), (0, 1, -1), (1, -0.5, -0.5), (1, 1, -1, -1)]
)
def test_channels_that_cancel_keep_their_speech(fast, short, gains):
    noise = np.random.default_rng(0).normal(0.02, 0.001, (len(short), len(gains)))
    heard, _ = fast.audio(saved(np.outer(short, gains) + noise))
    assert likeness(short, heard) > 0.85
    assert heard.mean(1).std() == pytest.approx(np.mean(np.abs(gains)) * short.std(), rel=0.2)


def test_a_channel_may_be_inverted_midway_and_back(fast, speech):
    signs = np.repeat([1, -1, 1], -(-len(speech) // 3))[: len(speech)]
    heard, _ = fast.audio(saved(np.stack([speech, speech * signs], 1)))
    for part in np.array_split(np.arange(len(speech)), 3):
        assert heard[part, 0].std() == pytest.approx(speech[part].std(), rel=0.2)


def test_channels_that_do_not_cancel_are_averaged(speechd, short):
    stereo = np.stack([short, short[::-1]], 1)
    mono = saved(stereo.mean(1), subtype="FLOAT")
    assert np.array_equal(speechd.codes(saved(stereo)), speechd.codes(mono))


@pytest.mark.parametrize("subtype", ["FLOAT", "DOUBLE"])
@pytest.mark.parametrize("silence", [0, 40000])
def test_floats_at_the_scale_of_16_bits_are_read_so(speechd, short, subtype, silence):
    audio = np.pad(short, (silence, 0))
    expected = speechd.codes(saved(audio))
    assert np.array_equal(speechd.codes(saved(audio * 2**15, subtype=subtype)), expected)
    assert "full scale" in speechd.said


@pytest.mark.parametrize("scale", [32767.5, 2**23, 2**31])
def test_floats_at_other_integer_scales_keep_their_speech(fast, short, scale):
    heard, _ = fast.audio(saved(short * scale, subtype="FLOAT"))
    assert likeness(short, heard) > 0.85 and heard.std() == pytest.approx(short.std(), rel=0.3)


@pytest.mark.parametrize("form", ["WAV", "AIFF"])
@pytest.mark.parametrize("place", [0, 9000])
def test_a_spike_is_named_and_rescales_nothing(fast, short, form, place):
    spiked = short.copy()
    spiked[place] = 300
    heard, _ = fast.audio(saved(spiked, 16000, "FLOAT", form))
    assert "is 300, far beyond" in fast.said
    assert heard[-4000:].std() == pytest.approx(short[-4000:].std(), rel=0.3)


def in_four_bytes(samples, bits, valid=None):
    form = struct.pack("<HHIIHH", 0xFFFE if valid else 1, 1, 16000, 64000, 4, bits)
    if valid:
        form += struct.pack("<HHI", 22, valid, 4) + bytes.fromhex(
            "0100000000001000800000aa00389b71"
        )
    data = samples.astype("<i4").tobytes()
    chunks = b"fmt " + struct.pack("<I", len(form)) + form + b"data" + struct.pack("<I", len(data))
    return b"RIFF" + struct.pack("<I", 4 + len(chunks) + len(data)) + b"WAVE" + chunks + data


LAYOUTS = {
    "arecord": lambda s: in_four_bytes(s, 24),
    "arecord of a 16-bit source": lambda s: in_four_bytes(s & ~255, 24),
    "top byte left at zero": lambda s: in_four_bytes(s & 0xFFFFFF, 24),
    "called 32 bits, top byte at zero": lambda s: in_four_bytes(s & 0xFFFFFF, 32),
    "extensible, low end": lambda s: in_four_bytes(s, 32, 24),
    "extensible, high end": lambda s: in_four_bytes(s << 8, 32, 24),
    "high end": lambda s: in_four_bytes(s << 8, 24),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_24_bits_are_found_at_either_end_of_32(fast, short, layout):
    samples = (short * 2**23).astype(int) + ("16-bit" not in layout)
    expected, _ = fast.audio(saved(samples / 2**23, subtype="FLOAT"))
    assert decibels(expected, fast.audio(LAYOUTS[layout](samples))[0]) > 100


def test_32_bits_that_never_use_their_top_byte_are_named(speechd, short):
    speechd.facts(in_four_bytes(short * 2**23, 32))
    assert "top 8 bits" in speechd.said


def test_a_long_faint_start_that_misled_is_named(speechd, short):
    speechd.facts(in_four_bytes(np.concatenate([np.full(20000, 256), short * 2**31]), 24))
    assert "48 dB too loud" in speechd.said
