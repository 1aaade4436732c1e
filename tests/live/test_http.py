import base64
import contextlib
import io
import json
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openai
import pytest
import soundfile

from ..harness.assistant import spoken
from ..harness.rig import wait_for
from ..harness.server import mixed_requests
from ..support import ffmpeg, saved, serving

TEXT = "Good morning to you."
ENDLESS_VOICE = "--set", "voice.command=sleep 100"


@pytest.fixture(scope="module")
def question(speech):
    return "question.bin", ffmpeg(speech, "-f mp3")


def client(server, key="none"):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=key, max_retries=0)


def speak(server, **request):
    usual = {"model": "tts-1", "voice": "alloy", "input": TEXT}
    return client(server).audio.speech.create(**usual | request)


def transcribe(server, file, **request):
    return client(server).audio.transcriptions.create(model="whisper-1", file=file, **request)


def metric(server, name):
    text = server.request("/metrics")[1].decode()
    return float(re.search(rf"^{re.escape(name)} (.*)$", text, re.M)[1])


def begin_request(server, path, body, length=None):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    head = f"POST {path} HTTP/1.1\r\nHost: a\r\nContent-Length: {length or len(body)}\r\n\r\n"
    connection.sendall(head.encode() + body)
    return connection


def test_every_format_holds_the_same_speech(server):
    seconds = len(speak(server, response_format="pcm").content) / 2 / 24000
    assert 1 < seconds < 3
    for asked, form in (openai.omit, "MP3"), ("opus", "OGG"), ("flac", "FLAC"), ("wav", "WAV"):
        file = speak(server, response_format=asked).content
        assert soundfile.info(io.BytesIO(file)).format == form
        assert len(ffmpeg(file, "-f s16le -ar 8000")) / 16000 == pytest.approx(seconds, abs=0.15)
    fast = speak(server, response_format="pcm", speed=2, voice={"id": "nova"}).content
    assert len(fast) / 2 / 24000 == pytest.approx(seconds / 2, rel=0.06)
    assert speak(server, response_format="pcm", input="🎉").content == b""


def test_speech_comes_as_events(server):
    lines = speak(server, response_format="pcm", stream_format="sse").text.split("\n\n")[:-1]
    *deltas, done = (json.loads(line.removeprefix("data: ")) for line in lines)
    audio = b"".join(base64.b64decode(event["audio"]) for event in deltas)
    assert audio == speak(server, response_format="pcm").content
    assert done["type"] == "speech.audio.done"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("input", "é" * 4097),
        ("input", 5),
        ("speed", 4.5),
        ("speed", "fast"),
        ("response_format", "wma"),
        ("voice", "../../etc/passwd"),
        ("stream_format", []),
    ],
    ids=lambda value: str(value)[:15],
)
def test_a_bad_speech_request_names_its_field(server, name, value):
    with pytest.raises(openai.BadRequestError) as refusal:
        speak(server, **{name: value})
    assert refusal.value.param == name


def test_transcripts_come_in_every_form(whisper_server, question):
    text = transcribe(whisper_server, question).text
    assert "consider" in text
    assert transcribe(whisper_server, question, response_format="text").strip() == text
    assert transcribe(whisper_server, question, response_format="srt").startswith("1\n00:00:00,")
    assert transcribe(whisper_server, question, response_format="vtt").startswith("WEBVTT")
    verbose = transcribe(
        whisper_server,
        question,
        response_format="verbose_json",
        timestamp_granularities=["segment"],
        language="en",
        prompt="<|endoftext|> A novel.",
    )
    openai.types.audio.TranscriptionVerbose.model_validate(verbose.to_dict())
    assert verbose.language == "en" and "consider" in verbose.segments[0].text
    *deltas, done = transcribe(whisper_server, question, stream=True)
    assert "".join(event.delta for event in deltas) == done.text == text
    models = [model.id for model in client(whisper_server).models.list()]
    assert "builtin" in models and len(models) == 3


def test_words_are_timed_and_segments_keep_their_space(whisper_server, question):
    verbose = transcribe(
        whisper_server,
        question,
        response_format="verbose_json",
        timestamp_granularities=["word", "segment"],
    )
    assert "".join(segment.text for segment in verbose.segments) == f" {verbose.text}"
    assert [word.word for word in verbose.words] == verbose.text.split()
    assert all(0 <= word.start < word.end <= verbose.duration for word in verbose.words)


def test_speech_is_translated(whisper_server):
    """Of espeak-ng's German, whisper-tiny gets the language and little of the sense."""
    german = saved(spoken("Guten Morgen, ich möchte heute mit dem Zug nach Berlin fahren.", "de"))
    reply = client(whisper_server).audio.translations.create(model="whisper-1", file=german)
    assert "the" in reply.text.split()
    assert "the" not in transcribe(whisper_server, german).text.split()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"file": b""}, "empty"),
        ({"file": b"just some words\n" * 9}, "file"),
        ({"file": saved(np.full(900, np.nan), subtype="FLOAT")}, "NaN"),
        ({"language": "xx"}, "xx"),
        ({"temperature": 2}, "temperature"),
        ({"response_format": "pdf"}, "pdf"),
        ({"timestamp_granularities": ["word"]}, "word"),
    ],
)
def test_a_bad_upload_is_told_why(whisper_server, question, change, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        transcribe(whisper_server, **{"file": question} | change)


def test_an_upload_is_known_by_its_content(whisper_server, speech):
    webm = ffmpeg(speech, "-f webm")
    misnamed = transcribe(whisper_server, ("clip.wav", webm, "audio/wav")).text
    assert len(misnamed.split()) > 10
    assert misnamed == transcribe(whisper_server, ("clip.webm", webm, "audio/webm")).text


def test_a_missing_model_gives_the_command(server, question):
    with pytest.raises(openai.NotFoundError, match="speechd --fetch whisper-"):
        transcribe(server, question)


def test_the_codec_routes_agree_with_the_command_line(server, fast, short):
    status, coded = server.request("/v1/audio/encode?codebooks=8", saved(short))
    assert status == 200
    assert coded == fast.pipe(saved(short), "spch", "--codebooks", 8)
    assert server.request("/v1/audio/decode?format=raw", coded) == (200, fast.pipe(coded, "raw"))
    assert soundfile.info(io.BytesIO(server.request("/v1/audio/decode", coded)[1])).frames == 19211


def test_a_request_chooses_the_sound(server, fast, short):
    old = fast.pipe(saved(short), "spch")
    for sound in "auto", "natural", "reference":
        expected = fast.pipe(old, "raw", "--sound", sound)
        assert server.request(f"/v1/audio/decode?format=raw&sound={sound}", old) == (200, expected)


def test_a_request_chooses_the_encoder(server, fast, short):
    expected = fast.pipe(saved(short), "spch", "--denoise")
    assert server.request("/v1/audio/encode?denoise=true", saved(short)) == (200, expected)


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/nothing%ff%22", None, 404, "no route"),
        ("/v1/audio/speech", None, 405, "takes POST"),
        ("/v1/audio/speech", b"{", 400, "not JSON"),
        ("/v1/audio/speech", b'{"input": "\xff"}', 400, "not JSON"),
        ("/v1/audio/speech", b"[" * 9999, 400, "not JSON"),
        ("/v1/audio/speech", b" " * 70000, 413, "limit of 65536"),
        ("/v1/audio/encode?codebooks=17", b"x", 400, "codebooks"),
        ("/v1/audio/encode?codebooks=2", saved(np.zeros(99)), 400, "codebooks"),
        ("/v1/audio/encode?stream_version=1", b"x", 400, "stream_version"),
        ("/v1/audio/decode?sound=loud", b"x", 400, "sound"),
        ("/v1/audio/encode?model=/etc", b"x", 400, "no codec"),
        ("/v1/audio/decode", b"OggS" + bytes(99), 400, "file"),
        ("/v1/audio/decode", b"\x93NUMPY\x01\0\x02\0{}", 400, "file"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_requests_get_a_cause(server, path, body, status, cause):
    reply = server.request(path, body)
    assert reply[0] == status
    assert cause in json.loads(reply[1])["error"]["message"]


def test_a_large_body_is_refused_before_it_is_sent_or_when_it_passes_the_limit(server):
    with begin_request(server, "/v1/audio/encode", b"", 26 << 20) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert server.request("/v1/audio/speech", iter([b" " * 9000] * 9))[0] == 413


def test_metrics_count_replies(server):
    name = 'speechd_http_requests_total{route="/health",status="200"}'
    assert json.loads(server.request("/health")[1]) == {"status": "ok"}
    wait_for(lambda: b"/health" in server.request("/metrics")[1])
    before = metric(server, name)
    server.request("/health")
    wait_for(lambda: metric(server, name) == before + 1)
    for line in server.request("/metrics")[1].decode().splitlines():
        assert re.fullmatch(r'# (HELP|TYPE) \w+ .+|\w+(\{(\w+="[^"]*",?)+\})? [-\d.e+]+', line)


def test_other_sites_need_a_key(server):
    assert server.request("/v1/models", Origin="https://example.org")[0] == 403
    assert server.request("/v1/models", Origin=server.url)[0] == 200


def test_beyond_loopback_a_key_is_required(speechd):
    speechd.run("--set", "mode=serve", "--set", "http.listen=192.0.2.1:8000", status=1)
    assert "needs an API key" in speechd.said


def test_the_key_is_checked_and_a_reload_changes_it(tmp_path):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbffirst-key\r\n")
    with serving("--set", f"http.key_file={tmp_path}/key") as server:
        assert client(server, "first-key").models.list().data
        assert server.request("/health")[0] == 200
        assert server.request("/metrics")[0] == 401
        (tmp_path / "key").write_text("x")
        assert "one word" in server.control("reload").stderr
        assert client(server, "first-key").models.list().data
        (tmp_path / "key").write_text("second-key")
        assert server.control("reload").returncode == 0
        assert client(server, "second-key").models.list().data
        for wrong in "first-key", "second-ke", "second-keys":
            with pytest.raises(openai.AuthenticationError):
                client(server, wrong).models.list()


def test_a_busy_server_says_so_and_work_ends_with_its_client():
    jobs = 'speechd_jobs{kind="speech"}'
    with serving(*ENDLESS_VOICE) as server:
        with contextlib.ExitStack() as clients:
            for _ in range(8):
                clients.enter_context(begin_request(server, "/v1/audio/speech", b'{"input":"Hi"}'))
            wait_for(lambda: metric(server, jobs) == 8 and len(server.processes()) > 1)
            with pytest.raises(openai.APIStatusError) as refusal:
                speak(server)
            assert refusal.value.status_code == 503
            assert refusal.value.response.headers["Retry-After"] == "1"
            assert json.loads(server.describe())["tts"]
        wait_for(lambda: metric(server, jobs) == 0 and len(server.processes()) == 1, 10)


def test_a_stop_does_not_wait_for_work():
    with serving(*ENDLESS_VOICE) as server:
        with begin_request(server, "/v1/audio/speech", b'{"input": "Hi"}'), server.wyoming():
            wait_for(lambda: len(server.processes()) > 1)
            voice = server.processes()[1]
            assert server.stop(signal.SIGTERM) == 0
        assert not Path(f"/proc/{voice}").exists()


def test_recognition_ends_with_its_client(whisper_server, speech):
    jobs = 'speechd_jobs{kind="recognition"}'
    with begin_request(whisper_server, "/v1/audio/transcriptions", saved(np.tile(speech, 50))):
        wait_for(lambda: metric(whisper_server, jobs) == 1)
        time.sleep(0.5)
    before = whisper_server.processor_seconds()
    wait_for(lambda: metric(whisper_server, jobs) == 0)
    assert whisper_server.processor_seconds() - before < 2


@pytest.mark.parametrize("build", ["sanitized", "threads"])
def test_many_clients_and_a_reload_race_with_nothing(build, short):
    with serving(build=build) as server, ThreadPoolExecutor(12) as pool:
        requests = mixed_requests(server, saved(short[:4000]))
        replies = pool.map(lambda ask: server.request(*ask)[0], [*requests, ("/metrics",)] * 8)
        assert set(replies) <= {200, 404, 503}
        assert server.control("reload").returncode == 0
        assert server.request(*requests[0])[0] == 200
