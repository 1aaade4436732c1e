"""Installs the Python package in a new environment, and runs package_tests.py there."""

import os
import shutil
import sys

from ..support import ROOT, check


def test_a_wheel_works_outside_the_checkout(tmp_path):
    pip = sys.executable, "-m", "pip", "--disable-pip-version-check"
    build = f"--config-settings=build-dir={ROOT}/build/wheel"
    check(*pip, "wheel", "--no-deps", build, "-w", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("speechcodec-*-py3-none-*.whl")
    check(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    check(*pip, "--python", python, "install", "--no-compile", wheel, "pytest")
    shutil.copy(ROOT / "tests/bindings/package_tests.py", tmp_path)
    environment = os.environ | {"PYTHONPATH": "", "SPEECHD_ROOT": str(ROOT)}
    command = python, "-m", "pytest", "-q", "-W", "error", "package_tests.py"
    check("env", "-C", tmp_path, *command, env=environment)
