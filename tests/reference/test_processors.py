"""Other processors, under QEMU."""

import os
from pathlib import Path

import numpy as np
import pytest

from ..support import FIRST, ROOT, SECOND, Program, check, decibels, saved

ARM = "qemu-aarch64", "-cpu", "cortex-a53", "-L", ROOT / "build/arm-root"

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="the host is not x86-64")


class Emulated(Program):
    def __init__(self, emulator, build, folder):
        super().__init__(ROOT / "build" / build, folder)
        self.emulator = [str(word) for word in emulator]

    def command(self, *arguments):
        return self.emulator + super().command(*arguments)


@pytest.fixture
def arm(tmp_path):
    if not (ROOT / "build/arm/speechd").exists():
        pytest.skip("there is no build for Arm: scripts/test --full")
    return Emulated(ARM, "arm", tmp_path)


def check_crossing(host, guest, audio):
    for model in FIRST, SECOND:
        codes = [program.codes(saved(audio), *model) for program in (host, guest)]
        # builtin-2's later codes follow the rounding of its 7-bit inputs.
        settled = slice(3 if model is SECOND else None)
        assert np.mean((codes[0] == codes[1])[:, settled]) > 0.9
        exact = [each.codes(saved(audio), *model, "--precision", "f32") for each in (host, guest)]
        assert np.mean(exact[0] == exact[1]) > 0.97
        for writer, reader, written in (host, guest, codes[0]), (guest, host, codes[1]):
            stream = writer.pipe(saved(audio), "spch", *model)
            assert np.array_equal(reader.codes(stream, *model), written)
            assert reader.said == ""
        heard = [np.frombuffer(program.pipe(stream, "raw"), "<i2") for program in (host, guest)]
        assert decibels(*heard) > 40


def test_neon_matches_c(tmp_path):
    """Needs only the C library for Arm, unlike the whole program."""
    system, program = Path("/usr/aarch64-linux-gnu"), tmp_path / "kernels"
    sources = [f"dsp/kernels/{name}.c" for name in ("arm/kernels_neon", "cpu", "fixed", "kernels")]
    sources += ["dsp/signal/bare_fft.c", "dsp/vocoder/spectrum.c", "tests/unit/kernels.c"]
    flags = f"""--target=aarch64-linux-gnu -O1 -D_GNU_SOURCE -DHAVE_ARM_KERNELS -fuse-ld=lld
        -nostdlib -I. -Itests/harness/bare -I{system}/include -L{system}/lib"""
    check("clang", *flags.split(), system / "lib/Scrt1.o", *sources, "-lm", "-lc", "-o", program)
    assert "OK ] neon_matches_c" in check(*ARM[:-1], system, program)


def test_streams_cross_between_arm_and_x86(fast, arm, short):
    check_crossing(fast, arm, short)
    arm.pipe(saved(short), "npy", "--cpu", "neon")
    fast.refuses(saved(short), "neon", "--cpu", "neon")


def test_nothing_illegal_runs_without_avx(fast, short, tmp_path):
    old = Emulated(["qemu-x86_64", "-cpu", "qemu64"], "strict", tmp_path)
    check_crossing(fast, old, short[:6000])
    old.refuses(saved(short), "avx2", "--cpu", "avx2")


def test_a_processor_without_avx_gets_the_sse4_kernels(short, tmp_path):
    old = Emulated(["qemu-x86_64", "-cpu", "Penryn"], "strict", tmp_path)
    audio, floats = saved(short[:6000]), ("raw", "--sample-format", "f32")
    chosen = old.pipe(audio, *floats)
    assert chosen == old.pipe(audio, *floats, "--cpu", "sse4")
    assert chosen != old.pipe(audio, *floats, "--cpu", "c")
