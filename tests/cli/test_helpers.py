"""The helper programs, and what each program links."""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from ..harness.call import free_port, write_key
from ..harness.rig import Daemon, children_of, settings, wait_for
from ..support import Program, check


def libraries(program):
    return set(re.findall(r"NEEDED.*\[lib([a-z]+)", check("readelf", "-d", program)))


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def writable_memory(pid):
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for start, end in re.findall(r"(?m)^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text()):
            yield os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))


def test_only_the_helpers_link_the_slow_libraries(fast):
    assert not libraries(fast.build / "speechd") & {"portaudio", "curl"}
    assert "portaudio" in libraries(fast.build / "speechd-audio")
    assert "curl" in libraries(fast.build / "speechd-fetch")
    assert "dlopen" not in check("nm", "-D", fast.build / "speechd")


@pytest.mark.parametrize("name", ["speechctl", "speechd-audio", "speechd-fetch", "speechd-post"])
def test_the_small_programs_carry_no_weights(fast, name):
    assert int(check("size", fast.build / name).splitlines()[1].split()[0]) < 200_000
    assert not libraries(fast.build / name) & {"sndfile", "microhttpd"}


@pytest.mark.parametrize("name", ["speechd-audio", "speechd-fetch", "speechd-post"])
def test_a_helper_that_is_run_by_hand_says_what_it_is(fast, name):
    done = subprocess.run(fast.build / name, capture_output=True, text=True)
    assert done.returncode == 2 and "part of speechd" in done.stderr


@pytest.mark.parametrize(
    ("command", "name"),
    [("--list-devices", "speechd-audio"), ("--fetch moss-nano", "speechd-fetch")],
)
def test_a_missing_or_outdated_helper_is_named(fast, tmp_path, monkeypatch, command, name):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port(kind=socket.SOCK_STREAM)}")
    (folder := tmp_path / "bin").mkdir()
    shutil.copy(fast.build / "speechd", folder)
    alone = Program(folder, tmp_path)
    alone.run(*command.split(), status=1)
    assert f"libexec/speechd/{name}: No such file" in alone.said
    (folder / name).write_text(f'#!/bin/sh\nexec "{fast.build / name}" 0.1 "$2"\n')
    (folder / name).chmod(0o755)
    alone.run(*command.split(), status=1)
    assert f"{name} is from another version" in alone.said


def test_a_download_ends_when_speechd_is_killed(fast, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        hub.settimeout(20)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with subprocess.Popen(fast.command("--fetch", "moss-nano")) as process, hub.accept()[0]:
            (helper,) = children_of(process.pid)
            process.kill()
            wait_for(lambda: has_ended(helper))


def test_the_audio_process_inherits_neither_descriptors_nor_the_key(rig):
    key = write_key(rig.folder / "key")
    link = {
        "listen": f"127.0.0.1:{free_port()}",
        "peer": f"127.0.0.1:{free_port()}",
        "key_file": key,
    }
    with closing(Daemon(rig, "--set", "mode=link", *settings(link=link))) as daemon:
        daemon.wait_for_audio()
        parent, child = daemon.processes()
        theirs, own = (
            {os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()}
            for pid in (parent, child)
        )
        anonymous = {name for name in own if name.startswith("anon_inode")}
        assert theirs & own - anonymous <= {"/dev/null", str(rig.folder / "speechd.log")}
        secret = bytes.fromhex(key.read_text())
        assert any(secret in block for block in writable_memory(parent))
        assert not any(secret in block for block in writable_memory(child))
        daemon.stop(signal.SIGKILL)
        wait_for(lambda: has_ended(child))
