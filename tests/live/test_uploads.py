"""Recordings as phones and browsers upload them."""

import io
import json
import urllib.request

import pytest
import soundfile

from ..support import ffmpeg, saved


def post(server, path, body):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(server.url + path, body, 60) as reply:
        return reply.read(), reply.headers


@pytest.mark.parametrize("options", ["-f ipod", "-f webm -live 1", "-f wav -c:a libmp3lame"])
def test_what_ffmpeg_reads_may_be_uploaded(server, short, tmp_path, options):
    wav, headers = post(server, "/v1/audio/decode", ffmpeg(short, options, tmp_path))
    assert soundfile.info(io.BytesIO(wav)).duration == pytest.approx(len(short) / 16000, abs=0.15)
    assert "X-Speechd-Warning" not in headers


def test_a_damaged_upload_is_named_in_a_header(server, short):
    _, headers = post(server, "/v1/audio/encode", saved(short)[:16044])
    assert headers["X-Speechd-Warning"] == "truncated; kept the first 0.50 s"


def test_aac_is_served(server, fast, short):
    m4a, headers = post(server, "/v1/audio/decode?format=m4a", saved(short))
    assert (fast.facts(m4a)["format"], headers["Content-Type"]) == ("mp4", "audio/mp4")
    request = json.dumps({"input": "Hello.", "response_format": "aac"}).encode()
    aac, headers = post(server, "/v1/audio/speech", request)
    assert (fast.facts(aac)["format"], headers["Content-Type"]) == ("aac", "audio/aac")
