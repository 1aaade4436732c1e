"""Controlling the daemon, and what it survives. Deadlines here only catch hangs."""

import json
import os
import signal
import socket
import stat
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest

from ..harness.audio import intelligibility
from ..harness.rig import Daemon, Rig, aligned, delays_ms, end_process, wait_for, with_room_noise
from ..support import PATIENT, ROOT

pytestmark = pytest.mark.real_time

SANITIZED = ROOT / "build/sanitized"


@pytest.fixture
def deviceless():
    """A rig whose server has not been started."""
    with closing(Rig()) as rig:
        yield rig


@pytest.fixture
def daemon(deviceless):
    (deviceless.folder / "a.conf").write_text("")
    with closing(Daemon(deviceless, "-c", deviceless.folder / "a.conf", build=SANITIZED)) as daemon:
        daemon.status()
        yield daemon
        assert daemon.stop() == 0, daemon.log()


def test_status_shows_a_running_loop(rig, speech):
    with closing(Daemon(rig, *PATIENT, "--codebooks", 8)) as daemon:
        daemon.wait_for_audio()
        with rig.say(speech):
            wait_for(lambda: daemon.status()["audio"]["output"]["level_db"] > -35)
            wait_for(lambda: daemon.status()["speech"] > 0.9)
            status, text = daemon.status(), daemon.control("status").stdout
        assert (status["mode"], status["bit_rate"], status["link"]) == ("loop", 1000, None)
        assert (
            status["audio"]["input"]["device"] == "default"
            and status["audio"]["input"]["level_db"] > -45
        )
        assert 0 < status["load"] < 1 and 300 < status["delay_ms"] < 700
        assert "bit_rate: 1000\n" in text and "  input:\n    device: default\n" in text


def test_a_reload_changes_the_loop_to_moss_nano(rig, tiny_codec, short):
    """Dropouts include the sound server's xruns, which any stall longer than its buffer causes."""
    (rig.folder / "a.conf").write_text("")
    buffers = ["--set", "audio.latency_ms=500", "--set", "audio.margin_ms=500"]
    with closing(Daemon(rig, "-c", rig.folder / "a.conf", *buffers)) as daemon:
        daemon.wait_for_audio()
        (rig.folder / "a.conf").write_text(f'codec.model = "{tiny_codec}";')
        assert daemon.control("reload").returncode == 0
        wait_for(lambda: daemon.status()["audio"]["output"]["rate"] == 48000)
        with rig.say(short):
            wait_for(lambda: daemon.status()["speech"] > 0.9)
        assert rig.round_trip(np.tile(short, 3))[1].std() > 0.01
        assert (daemon.status()["model"], daemon.status()["dropouts"]) == ("moss-nano", 0)


def test_mute_silences_the_microphone(rig, short):
    with closing(Daemon(rig, *PATIENT)) as daemon:
        daemon.wait_for_audio()
        assert daemon.control("mute").returncode == 0 and daemon.status()["muted"]
        assert not rig.round_trip(short)[1].any()
        daemon.control("unmute")
        assert intelligibility(*aligned(*rig.round_trip(short))) > 0.75


@pytest.mark.parametrize("how", ["speechctl", "SIGHUP"])
def test_reload_takes_good_settings_and_refuses_bad_ones(daemon, how):
    def reload(text):
        (daemon.rig.folder / "a.conf").write_text(text)
        reloads = daemon.log().count("reload")
        result = (
            daemon.control("reload")
            if how == "speechctl"
            else daemon.process.send_signal(signal.SIGHUP)
        )
        wait_for(lambda: daemon.log().count("reload") > reloads)
        assert result is None or (result.returncode == 1) == ("refused" in result.stderr)
        return daemon.log().splitlines()[-1] if result is None else result.stderr

    daemon.control("mute")
    reload('codec = { codebooks = 6; precision = "f32"; }; audio.input = "other";')
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        bad = {
            "codec.codebooks = 99;": "a.conf:1",
            'codec.model = "nothing";': "model nothing",
            'control.socket = "/nothing/socket";': "cannot listen",
            f'mode = "link"; link.listen = "127.0.0.1:{taken.getsockname()[1]}";': "in use",
        }
        for text, cause in bad.items():
            assert cause in reload(text)
    status = daemon.status()
    assert (status["codebooks"], status["mode"], status["muted"]) == (6, "loop", True)
    assert status["audio"]["input"]["device"] == "other"


def test_the_socket_can_move_and_is_found_in_a_broken_file(daemon):
    folder = daemon.rig.folder
    (folder / "a.conf").write_text(f'control.socket = "{folder}/moved";\n')
    assert daemon.control("reload").returncode == 0
    assert stat.S_IMODE((folder / "moved").stat().st_mode) == 0o600
    assert not list((folder / "speechd").iterdir())
    (folder / "a.conf").write_text(f'mode = = 1;\ncontrol = {{ socket = "{folder}/moved"; }};\n')
    assert "old settings stay" in daemon.control("-c", folder / "a.conf", "reload").stderr


def test_bad_and_idle_clients_do_no_harm(daemon):
    def connected():
        client = clients.enter_context(socket.socket(socket.AF_UNIX))
        client.connect(str(daemon.rig.folder / "speechd/control.sock"))
        return client

    with ExitStack() as clients:
        for _ in range(40):
            connected().send(b"{")
        for request in (b"status\n", b'{"command": "fly"}\n', b"\xff" * 70000):
            client = connected()
            client.send(request)
            assert "error" in json.loads(client.recv(9999))
        with connected() as impatient:
            impatient.send(b'{"command": "status"}\n')
        assert daemon.status()["mode"] == "loop"


def test_a_socket_in_use_or_a_file_is_left_alone(daemon, speechd):
    (speechd.folder / "notes").write_text("mine")
    speechd.run("--set", "control.socket=notes", env=daemon.rig.environment, status=1)
    assert (speechd.folder / "notes").read_text() == "mine"
    speechd.run(
        "--set",
        f"control.socket={daemon.rig.folder}/speechd/control.sock",
        env=daemon.rig.environment,
        status=1,
    )
    assert "in use" in speechd.said and daemon.status()


def test_a_killed_daemon_leaves_nothing_in_the_way(rig):
    with closing(Daemon(rig)) as first:
        first.wait_for_audio()
        child = first.processes()[1]
    wait_for(lambda: not os.path.exists(f"/proc/{child}/fd/1"))
    with closing(Daemon(rig)) as second:
        second.wait_for_audio()
        assert second.status()["audio"]["running"]


def test_speechctl_without_a_daemon(daemon):
    absent = daemon.control("--set", f"control.socket={daemon.rig.folder}/absent", "status")
    assert absent.returncode == 1 and "is speechd running?" in absent.stderr
    assert [
        daemon.control(*words).returncode for words in ([], ["fly"], ["mute", "--json"], ["--help"])
    ] == [2, 2, 2, 0]
    assert len({bytes.fromhex(daemon.control("keygen").stdout) for _ in range(3)}) == 3


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_is_kept_informed(deviceless, abstract):
    name = str(deviceless.folder / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("\0" * abstract + name)
        manager.settimeout(20)
        deviceless.environment |= {
            "NOTIFY_SOCKET": "@" * abstract + name,
            "WATCHDOG_USEC": "300000",
        }

        def expect(start):
            while not manager.recv(4096).startswith(start):
                pass

        with closing(Daemon(deviceless)) as daemon:
            for start in (b"READY=1", b"STATUS=", b"WATCHDOG=1"):
                expect(start)
            daemon.process.send_signal(signal.SIGHUP)
            expect(b"RELOADING=1\nMONOTONIC_USEC=")
            expect(b"READY=1")
            assert daemon.stop() == 0
            expect(b"STOPPING=1")


def running(daemon):
    return daemon.status()["audio"]["running"]


def test_the_server_may_be_absent_killed_or_frozen(deviceless, short):
    rig = deviceless
    with closing(Daemon(rig, *PATIENT)) as daemon:
        wait_for(lambda: "device" in daemon.log())
        rig.start_server()
        wait_for(lambda: running(daemon))

        end_process(rig.server)
        wait_for(lambda: not running(daemon))
        rig.start_server()
        wait_for(lambda: running(daemon))

        rig.server.send_signal(signal.SIGSTOP)
        wait_for(lambda: not running(daemon))
        rig.server.send_signal(signal.SIGCONT)
        wait_for(lambda: running(daemon))

        time.sleep(0.5)
        assert intelligibility(*aligned(*rig.round_trip(short))) > 0.75
        assert daemon.status()["audio"]["restarts"] == 2 and daemon.log().count("\n") < 8
        rig.server.send_signal(signal.SIGSTOP)
        assert daemon.stop() == 0


@pytest.mark.parametrize(
    ("devices", "cause"), [("", "PortAudio crashed"), ("pcm.default { type null }", "keep time")]
)
def test_useless_devices_are_named_once(deviceless, devices, cause):
    (deviceless.folder / "alsa.conf").write_text(devices)
    with closing(Daemon(deviceless)) as daemon:
        wait_for(lambda: cause in daemon.log())
        time.sleep(2)
        assert daemon.log().count("warning") == 1 and daemon.stop() == 0


@pytest.mark.parametrize(
    "paused", [slice(1), slice(1, 2), slice(2)], ids=["daemon", "audio process", "both"]
)
def test_the_delay_comes_back_after_a_pause(rig, speech, paused):
    audio = with_room_noise(speech[:48000])
    with closing(Daemon(rig, *PATIENT)) as daemon:
        daemon.wait_for_audio()
        before = np.median(delays_ms(*rig.round_trip(audio)))
        processes = daemon.processes()[paused]
        for action in (signal.SIGSTOP, signal.SIGCONT):
            for process in processes:
                os.kill(process, action)
            time.sleep(0.6)
        time.sleep(2.5)
        assert np.median(delays_ms(*rig.round_trip(audio))) < before + 100
        assert daemon.status()["dropouts"] > 0
