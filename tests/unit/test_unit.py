"""The C unit tests, each as a test of its own."""

import re
import subprocess

import pytest

from ..support import ROOT


def unit_tests():
    for path in sorted((ROOT / "tests/unit").glob("*.c")):
        for name in re.findall(r"^TEST\((\w+)\)", path.read_text(), re.MULTILINE):
            yield path.stem, name


@pytest.fixture(scope="module")
def reports():
    return {}


@pytest.mark.parametrize(("program", "name"), list(unit_tests()))
def test_unit(speechd, reports, program, name):
    path = speechd.build / "tests/unit" / program
    if path not in reports:
        reports[path] = subprocess.run(path, cwd=speechd.build, capture_output=True, text=True)
    report = reports[path]
    if f"[  SKIPPED ] {name}" in report.stdout:
        pytest.skip("this processor lacks the instructions")
    assert f"[       OK ] {name}" in report.stdout and report.returncode != 99, report.stderr
