"""What real HTTP clients send and expect: .NET, browsers, Open WebUI and audio players."""

import contextlib
import http.client
import io
import json
import shlex
import subprocess

import pytest
import soundfile

from ..support import ffmpeg, saved, serving

FILE = b'Content-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\nFILE'
PLAIN = b"--X\r\n%s\r\n--X\r\nContent-Disposition: form-data; name=format\r\n\r\nnpy\r\n--X--\r\n"


@contextlib.contextmanager
def exchange(server, method, path, body=None, **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, 60)) as client:
        client.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
        yield client.getresponse()


def post_form(server, parameters, body):
    kind = f"multipart/form-data; {parameters}"
    return server.request("/v1/audio/encode", body, Content_Type=kind)


@pytest.mark.parametrize(
    ("parameters", "body"),
    [
        ("boundary=X", PLAIN % FILE),
        ('boundary="X"; charset=utf-8', PLAIN % FILE),
        ("charset=UTF-8;BOUNDARY=X ; a=b", PLAIN % FILE),
        ('a="boundary=Y;"; boundary="a b;c"', PLAIN.replace(b"X", b"a b;c") % FILE),
        ("boundary=X", PLAIN % b"Content-Type: audio/wav\r\n"
         b"Content-Disposition: form-data; name=file; filename=a; filename*=utf-8''a\r\n\r\nFILE"),
        ("boundary=X", PLAIN % b'content-disposition:form-data;filename="a\\";name=b";\r\n'
         b" name=file\r\n\r\nFILE"),
        ("boundary=X", b"A preamble\r\n" + PLAIN.replace(b"X\r", b"X \r") % FILE + b"An epilogue"),
        ("boundary=X", (PLAIN % FILE).replace(b"\r", b"").strip()),
        ("boundary=X", PLAIN.replace(b"=format", b"=format; filename=format") % FILE),
    ],
    ids=["plain", "after", "before", "quoted", "dotnet", "folded", "padded", "lf", "named"],
)  # fmt: skip
def test_a_form_is_read_however_it_is_written(server, short, parameters, body):
    wav = saved(short[:3000])
    wav = wav[:100] + b"\r\n--Xy\r\n--X--y" + wav[114:-1] + b"\r"
    expected = server.request("/v1/audio/encode?format=npy", wav)
    assert expected[0] == 200
    assert post_form(server, parameters, body.replace(b"FILE", wav)) == expected


@pytest.mark.parametrize(
    ("parameters", "body", "cause"),
    [
        ("charset=utf-8", PLAIN % FILE, "no usable boundary"),
        ("boundary=Y", PLAIN % FILE, "never found"),
        ("boundary=X", (PLAIN % FILE)[:-7], "cut short"),
        ("boundary=X", PLAIN % FILE.replace(b"\r\n\r\n", b"\r\n"), "no empty line"),
        ("boundary=X", PLAIN % (FILE + b"\r\n--X\r\n" + FILE), "more than one file"),
        ("boundary=X", PLAIN % FILE.replace(b'"file"', b"audio"), "no field named file"),
        ("boundary=X", (PLAIN % FILE).replace(b"npy", b"a" * 4097), "longer than 4096"),
        ("boundary=X", b"", "no field named file"),
    ],
    ids=lambda value: str(value)[-16:],
)
def test_a_bad_form_is_told_why(server, parameters, body, cause):
    status, reply = post_form(server, parameters, body)
    assert status == 400 and cause in json.loads(reply)["error"]["message"]


def preflight(server, origin):
    asked = {"Access_Control_Request_Method": "POST"}
    asked["Access_Control_Request_Headers"] = "authorization,x-stainless-os"
    with exchange(server, "OPTIONS", "/v1/audio/speech", Origin=origin, **asked) as reply:
        return reply.status, reply.headers


def test_without_a_key_only_local_pages_are_admitted(server):
    status, headers = preflight(server, "http://localhost:3000")
    assert (status, headers["Access-Control-Allow-Origin"]) == (204, "http://localhost:3000")
    assert headers["Access-Control-Allow-Headers"] == "authorization,x-stainless-os"
    assert "POST" in headers["Access-Control-Allow-Methods"]
    for origin in "https://a.example", "http://localhost.a.example", "null":
        status, headers = preflight(server, origin)
        assert status == 403 and "Access-Control-Allow-Origin" not in headers
        with exchange(server, "GET", "/health", Origin=origin) as reply:
            assert "Access-Control-Allow-Origin" not in reply.headers


def test_with_a_key_any_page_may_read_replies_and_refusals(tmp_path):
    (tmp_path / "key").write_text("some-key")
    (tmp_path / "key").chmod(0o600)
    page = "https://a.example"
    with serving("--set", f"http.key_file={tmp_path}/key") as server:
        assert preflight(server, page)[0] == 204
        for key, status in ("some-key", 200), ("wrong", 401):
            headers = {"Origin": page, "Authorization": f"Bearer {key}"}
            with exchange(server, "GET", "/v1/models", **headers) as reply:
                assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (
                    status,
                    page,
                )
        assert server.request("/open-webui/v1/audio/voices")[0] == 401


def test_open_webui_gets_objects_and_others_strings(server):
    names = json.loads(server.request("/v1/audio/voices")[1])["voices"]
    voices = json.loads(server.request("/open-webui/v1/audio/voices")[1])["voices"]
    assert names[0] == "default" and voices == [{"id": name, "name": name} for name in names]
    (model,) = json.loads(server.request("/open-webui/v1/audio/models")[1])["models"]
    request = json.dumps({"model": model["id"], "voice": voices[0]["id"], "input": "Hi."})
    assert server.request("/open-webui/v1/audio/speech", request.encode())[0] == 200


def assert_states_its_length(file, folder):
    seconds = len(ffmpeg(file, "-f s16le -ar 8000")) / 16000
    (folder / "reply").write_bytes(file)
    probe = ["ffprobe", "-v", "error", "-show_entries", "format=duration", "-of", "csv=p=0"]
    assert seconds > 2
    assert float(subprocess.check_output([*probe, folder / "reply"])) == pytest.approx(
        seconds, abs=0.1
    )
    assert soundfile.info(io.BytesIO(file)).duration == pytest.approx(seconds, abs=0.1)


@pytest.mark.parametrize("form", ["flac", "mp3"])
def test_a_reply_states_its_true_length(server, tmp_path, form):
    request = {"input": "Good morning to you. The train leaves at noon.", "response_format": form}
    assert_states_its_length(
        server.request("/v1/audio/speech", json.dumps(request).encode())[1], tmp_path
    )


def test_a_slow_mp3_streams_and_still_shows_its_length(tmp_path):
    gate = tmp_path / "gate"
    script = f"grep -q Wait && until [ -e {gate} ]; do sleep 0.1; done; espeak-ng --stdout 1234567"
    request = json.dumps({"input": "Now. Wait."})
    with (
        serving("--set", f"voice.command=sh -c {shlex.quote(script)}") as server,
        exchange(server, "POST", "/v1/audio/speech", request) as reply,
    ):
        early = reply.read(4000)
        gate.touch()
        assert_states_its_length(early + reply.read(), tmp_path)
