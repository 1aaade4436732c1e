import numpy as np
import pytest

from bench.rig import running_rig

from .support import ROOT, SPEECH, Program


@pytest.fixture(params=["strict", "sanitized"])
def speechd(request, tmp_path):
    """Each test of the command line runs on the optimised build and on the sanitized one."""
    return Program(ROOT / "build" / request.param, tmp_path)


@pytest.fixture
def fast(tmp_path):
    return Program(ROOT / "build/strict", tmp_path)


@pytest.fixture
def rig():
    with running_rig() as rig:
        yield rig


@pytest.fixture(scope="session")
def speech():
    import soundfile

    return soundfile.read(SPEECH)[0]


@pytest.fixture(scope="session")
def short(speech):
    """Not a whole number of frames or blocks, and exact in 16 bits."""
    return np.array(speech[4000:23211])


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(key, [])) for key in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
