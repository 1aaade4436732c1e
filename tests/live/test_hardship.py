"""The daemon when its log is not read, its descriptors run out, or its voice is stuck."""

import contextlib
import json
import os
import resource
import select
import signal
import socket
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from ..harness.rig import Daemon, Rig, wait_for
from ..harness.server import Server
from ..support import ROOT

pytestmark = pytest.mark.real_time

BUILD = ROOT / "build/strict"


@pytest.fixture
def deviceless():
    with closing(Rig()) as rig:
        yield rig


def ask(rig, command):
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(20)
        client.connect(str(rig.folder / "speechd/control.sock"))
        client.sendall(json.dumps({"command": command}).encode() + b"\n")
        return json.loads(client.recv(65536))


@pytest.mark.parametrize("read_again", [True, False])
def test_a_log_that_nobody_reads_holds_nothing_up(deviceless, read_again):
    options = ["-c", os.devnull, "--set", "mode=serve", "--set", "log.level=debug"]
    with subprocess.Popen(
        [BUILD / "speechd", *options], env=deviceless.environment, stderr=subprocess.PIPE
    ) as daemon:
        try:
            wait_for(lambda: (deviceless.folder / "speechd/control.sock").exists())
            for _ in range(2000):
                assert "error" in ask(deviceless, "x" * 64)
            log = b""
            while read_again and b"lines of the log were dropped" not in log:
                assert select.select([daemon.stderr], [], [], 20)[0]
                log += os.read(daemon.stderr.fileno(), 65536)
            daemon.terminate()
            assert daemon.wait(10) == 0
        finally:
            daemon.kill()


def test_running_out_of_descriptors_causes_no_spinning(deviceless):
    with closing(Server(deviceless, build=BUILD)) as server, contextlib.ExitStack() as clients:
        server.status()
        pid = server.process.pid
        usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (4, usual[1]))
        for port in server.port, server.wyoming_port:
            clients.enter_context(socket.create_connection(("127.0.0.1", port)))
        control = clients.enter_context(socket.socket(socket.AF_UNIX))
        control.connect(str(deviceless.folder / "speechd/control.sock"))
        before = server.processor_seconds()
        time.sleep(2)
        assert server.processor_seconds() - before < 0.1
        assert 1 <= server.log().count("Too many open files") <= 3
        resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
        assert server.status() and server.request("/health")[0] == 200 and server.describe()
        assert server.stop() == 0


def is_alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("command", ["daemon", "say"])
def test_a_stuck_voice_ends_with_speechd(deviceless, command, how):
    started = deviceless.folder / "started"
    voice = f"""voice.command=sh -c 'trap "" TERM; sleep 60 & echo $$ $! >{started}; wait'"""
    job = ["--set", "mode=serve"] if command == "daemon" else ["--say", "Hi", f"{started}.wav"]
    with closing(Daemon(deviceless, "--set", voice, *job, build=BUILD)) as daemon:
        with socket.socket(socket.AF_UNIX) as client:
            if command == "daemon":
                daemon.status()
                client.connect(str(deviceless.folder / "speechd/control.sock"))
                client.sendall(b'{"command": "say", "text": "Hi", "wav": true}\n')
            wait_for(lambda: started.exists() and started.read_text().endswith("\n"))
            time.sleep(0.2)
            status = daemon.stop(how)
        assert status == (0 if (command, how) == ("daemon", signal.SIGTERM) else -how)
        wait_for(lambda: not any(map(is_alive, started.read_text().split())), 5)
