"""The library alone: as part of a CMake project, and from ./configure --disable-programs."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from ..support import ROOT, check, decibels, likeness, saved

CONFORMANCE = ROOT / "tests/conformance"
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


def installed_build(name, prefix, *options):
    folder = ROOT / "build" / name
    check("cmake", "-S", ROOT, "-B", folder, "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror", *options)
    check("cmake", "--build", folder, JOBS)
    check("cmake", "--install", folder, "--prefix", prefix, "--strip")
    assert {"LICENSE", "CARD.md"} <= {path.name for path in prefix.rglob("*")}


def example(name, prefix, compiler="cc", suffix=""):
    variable = f"PKG_CONFIG_LIBDIR={prefix}/lib/pkgconfig"
    flags = check("env", variable, "pkg-config", "--cflags", "--libs", "speechcodec").split()
    program = prefix / "bin" / f"{Path(name).stem}{suffix}"
    program.parent.mkdir(exist_ok=True)
    check(compiler, ROOT / name, *flags, f"-Wl,-rpath,{prefix}/lib", "-o", program)
    return program


@pytest.mark.parametrize("encoder, most_bytes", [("OFF", 4e6), ("ON", 7e6)])
def test_clang_and_lld_build_one_model(fast, short, tmp_path, encoder, most_bytes):
    tools = "-DCMAKE_C_COMPILER=clang", "-DCMAKE_SHARED_LINKER_FLAGS=-fuse-ld=lld"
    parts = "-DSPEECHCODEC_MODELS=builtin-2", f"-DSPEECHCODEC_ENCODER={encoder}"
    installed_build(f"clang-{encoder}", tmp_path, *tools, *parts, "-DBUILD_SHARED_LIBS=ON")
    assert (tmp_path / "lib/libspeechcodec.so").stat().st_size < most_bytes
    program, stream = example("examples/spch.c", tmp_path), fast.pipe(saved(short), "spch")
    heard = subprocess.check_output([program, "decode", "16000"], input=stream)
    assert likeness(short, np.frombuffer(heard, np.int16) / 32768) > 0.8
    coding = subprocess.run([program, "encode", "16000"], input=heard, capture_output=True)
    assert (coding.returncode == 0) == (encoder == "ON")
    old = (CONFORMANCE / "full.spch").read_bytes()
    assert subprocess.run([program, "decode", "16000"], input=old, capture_output=True).returncode
    if encoder == "ON":
        sizes = check(example("tests/bindings/state_sizes.c", tmp_path)).split()
        assert len(sizes) == 2 and all(10e3 < int(size) <= 300e3 for size in sizes)


def test_an_installed_package_is_found_by_its_version(tmp_path):
    installed_build("cmake-static", tmp_path, "-DSPEECHCODEC_MODELS=builtin-1")
    project = PROJECT.replace(
        f'add_subdirectory("{ROOT}" speechd)', "find_package(speechcodec 1.1 REQUIRED)"
    )
    (tmp_path / "CMakeLists.txt").write_text(project)
    check("cmake", "-S", tmp_path, "-B", tmp_path / "out", f"-DCMAKE_PREFIX_PATH={tmp_path}")
    check("cmake", "--build", tmp_path / "out")
    stream = (CONFORMANCE / "full.spch").read_bytes()
    assert subprocess.check_output([tmp_path / "out/spch", "decode", "16000"], input=stream)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="Wine needs an x86-64 processor")
def test_windows_reads_the_conformance_streams_and_runs_the_examples(fast, short, tmp_path):
    options = "--toolchain", ROOT / "cmake/mingw.cmake", "-DBUILD_SHARED_LIBS=ON"
    installed_build("windows", tmp_path, *options)
    wine = {**os.environ, "WINEPREFIX": str(ROOT / "build/wine"), "WINEDEBUG": "-all"}
    names = "examples/spch.c", "examples/roundtrip.c", "tests/bindings/print_codes.c"
    spch, roundtrip, codes = (example(n, tmp_path, "x86_64-w64-mingw32-gcc", ".exe") for n in names)

    def run(*command, given=b""):
        with (tmp_path / "log").open("w") as log:
            return subprocess.check_output(["wine", *command], input=given, env=wine, stderr=log)

    try:
        for path in CONFORMANCE.glob("*.spch"):
            read = [int(word) for word in run(codes, path).split()]
            assert read == np.load(path.with_suffix(".npy")).flatten().tolist(), path.name
        stream = (CONFORMANCE / "full.spch").read_bytes()
        heard = np.frombuffer(run(spch, "decode", "16000", given=stream), np.int16)
        assert decibels(fast.audio(stream)[0], heard / 32768) > 50
        samples = (short * 32768).astype(np.int16).tobytes()
        assert likeness(short, fast.audio(run(spch, "encode", "16000", given=samples))[0]) > 0.8
        heard = np.frombuffer(run(roundtrip, given=short.astype("f").tobytes()), "f")
        assert likeness(short, heard[: len(short)]) > 0.8
    finally:
        subprocess.run(["wineserver", "--wait"], env=wine)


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
