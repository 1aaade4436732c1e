"""Where a round trip's time goes, and how near each kernel comes to the processor's peak."""

import subprocess
from collections import Counter, defaultdict

import numpy as np

from tests.harness import BUILD

from .codecs import speechd
from .measure import Setup, print_table, run

# Operations a cycle on 32-bit lanes, for a core with two multiply-add units.
PEAKS = {"avx2": 32, "avx512": 64, "neon": 16, "sse4": 16}
# These multiply several narrow numbers in each lane, which raises their peak.
PER_LANE = {"matmul_i8": 2, "attend_narrow": 2, "matmul_coarse": 4}
PARTS = {
    "multiply_bytes": "matmul_i8",
    "multiply_floats": "matmul_f32",
    "transform_columns": "fft",
    "transform_points": "fft",
}
# The functions that are not kernels, by a word in their names.
OTHERS = {
    "Pitch search and filters": ("pitch", "biquad", "decimator", "search", "sweep", "correlate"),
    "Spectrogram and synthesis": (
        "measure_",
        "analyse",
        "fft_",
        "render",
        "pulse_train",
        "synth",
        "overlap",
        "noise",
    ),
}


def _timings() -> dict[str, dict[str, list[str]]]:
    """For each level and kernel, in cache: its speed against C, and its share of the peak."""
    report = subprocess.check_output([BUILD / "tests/unit/kernels", "--bench"], text=True)
    clock, *lines = (line.split() for line in report.splitlines())
    timings = defaultdict[str, dict[str, list[str]]](dict)
    for name, operations, _, _, plain, _, *levels in lines:
        for level, ratio in zip(levels[::2], levels[1::2], strict=True):
            speed = float(ratio.rstrip("x"))
            per_cycle = int(operations) * speed / float(plain) / float(clock[0])
            peak = PEAKS[level] * PER_LANE.get(name, 1)
            timings[level][name] = [f"{speed:.1f}", f"{per_cycle / peak:.0%}"]
    return timings


def _group(library: str, function: str, kernel_names: list[str]) -> str:
    if library != "speechd":
        return "The system and other libraries"
    stem, _, kind = function.partition(".")[0].rpartition("_")
    name = {"vector": stem, "fixed": f"fixed_{stem}"}.get(kind) or PARTS.get(function)
    if name in kernel_names:
        return name
    groups = (group for group, words in OTHERS.items() if any(w in function for w in words))
    return next(groups, "The rest of speechd")


def _samples(setup: Setup, level: str, kernel_names: list[str]) -> Counter[str]:
    options = "--cpu", level, "--threads", 1, *setup.options
    codec, profile = speechd(setup.work, "speechd", *options), setup.work / "perf.data"
    codec.prepare(np.concatenate(setup.clips))
    samples = Counter[str]()
    for command in [codec.encode, codec.decode] * 3:
        run(["perf", "record", "-N", "-o", profile, *command])
        report = ["perf", "report", "-q", "-i", str(profile), "-F", "sample,dso,sym"]
        for line in filter(str.strip, subprocess.check_output(report, text=True).splitlines()):
            count, library, _, function, *_ = line.split()
            samples[_group(library, function, kernel_names)] += int(count)
    return samples


def kernels(setup: Setup) -> None:
    for level, timings in _timings().items():
        samples = _samples(setup, level, list(timings))
        print_table(
            [f"Work, {level}", "Share of the time", "Times as fast as C", "Share of the peak"],
            (
                [name, f"{count / samples.total():.1%}", *timings.get(name, ["", ""])]
                for name, count in samples.most_common()
            ),
        )
