"""voice.url, against servers on loopback."""

import io
import json
import time

import numpy as np
import pytest
import soundfile

from ..harness.remote import running_remote
from ..support import saved, serving, with_sizes

TONE = np.round(8000 * np.sin(np.arange(4800) / 9)) / 32768
WAV = saved(TONE, 24000)
STREAMED = with_sizes(WAV, 2**32 - 1, 2**32 - 1)


def say(program, url, *options, text="Guten Tag.", status=0):
    return program.run("--say", text, "--set", f"voice.url={url}", *options, status=status)


def stalling():
    yield STREAMED
    time.sleep(5)


@pytest.mark.parametrize(
    "reply", [WAV, STREAMED, saved(TONE, 24000, form="FLAC")], ids=["wav", "streamed", "flac"]
)
def test_each_sentence_is_a_request_and_the_audio_is_kept(speechd, reply):
    (speechd.folder / "key").write_text("sk-1\n")
    options = ["--voice", "thorsten", "--set", "voice.model=piper", "--set", "voice.key_file=key"]
    with running_remote(lambda _: (200, [reply[:99], reply[99:]])) as remote:
        wav = say(speechd, remote.url, *options, text='**Grüß** "Gott". Es ist 3 Uhr.')
    audio, rate = soundfile.read(io.BytesIO(wav))
    assert rate == 24000 and np.array_equal(audio, np.tile(TONE, 2))
    assert [request.pop("input") for request in remote.requests] == [
        'Grüß "Gott".',
        "Es ist 3 Uhr.",
    ]
    assert remote.requests[0] == {
        "model": "piper",
        "voice": "thorsten",
        "response_format": "wav",
        "path": "/v1/audio/speech",
        "key": "Bearer sk-1",
    }


@pytest.mark.parametrize(
    ("status", "chunks", "cause"),
    [
        (400, [b'{"detail": "no such voice"}'], "HTTP 400: no such voice"),
        (200, [STREAMED, None], "cut short"),
        (200, [], "no audio"),
        (200, [b'{"error": "it is broken"}'], "its reply: it is broken"),
        (200, [WAV[:5000]], "cut short"),
        (422, [b'{"detail": [{"msg": "bad: Guten Tag."}]}'], "HTTP 422: bad: * *."),
        (200, None, "nothing came for 1 s"),
    ],
    ids=["refusal", "broken", "empty", "json", "early", "echo", "slow"],
)
def test_a_failing_server_is_named_with_the_cause(speechd, status, chunks, cause):
    with running_remote(lambda _: (status, stalling() if chunks is None else chunks)) as remote:
        patience = ["--set", "voice.timeout_s=1"] if chunks is None else []
        say(speechd, remote.url, "out.wav", *patience, status=1)
    assert "the server of voice.url" in speechd.said and cause in speechd.said
    assert not (speechd.folder / "out.wav").exists()


def test_a_rate_limit_loses_no_sentence(fast):
    answers = iter([(200, [WAV]), (429, [b"Slow down"]), (200, [WAV])])
    with running_remote(lambda _: next(answers)) as remote:
        wav = say(fast, remote.url, text="One. Two.")
    assert np.array_equal(soundfile.read(io.BytesIO(wav))[0], np.tile(TONE, 2))


def test_a_later_command_replaces_the_server(fast):
    with running_remote(lambda _: (200, [WAV])) as remote:
        say(fast, remote.url, "--set", "voice.command=espeak-ng --stdout")
    assert not remote.requests


def test_the_daemon_passes_a_clients_voice_on_and_outlives_a_failure():
    answers = iter([(500, [b"broken"]), (200, [WAV])])
    with (
        running_remote(lambda _: next(answers)) as remote,
        serving("--set", f"voice.url={remote.url}", build="strict") as server,
    ):
        request = json.dumps({"input": "Hallo.", "voice": "eva", "response_format": "pcm"}).encode()
        status, reply = server.request("/v1/audio/speech", request)
        assert status == 500 and b"HTTP 500: broken" in reply
        assert server.request("/v1/audio/speech", request) == (200, WAV[44:])
    assert remote.requests[1]["voice"] == "eva"
