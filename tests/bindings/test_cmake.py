"""The library alone: as part of a CMake project, and from ./configure --disable-programs."""

import os
import subprocess

import numpy as np
from scipy import signal

from ..support import ROOT, check, likeness, saved

JOBS = f"-j{os.cpu_count()}"
PROJECT = f"""
cmake_minimum_required(VERSION 3.16)
project(user C)
add_subdirectory("{ROOT}" speechd)
add_executable(spch "{ROOT}/examples/spch.c")
target_link_libraries(spch speechcodec::speechcodec)
"""


def test_a_cmake_project_needs_only_libm_and_writes_the_programs_stream(fast, speech):
    folder = ROOT / "build/cmake-user"
    folder.mkdir(exist_ok=True)
    (folder / "CMakeLists.txt").write_text(PROJECT)
    check("cmake", "-S", folder, "-B", folder / "out", "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror")
    check("cmake", "--build", folder / "out", JOBS)
    program = folder / "out/spch"
    lines = check("objdump", "-p", program).splitlines()
    assert sorted(line.split()[1] for line in lines if "NEEDED" in line) == [
        "libc.so.6",
        "libm.so.6",
    ]
    names = check("nm", "-g", "--defined-only", "-j", folder / "out/speechd/libspeechcodec.a")
    assert {name.partition("_")[0] for name in names.split()} == {"speechcodec"}

    audio = (signal.resample_poly(speech, 441, 160) * 30000).astype(np.int16)
    stream = subprocess.check_output([program, "encode", "44100"], input=audio.tobytes())
    assert stream == fast.pipe(saved(audio, 44100), "spch")
    heard = subprocess.check_output([program, "decode", "44100"], input=stream * 2)
    assert heard == 2 * fast.pipe(stream, "raw")
    assert likeness(speech, np.frombuffer(heard, np.int16)[: len(audio)] / 32768, 44100) > 0.85


def test_the_library_builds_without_the_programs_packages(tmp_path):
    for name in "kissfft-float", "jansson", "libsodium":
        (tmp_path / f"{name}.pc").symlink_to(check("pkg-config", "--path", name).strip())
    folder = ROOT / "build/library"
    folder.mkdir(exist_ok=True)
    only_those = "env", "-C", folder, f"PKG_CONFIG_LIBDIR={tmp_path}"
    check(*only_those, "../../configure", "--disable-programs", "--enable-werror", "CFLAGS=-O0")
    check(*only_those, "make", JOBS, "install", f"DESTDIR={tmp_path}/root")
    files = [path for path in (tmp_path / "root").rglob("*") if path.is_file()]
    names = {path.name for path in files if "doc" not in path.parts}
    assert {"libspeechcodec.a", "libspeechcodec.so", "speechcodec.h", "speechcodec.pc"} <= names
    assert all("speechcodec" in name for name in names)
