"""Tools that the tests and the benchmarks share: virtual devices, networks, servers and scores."""

from pathlib import Path

ROOT = Path(__file__).absolute().parents[2]
BUILD = ROOT / "build"
