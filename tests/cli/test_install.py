"""The demo, the tarball and the installed package."""

import os
import re
import shutil
import socket
import subprocess
import tarfile
from contextlib import closing

import numpy as np
import pytest

from ..harness.call import free_port
from ..harness.rig import Rig, wait_for
from ..support import ROOT, SPEECH, Program, check, likeness


@pytest.mark.full
def test_the_demo_prints_its_figures():
    assert re.search(r"bytes: 1\d\d\d bit/s.*\n.* times real time", check("scripts/demo"))
    assert (ROOT / "demo/decoded.wav").stat().st_size > SPEECH.stat().st_size


@pytest.fixture
def prefix():
    shutil.rmtree(ROOT / "build/installed", ignore_errors=True)
    check("make", "-C", "build/strict", "install")
    return ROOT / "build/installed"


def test_installing_never_touches_existing_settings(prefix):
    settings = prefix / "etc/speechd.conf"
    assert settings.read_text() == (ROOT / "etc/speechd.conf").read_text()
    settings.write_text("codec.codebooks = 5;")
    check("make", "-C", "build/strict", "install")
    assert "codec.codebooks = 5;" in check(prefix / "bin/speechd", "--check-config")
    check("make", "-C", "build/strict", "uninstall")
    assert [path for path in prefix.rglob("*") if path.is_file()] == [settings]
    settings.unlink()


@pytest.mark.full
def test_a_reload_is_refused_if_the_default_settings_are_gone(prefix, tmp_path):
    """The defaults would turn a server into a loop, and open the microphone."""
    settings = prefix / "etc/speechd.conf"
    settings.write_text('mode = "serve";')
    place = ["--set", f"control.socket={tmp_path}/socket"]
    with subprocess.Popen([prefix / "bin/speechd", *place]) as daemon:
        try:
            wait_for((tmp_path / "socket").exists)
            settings.unlink()
            done = subprocess.run([prefix / "bin/speechctl", *place, "reload"], capture_output=True)
            assert done.returncode == 1 and b"No such file" in done.stderr
        finally:
            daemon.terminate()


@pytest.mark.full
@pytest.mark.parametrize("scope", ["system", "user"])
def test_the_units_verify(prefix, scope, tmp_path):
    unit = prefix / "lib/systemd" / scope / "speechd.service"
    environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
    assert "speechd" not in check(
        "systemd-analyze", "verify", f"--{scope}", "--man=no", unit, env=environment
    )


def test_the_installed_program_finds_its_helpers_wherever_the_tree_is(prefix, tmp_path):
    moved = Program(shutil.copytree(prefix, tmp_path / "moved") / "bin", tmp_path)
    assert sorted(os.listdir(moved.build)) == ["speechctl", "speechd"]
    with closing(Rig()) as rig:
        (rig.folder / "alsa.conf").write_text("pcm.default { type null }")
        assert b"default\tALSA" in moved.run("--list-devices", env=rig.environment)
    hub = f"http://127.0.0.1:{free_port(kind=socket.SOCK_STREAM)}"
    moved.run("--fetch", "moss-nano", env=os.environ | {"HF_ENDPOINT": hub}, status=1)
    assert "cannot connect" in moved.said


def test_both_libraries_export_the_same_prefixed_names(prefix):
    shared = check("nm", "-D", "--defined-only", "-j", prefix / "lib/libspeechcodec.so").split()
    static = check("nm", "-g", "--defined-only", "-j", prefix / "lib/libspeechcodec.a").split()
    assert shared and all(name.startswith("speechcodec_") for name in shared)
    assert static == shared


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_the_installed_library_builds_its_example(prefix, speech, tmp_path, linking):
    environment = os.environ | {
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
    }
    (include,) = check("pkg-config", "--cflags", "speechcodec", env=environment).split()
    assert (prefix / "include").samefile(include.removeprefix("-I"))
    if linking == "static":
        (prefix / "lib/libspeechcodec.so").unlink()
    options = ["--cflags", "--libs", *["--static"] * (linking == "static")]
    flags = check("pkg-config", *options, "speechcodec", env=environment).split()
    check("cc", prefix / "share/doc/speechd/roundtrip.c", *flags, "-o", tmp_path / "roundtrip")
    heard = subprocess.check_output(
        tmp_path / "roundtrip", input=speech.astype(np.float32).tobytes(), env=environment
    )
    assert likeness(speech, np.frombuffer(heard, np.float32)) > 0.88


def test_the_tarball_holds_every_tracked_file_and_nothing_built():
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    check("make", "-C", "build/strict", "dist", "GZIP_ENV=-1")
    newest = max((ROOT / "build/strict").glob("speechd-*.tar.gz"), key=os.path.getmtime)
    with tarfile.open(newest) as archive:
        held = {item.name.partition("/")[2] for item in archive if not item.isdir()}
    assert set(check("git", "ls-files").split()) - held == {".gitignore"}
    assert not [name for name in held if name.endswith((".pyc", ".o"))]
