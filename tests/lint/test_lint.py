"""The linters and the type checker."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ..support import ROOT, check

FOLDERS = ["dsp", "models", "src", "tests", "train", "bench", "examples", "bindings"]


def sources(pattern):
    return sorted(path for folder in FOLDERS for path in (ROOT / folder).rglob(pattern))


def test_clang_format():
    check("clang-format", "--dry-run", "-Werror", *sources("*.[ch]"))


def test_clang_tidy():
    libraries = "kissfft-float", "opus", "libpng", "gstreamer-audio-1.0"
    packages = check("pkg-config", "--cflags", *libraries).replace("-I", "-isystem").split()
    flags = [
        "-std=c11",
        "-D_GNU_SOURCE",
        "-DHAVE_X86_KERNELS",
        '-DSYSCONFDIR="/etc"',
        '-DPACKAGE_VERSION="0"',
        '-DPACKAGE_NAME="speechd"',
        '-DPACKAGE="speechd"',
        '-DSOURCE_FOLDER="."',
        '-DHELPER_FOLDER="."',
        "-I.",
        "-Ibuild",
        "-Isrc/codec",
        *packages,
    ]
    own = {
        "x86": ["-mavx2", "-mfma", "-mavx512f", "-mavx512bw", "-mavx512vnni"],
        "wasm": ["-DEMULATE_WASM"],
        "web": ["--target=wasm32-wasi"],
    }
    if os.uname().machine == "x86_64":
        own["arm"] = ["--target=aarch64-linux-gnu", "-isystem/usr/aarch64-linux-gnu/include"]

    def findings(path, *more):
        options = *own.get(path.parent.name, []), *flags, *more
        command = ["clang-tidy", "--quiet", path, "--", *options]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        return done.stdout + done.stderr if done.returncode else ""

    files = [path for path in sources("*.c") if path.parent.name != "x86" or "arm" in own]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = "".join(pool.map(findings, files))
    if (built_twice := ROOT / "dsp/kernels/x86/kernels_avx512.c") in files:
        found += findings(built_twice, "-DWITH_VNNI")
    assert not found, found


def test_shellcheck():
    check(
        "shellcheck",
        "-x",
        ".ci/run",
        "tests/systemd/check",
        *(path for path in (ROOT / "scripts").iterdir() if path.suffix != ".txt"),
    )


@pytest.mark.parametrize(
    "command", ["ruff check --no-cache", "ruff format --no-cache --check", "mypy"]
)
def test_python_is_tidy(command):
    check(sys.executable, "-m", *command.split())


def test_mandoc():
    check("mandoc", "-Tlint", "-Wwarning", *(ROOT / "man").iterdir())
