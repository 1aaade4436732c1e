"""The demo, the tarball and the installed package."""

import os
import re
import shutil
import subprocess
import tarfile

import numpy as np
import pytest

from ..support import ROOT, SPEECH, check, likeness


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


@pytest.mark.parametrize("scope", ["system", "user"])
def test_the_units_verify(prefix, scope, tmp_path):
    unit = prefix / "lib/systemd" / scope / "speechd.service"
    environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
    assert "speechd" not in check(
        "systemd-analyze", "verify", f"--{scope}", "--man=no", unit, env=environment
    )


def test_the_installed_library_builds_its_example(prefix, speech, tmp_path):
    exported = check("nm", "-D", "--defined-only", "-j", prefix / "lib/libspeechcodec.so").split()
    assert exported and all(name.startswith("speechcodec_") for name in exported)

    environment = os.environ | {
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
    }
    flags = check("pkg-config", "--cflags", "--libs", "speechcodec", env=environment).split()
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
