"""Clients that pause, drip or do not read must not keep others out, nor stay for ever."""

import contextlib
import http.client
import json
import select
import shlex
import time

import numpy as np
import pytest
from wyoming.audio import AudioChunk, AudioStart
from wyoming.ping import Ping
from wyoming.tts import Synthesize, SynthesizeChunk, SynthesizeStart, SynthesizeStop

from ..harness.rig import wait_for
from ..support import saved, serving, with_sizes
from .test_http import ENDLESS_VOICE, begin_request, metric
from .test_wyoming import Client, audio_in, line

SPEECH_JOBS = 'speechd_jobs{kind="speech"}'


def silent_voice(folder, megabytes):
    """Options for a voice that gives so much audio for each sentence, at once."""
    (folder / "head").write_bytes(with_sizes(saved(np.zeros(0), 384000), 2**32 - 1, 2**32 - 1))
    script = f"cat {folder}/head; head -c {megabytes}M /dev/zero"
    return "--set", f"voice.command=sh -c {shlex.quote(script)}"


def test_open_streams_hold_no_slot(whisper_server, short):
    clients = []
    for _ in range(9):
        speaker = Client(whisper_server).send(SynthesizeStart(), SynthesizeChunk("Well"), Ping())
        hearer = Client(whisper_server).send(
            AudioStart(16000, 2, 1), AudioChunk(16000, 2, 1, bytes(64))
        )
        speaker.until("pong")
        hearer.send(Ping()).until("pong")
        form = {"rate": 16000, "width": 2, "channels": 1}
        hearer.stream.write(line("audio-chunk", data=form, payload_length=9000) + bytes(3000))
        hearer.stream.flush()
        clients += speaker, hearer
    assert whisper_server.request("/v1/audio/speech", b'{"input": "Hi"}')[0] == 200
    assert whisper_server.request("/v1/audio/transcriptions", saved(short[:800]))[0] == 200
    assert audio_in(clients[0].send(SynthesizeStop()).until("synthesize-stopped"))


def test_an_open_stream_waits_for_a_slot_where_a_new_request_is_refused():
    with serving(*ENDLESS_VOICE) as server:
        client = Client(server).send(SynthesizeStart(), Ping())
        client.until("pong")
        with contextlib.ExitStack() as others:
            for _ in range(8):
                others.enter_context(begin_request(server, "/v1/audio/speech", b'{"input":"Hi"}'))
            wait_for(lambda: metric(server, SPEECH_JOBS) == 8)
            client.send(SynthesizeStop())
            refusal = Client(server).send(Synthesize("Hi")).until("error")[-1]
            assert refusal.data["code"] == "busy"
        client.until("synthesize-stopped")


def test_clients_that_do_not_read_hold_no_slot(tmp_path):
    request = b'{"input": "Hi", "response_format": "wav"}'
    with (
        serving(*silent_voice(tmp_path, 16), build="strict") as server,
        begin_request(server, "/v1/audio/speech", request) as connection,
    ):
        client = Client(server).send(Synthesize("Hi"))
        client.until("audio-start")
        assert connection.recv(12) == b"HTTP/1.1 200"
        wait_for(lambda: metric(server, SPEECH_JOBS) == 0)
        assert len(audio_in(client.until("audio-stop"))) == 16 << 20
        wait_for(lambda: metric(server, SPEECH_JOBS) == 0)


@pytest.mark.full
def test_streamed_speech_stops_at_the_limit_on_a_result(tmp_path):
    with serving(*silent_voice(tmp_path, 260), build="strict") as server:
        with pytest.raises(http.client.IncompleteRead) as cut:
            server.request("/v1/audio/speech", b'{"input": "Hi", "response_format": "wav"}')
        assert 255 << 20 < len(cut.value.partial) <= 256 << 20
        stream, total = Client(server).send(Synthesize("Hi")).stream, 0
        while (header := json.loads(stream.readline()))["type"] not in ("error", "audio-stop"):
            stream.read(header["data_length"] + header["payload_length"])
            total += header["payload_length"]
        assert b"larger than the limit" in stream.read() and 255 << 20 < total <= 256 << 20


def test_work_and_streams_end_at_their_deadline():
    deadlines = "--set", "http.deadline_s=1", "--set", "wyoming.deadline_s=1"
    with serving(*ENDLESS_VOICE, *deadlines) as server:
        idle = Client(server)
        clients = [Client(server).send(event) for event in (Synthesize("Hi"), SynthesizeStart())]
        status, reply = server.request("/v1/audio/speech", b'{"input": "Hi"}')
        assert status == 504 and b"http.deadline_s" in reply
        for client in clients:
            assert "wyoming.deadline_s" in client.until("error")[-1].data["text"]
        idle.send(Ping()).until("pong")
        wait_for(lambda: metric(server, SPEECH_JOBS) == 0)


def test_drips_are_cut_off_while_a_silent_speech_stream_stays_open(server):
    paused = Client(server).send(SynthesizeStart(), SynthesizeChunk("One moment."))
    with (
        server.wyoming() as event,
        begin_request(server, "/v1/audio/speech", b"", 9000) as body,
        contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port)) as head,
    ):
        head.send(b"GET /health HTTP/1.1\r\nA: ")
        dripping, replies, began = [event, body, head.sock], {}, time.monotonic()
        while dripping:
            assert time.monotonic() - began < 60
            for connection in dripping:
                connection.send(b" ")
            for connection in select.select(dripping, [], [], 1)[0]:
                time.sleep(0.05)
                replies[connection] = connection.recv(4096)
                dripping.remove(connection)
        assert b"too slowly" in replies[event] and replies[body].startswith(b"HTTP/1.1 408")
        assert replies[head.sock] == b""
    paused.send(SynthesizeChunk("Done."), SynthesizeStop()).until("synthesize-stopped")
