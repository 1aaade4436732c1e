"""speechd --fetch, against a hub that the tests run on loopback."""

import hashlib
import os
import re
import resource
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ..support import WEIGHTS, installed, saved

COMMIT = "c0" * 20
LFM2, FILE = "lfm2.5-350m", "model.safetensors"


class Hub(BaseHTTPRequestHandler):
    """Like the real one, it sends the large files on to a store under another name."""

    def do_HEAD(self):
        hub, name = self.server, self.path.rpartition("/")[2]
        hub.requests.append((self.command, self.path, dict(self.headers)))
        data, headers, status = hub.files.get(name, b""), {}, hub.status
        if hub.refusals.get(self.command):
            status, headers = hub.refusals[self.command].pop(0)
            data = b"busy"
        elif status == 200 and name.endswith("safetensors") and "/resolve/" in self.path:
            status, headers["Location"] = 302, f"{hub.store}/stored/{name}"
            headers["X-Linked-Etag"] = f'"{hashlib.sha256(data).hexdigest()}"'
            data = b""
        elif status == 200 and "Range" in self.headers and hub.ranges:
            start = int(self.headers["Range"][6:-1])
            status, headers["Content-Range"] = 206, f"bytes {start}-{len(data) - 1}/{len(data)}"
            data = data[start:]
        self.send_response(status)
        for key, value in (
            headers | {"X-Repo-Commit": COMMIT, "Content-Length": len(data)}
        ).items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(hub.change(data) if "/stored/" in self.path else data)

    do_GET = do_HEAD

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files = {"config.json": b"{}", "tokenizer.json": b"[]", FILE: bytes(range(256)) * 2000}
    server.requests, server.status, server.ranges, server.change = [], 200, True, lambda data: data
    server.refusals = {}
    server.store = f"http://localhost:{server.server_port}"
    for name in list(os.environ):
        if (
            name.lower().endswith("_proxy")
            or name.endswith("CA_BUNDLE")
            or name.startswith("SSL_CERT")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def listed(program):
    rows = (line.split("\t") for line in program.run("--list-models").decode().splitlines())
    return {name: place for name, _, place in rows}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def downloads(hub):
    return [(path, headers) for method, path, headers in hub.requests if method == "GET"]


def test_a_model_is_fetched_once_with_its_licence_shown(speechd, hub, store, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret\n")
    assert listed(speechd)[LFM2] == "not installed"
    speechd.run("--chat", "Hi", "--model", LFM2, status=1)
    assert f"run: speechd --fetch {LFM2}" in speechd.said and not hub.requests

    speechd.run("--fetch", "LiquidAI/LFM2.5-350M")
    assert "restricts commercial use" in speechd.said and "hf_secret" not in speechd.said
    assert listed(speechd)[LFM2] == str(store / "models" / LFM2)
    assert contents(store / "models" / LFM2) == hub.files and os.listdir(store / "models") == [LFM2]
    for path, headers in downloads(hub):
        assert headers.get("Authorization") == (None if "stored" in path else "Bearer hf_secret")
        assert "stored" in path or path.startswith(f"/LiquidAI/LFM2.5-350M/resolve/{COMMIT}/")
    hub.requests.clear()
    speechd.run("--fetch", LFM2)
    assert not downloads(hub)


@pytest.mark.parametrize(("ranges", "spoil"), [(True, False), (False, False), (True, True)])
def test_a_cut_download_resumes(speechd, hub, store, ranges, spoil):
    hub.ranges, hub.change = ranges, lambda data: bytes(100_000) if spoil else data[:100_000]
    speechd.run("--fetch", LFM2, status=1)
    assert "connection was cut" in speechd.said and listed(speechd)[LFM2] == "not installed"
    hub.change = lambda data: data
    speechd.run("--fetch", LFM2)
    assert downloads(hub)[-3 if spoil else -1][1]["Range"] == "bytes=100000-"
    assert contents(store / "models" / LFM2) == hub.files


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))


@pytest.mark.parametrize(
    ("name", "faults", "cause"),
    [
        (LFM2, {"status": 403}, "HTTP 403: access was refused"),
        ("moss-nano", {"status": 404}, "HTTP 404"),
        ("moss-nano", {}, "config.json is not the published file"),
        (LFM2, {"change": lambda data: data[::-1]}, "SHA-256 hash differs"),
        (LFM2, {"limit": small_disk}, f"cannot write {FILE}: File too large"),
    ],
)
def test_a_failure_is_named_and_leaves_nothing(speechd, hub, store, name, faults, cause):
    vars(hub).update(faults)
    speechd.run("--fetch", name, status=1, preexec_fn=faults.get("limit"))
    assert cause in speechd.said and not list(store.glob("models/*"))


def test_a_failed_update_keeps_the_old_model(speechd, hub, store):
    speechd.run("--fetch", LFM2)
    old = dict(hub.files)
    hub.files[FILE], hub.change = b"newer" * 999, lambda data: data[:9]
    speechd.run("--fetch", LFM2, status=1)
    assert contents(store / "models" / LFM2) == old
    hub.change = lambda data: data
    speechd.run("--fetch", LFM2)
    assert contents(store / "models" / LFM2) == hub.files and os.listdir(store / "models") == [LFM2]


def test_a_busy_hub_is_asked_again_when_it_says(speechd, hub, store):
    hub.refusals = {
        "HEAD": [(429, {"RateLimit": '"resolvers";r=0;t=2', "ETag": "e" * 64})],
        "GET": [(503, {}), (429, {"Retry-After": 1})],
    }
    speechd.run("--fetch", LFM2)
    waits = re.findall(r"HTTP (\d+); trying again in (\d+) s", speechd.said)
    assert waits == [("429", "2"), ("503", "1"), ("429", "1")]
    assert contents(store / "models" / LFM2) == hub.files


@pytest.mark.parametrize(("wait", "requests"), [(1, 5), (86400, 1)])
def test_retries_come_to_an_end(fast, hub, wait, requests):
    hub.refusals = {"HEAD": [(503, {"Retry-After": wait})] * 9}
    fast.run("--fetch", LFM2, status=1)
    assert "try again later" in fast.said and len(hub.requests) == requests


@pytest.mark.parametrize(
    ("variables", "sent"),
    [
        ({}, "Bearer hf_saved"),
        ({"HF_TOKEN": "hf_given"}, "Bearer hf_given"),
        ({"HF_TOKEN_PATH": "other"}, "Bearer hf_other"),
        ({"HF_HUB_DISABLE_IMPLICIT_TOKEN": "true"}, None),
    ],
)
def test_the_token_of_a_login_is_used(fast, hub, tmp_path, variables, sent):
    (tmp_path / "hf").mkdir()
    (tmp_path / "hf/token").write_text("hf_saved\r\n")
    (tmp_path / "other").write_text("hf_other")
    fast.run("--fetch", LFM2, env=os.environ | variables)
    assert hub.requests[0][2].get("Authorization") == sent


def test_offline_mode_makes_no_request(speechd, hub, store, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "Yes")
    for name in LFM2, "whisper-tiny":
        speechd.run("--fetch", name, status=1)
        assert "HF_HUB_OFFLINE" in speechd.said and not list(store.glob("models/*"))
    assert not hub.requests
    speechd.run("--fetch", LFM2, env=os.environ | {"HF_HUB_OFFLINE": "0"})
    hub.requests.clear()
    speechd.run("--fetch", LFM2)
    assert "is installed" in speechd.said and not hub.requests


def test_a_proxy_is_used(speechd, hub, monkeypatch):
    monkeypatch.setenv("http_proxy", os.environ["HF_ENDPOINT"])
    speechd.run("--fetch", LFM2)
    assert all(path.startswith("http://") for _, path, _ in hub.requests)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"])
def test_a_certificate_must_be_trusted(fast, hub, monkeypatch, variable):
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key -out cert"
    subprocess.run(["openssl", *request.split()], cwd=fast.folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(fast.folder / "cert", fast.folder / "key")
    hub.socket = context.wrap_socket(hub.socket, server_side=True)
    hub.store = f"https://localhost:{hub.server_port}"
    monkeypatch.setenv("HF_ENDPOINT", hub.store)
    fast.run("--fetch", LFM2, status=1)
    assert "certificate" in fast.said
    monkeypatch.setenv(variable, "cert")
    fast.run("--fetch", LFM2)


def test_a_fetched_codec_is_tried_on_the_demo_clip(speechd, hub, tiny_codec):
    hub.files = contents(tiny_codec)
    speechd.run("--fetch", "moss-nano@main")
    assert "does not resemble" in speechd.said
    hub.files = {"config.json": b"{}", "model-00001-of-00001.safetensors": WEIGHTS.read_bytes()}
    speechd.run("--fetch", "moss-nano@main")
    assert "and resembles the original (0.9" in speechd.said


def test_a_model_in_the_hub_cache_runs_as_it_is(speechd, tiny_codec, tmp_path, short):
    root = tmp_path / "hf/hub/models--OpenMOSS-Team--MOSS-Audio-Tokenizer-Nano"
    shutil.copytree(tiny_codec, root / "snapshots" / COMMIT)
    (root / "refs").mkdir()
    (root / "refs/main").write_text(COMMIT)
    assert listed(speechd)["moss-nano"] == str(root / "snapshots" / COMMIT)
    assert speechd.codes(saved(short), "--model", "moss-nano").shape == (16, 16)


def test_the_hub_cache_saves_the_download(fast, hub, store, tmp_path):
    root = tmp_path / "hf/hub/models--HuggingFaceTB--SmolLM2-135M-Instruct/snapshots"
    root.mkdir(parents=True)
    (root / "12fd25f77366fa6b3b4b768ec3050bf629380bac").symlink_to(installed("smollm2-135m"))
    fast.run("--fetch", "smollm2-135m")
    assert not hub.requests and listed(fast)["smollm2-135m"] == str(store / "models/smollm2-135m")


def test_root_fetches_for_everyone_and_still_finds_its_own(fast, hub, tmp_path, monkeypatch):
    """As root of a private namespace, where /usr/local/share is a folder of the test's."""
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("user namespaces are not allowed")
    for name in "XDG_DATA_HOME", "XDG_DATA_DIRS":
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    own, system = tmp_path / ".local/share/speechd/models/whisper-tiny", tmp_path / "share"
    for folder in own, system:
        folder.mkdir(parents=True)

    def as_root(*arguments):
        script = 'mount --bind "$0" /usr/local/share && umask 077 && exec "$@"'
        command = ["unshare", "-rm", "sh", "-c", script, system, *fast.command(*arguments)]
        return subprocess.check_output(command, text=True)

    as_root("--fetch", LFM2)
    assert (system / "speechd/models" / LFM2 / FILE).read_bytes() == hub.files[FILE]
    assert {path.stat().st_mode & 0o777 for path in system.rglob("*")} == {0o755, 0o644}
    assert str(own) in as_root("--list-models")


def test_a_slip_in_a_name_gets_a_suggestion(speechd):
    speechd.run("--fetch", "smollm2", status=2)
    assert "did you mean smollm2-135m?" in speechd.said
    speechd.refuses(b"", "did you mean moss-nano?", "--model", "moss_nano")
