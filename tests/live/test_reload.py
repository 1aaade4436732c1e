"""Reloads that are slow, that move ports, or whose settings came through a pipe."""

import contextlib
import os
import signal
import socket
import subprocess
import urllib.request
from contextlib import closing

import pytest

from ..harness.call import free_port, write_key
from ..harness.rig import Daemon, Rig, wait_for
from ..support import ROOT, serving

pytestmark = pytest.mark.real_time

BUILD = ROOT / "build/sanitized"


class Reloadable(Daemon):
    def __init__(self, rig, text):
        self.file = rig.folder / "a.conf"
        self.file.write_text(text)
        super().__init__(rig, "-c", self.file, build=BUILD)
        self.status()

    def reload(self, text):
        """Returns the reason for a refusal, or nothing."""
        self.file.write_text(text)
        done = self.control("reload")
        assert (done.returncode == 0) == (done.stderr == "")
        return done.stderr

    @contextlib.contextmanager
    def stalled_reload(self):
        """Gives speechctl's process, and the pipe that the reload waits on for its settings."""
        self.file.unlink()
        os.mkfifo(self.file)
        command = [BUILD / "speechctl", "-c", os.devnull, "reload"]
        with (
            subprocess.Popen(command, env=self.rig.environment) as client,
            self.file.open("w") as pipe,
        ):
            yield client, pipe


@pytest.fixture
def start():
    with closing(Rig()) as rig, contextlib.ExitStack() as stack:

        def start(text, **environment):
            rig.environment |= environment
            return stack.enter_context(closing(Reloadable(rig, text)))

        yield start


@pytest.mark.parametrize("mode", ["loop", "link", "radio"])
def test_a_reload_changes_between_the_built_in_models(start, mode):
    text = f"""mode = "{mode}"; link.listen = "127.0.0.1:{free_port()}";
        radio = {{ tnc = "./absent"; callsign = "N0CALL"; }};"""
    daemon = start(text)
    for named, used in ("builtin-1", "builtin-1"), ("builtin", "builtin-2"):
        assert not daemon.reload(f'{text} codec.model = "{named}";')
        daemon.control("unmute")
        assert daemon.status()["model"] == used


def test_a_slow_reload_holds_nothing_up(start, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(20)
        daemon = start("", NOTIFY_SOCKET=str(tmp_path / "notify"), WATCHDOG_USEC="3000000")
        with daemon.stalled_reload() as (client, pipe):
            while not manager.recv(4096).startswith(b"RELOADING"):
                pass
            # These take 11 s, which is longer than speechctl waits for any other command.
            for _ in range(11):
                while (message := manager.recv(4096)) != b"WATCHDOG=1":
                    assert message.startswith(b"STATUS=")
                assert daemon.status()["codebooks"] == 16
            assert client.poll() is None
            pipe.write("codec.codebooks = 8;")
        assert client.returncode == 0 and daemon.status()["codebooks"] == 8
        assert daemon.stop() == 0


def test_a_stop_does_not_wait_for_a_reload(start):
    daemon = start("")
    with daemon.stalled_reload() as (client, _):
        assert daemon.stop() == 0
    assert client.returncode == 1 and not list((daemon.rig.folder / "speechd").iterdir())


def test_a_reload_replaces_only_what_changed(start):
    base = 'log.level = "debug";'
    daemon = start(base)
    for text, replaced in [
        ("", "codec kept, devices kept, models and servers kept, control socket kept"),
        ('audio.input = "other";', "codec kept, devices new, models and servers kept"),
        ('audio.input = "other"; codec.conceal = "repeat";', "codec new, devices kept"),
    ]:
        assert daemon.reload(base + text) == ""
        wait_for(lambda replaced=replaced: replaced in daemon.log())
    assert daemon.reload(f'control.socket = "{daemon.rig.folder}/speechd/./control.sock";') == ""
    assert daemon.status() and daemon.stop() == 0


@pytest.mark.parametrize("path", ["/dev/stdin", "includes.conf"])
def test_settings_from_a_pipe_outlast_a_reload(path):
    with closing(Rig()) as rig:
        (rig.folder / "includes.conf").write_text('@include "/dev/stdin"')
        command = [BUILD / "speechd", "-c", rig.folder / path]
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=rig.environment, **pipes) as daemon:
            try:
                daemon.stdin.write('mode = "serve";')
                daemon.stdin.close()
                wait_for((rig.folder / "speechd/control.sock").exists)
                control = [BUILD / "speechctl", "-c", os.devnull]
                subprocess.run([*control, "reload"], env=rig.environment, check=True)
                status = subprocess.check_output([*control, "status"], env=rig.environment)
                assert b"mode: serve" in status
            finally:
                daemon.terminate()
            log = daemon.stderr.read()
        assert daemon.returncode == 0 and "stay as they were" in log and "nothing to serve" in log


def is_http(port):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://127.0.0.1:{port}/health", timeout=20
    ) as reply:
        return reply.status == 200


def is_wyoming(port):
    with socket.create_connection(("127.0.0.1", port), timeout=20) as client:
        client.sendall(b'{"type": "describe"}\n')
        return b'"info"' in client.recv(4096)


def is_taken(port, kind):
    """Even for a program that asks to share it."""
    with socket.socket(type=kind) as other:
        other.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with contextlib.suppress(OSError):
            other.bind(("127.0.0.1", port))
            return False
    return True


def test_servers_may_swap_ports_and_widen_an_address(start, tmp_path):
    a, b = (free_port(kind=socket.SOCK_STREAM) for _ in range(2))
    key = write_key(tmp_path / "key")

    def serving(http, wyoming):
        return (
            f'mode = "serve"; http = {{ listen = "{http}"; key_file = "{key}"; }};'
            f'wyoming.listen = "{wyoming}";'
        )

    daemon = start(serving(f"127.0.0.1:{a}", f"127.0.0.1:{b}"))
    for host in "127.0.0.1", "0.0.0.0", "127.0.0.1":
        assert daemon.reload(serving(f"{host}:{b}", f"127.0.0.1:{a}")) == ""
        assert is_http(b) and is_wyoming(a) and is_taken(b, socket.SOCK_STREAM)
    assert "cannot both use" in daemon.reload(serving(f":{a}", f"127.0.0.1:{a}"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in daemon.reload(serving(f":{a}", f"127.0.0.1:{taken.getsockname()[1]}"))
    assert is_http(b) and is_wyoming(a) and daemon.stop() == 0


def test_the_link_keeps_a_socket_whether_a_rebind_works_or_fails(start, tmp_path):
    port, key = free_port(), write_key(tmp_path / "key")

    def linking(address):
        return f'mode = "link"; link = {{ listen = "{address}"; key_file = "{key}"; }};'

    def expect_it_to_listen():
        before = daemon.status()["link"]["packets"]["rejected"]
        other.sendto(b"hello", ("127.0.0.1", port))
        wait_for(lambda: daemon.status()["link"]["packets"]["rejected"] > before)
        assert is_taken(port, socket.SOCK_DGRAM)

    daemon = start(linking(f"127.0.0.1:{port}"))
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 0))
        for host in "0.0.0.0", "127.0.0.1":
            assert daemon.reload(linking(f"{host}:{port}")) == ""
            expect_it_to_listen()
        write_key(key)
        assert daemon.reload(linking(f"127.0.0.1:{port}")) == ""
        expect_it_to_listen()
        assert "in use" in daemon.reload(linking(f"127.0.0.1:{other.getsockname()[1]}"))
        expect_it_to_listen()
    assert daemon.stop(signal.SIGINT) == 0


def test_a_reload_reads_the_dictionary_again(tmp_path):
    def speech(text):
        return server.request("/v1/audio/speech", b'{"input": "%s"}' % text)

    words = tmp_path / "words"
    words.write_text("xq = one")
    with serving("--set", f"voice.dictionary={words}", build="strict") as server:
        words.write_text("xq")
        assert "words:1" in server.control("reload").stderr and speech(b"xq") == speech(b"one")
        words.write_text("xq = two")
        assert server.control("reload").returncode == 0 and speech(b"xq") == speech(b"two")
