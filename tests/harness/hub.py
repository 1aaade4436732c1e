"""Finds the published models, and fetches those that anyone may download into build/store."""

import os
import subprocess
from pathlib import Path

from . import BUILD

OPEN_MODELS = ("smollm2-135m", "whisper-tiny", "whisper-base", "whisper-small")
# Taken before any test changes it.
_ENVIRONMENT = dict(os.environ)


def _run(*arguments: str) -> str:
    command = [str(BUILD / "speechd"), "-c", os.devnull, *arguments]
    return subprocess.run(command, env=_ENVIRONMENT, capture_output=True, text=True).stdout


def _listed(name: str, *options: str) -> Path | None:
    rows = (line.split("\t") for line in _run("--list-models", *options).splitlines())
    place = Path(next(row[2] for row in rows if row[0] == name))
    return place if place.is_dir() else None


def find(name: str) -> Path | None:
    store = ("--set", f"store.folder={BUILD}/store")
    if not _listed(name) and not _listed(name, *store) and name in OPEN_MODELS:
        _run("--fetch", name, *store)
    return _listed(name) or _listed(name, *store)
