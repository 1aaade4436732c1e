"""Uploads whose headers state more than two hours."""

import json
import struct

import numpy as np
import pytest

from ..support import ffmpeg, npy, ogg_pages, saved, serving, with_checksum

SECONDS = 7300


@pytest.fixture(scope="module")
def server():
    with serving(build="strict") as server:
        yield server


def restated(file, mark, offset, value):
    at = file.index(mark) + offset
    return file[:at] + value + file[at + len(value) :]


def long_opus(file):
    *pages, last = ogg_pages(file)
    return b"".join(pages) + with_checksum(
        last[:6] + struct.pack("<q", SECONDS * 48000) + last[14:]
    )


MAKERS = {
    "spch": lambda audio, fast: fast.pipe(saved(audio), "spch", "--codebooks", 3) * 6100,
    "npy": lambda audio, _: npy(np.zeros((SECONDS * 13, 4), np.int16)),
    "flac": lambda audio, _: restated(
        saved(audio, form="FLAC"), b"fLaC", 22, struct.pack(">I", SECONDS * 16000)
    ),
    "opus": lambda audio, _: long_opus(ffmpeg(audio, "-f opus")),
    "mp3": lambda audio, _: ffmpeg(audio, "-f mp3 -b:a 8k -write_xing 0 -id3v2_version 0") * 6000,
    "m4a": lambda audio, fast: restated(
        ffmpeg(audio, "-f ipod", fast.folder), b"mvhd", 16, struct.pack(">II", 1, SECONDS)
    ),
    "webm": lambda audio, fast: restated(
        ffmpeg(audio, "-f webm", fast.folder), b"\x44\x89\x88", 3, struct.pack(">d", SECONDS * 1e3)
    ),
}


@pytest.mark.parametrize("form", MAKERS)
def test_it_is_refused_unless_a_part_is_asked_for(server, fast, short, form):
    file = MAKERS[form](short, fast)
    status, reply = server.request("/v1/audio/decode", file)
    assert status == 413 and "the file states 7" in json.loads(reply)["error"]["message"]
    assert server.request("/v1/audio/decode?duration=1", file)[0] == 200
