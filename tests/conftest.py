import fcntl
import os

import numpy as np
import pytest

from . import support
from .harness.rig import running_rig
from .support import ROOT, SPEECH, Program, installed, serving

# What --quick keeps. The other folders' imports need the full set of packages.
QUICK_PATHS = [ROOT / "tests" / name for name in ("unit", "cli", "lint/test_layout.py")]
FULL_FIXTURES = {"tiny_codec", "tiny_voice", "rig", "server", "whisper_server", "browser"}


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """No test sees the user's models, or adds to them."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_DATA_DIRS", str(tmp_path / "system"))
    for name in "XDG_STATE_HOME", "STATE_DIRECTORY":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    hub_variables = "HF_HUB_", "HF_TOKEN", "HUGGINGFACE_", "HUGGING_FACE_", "TRANSFORMERS_OFFLINE"
    for name in [name for name in os.environ if name.startswith(hub_variables)]:
        monkeypatch.delenv(name)
    return tmp_path / "data/speechd"


@pytest.fixture(scope="session")
def tiny_codec(tmp_path_factory):
    from .harness import synthetic

    return synthetic.write_codec(tmp_path_factory.mktemp("tiny") / "codec", tiny=True)


@pytest.fixture(scope="session")
def tiny_voice(tmp_path_factory):
    from .harness import synthetic

    return synthetic.write_voice(tmp_path_factory.mktemp("tiny") / "voice", tiny=True)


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


@pytest.fixture(scope="module")
def server():
    with serving() as server:
        yield server


@pytest.fixture(scope="module")
def whisper_server():
    with serving("--model", installed("whisper-tiny")) as server:
        yield server


@pytest.fixture(scope="session")
def engine():
    """Builds the site, and gives its WebAssembly to the builds that the tests run."""
    with (ROOT / "build/wasm.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        support.check("scripts/build-web")
        for link in (ROOT / "build" / name / "engine.wasm" for name in ("strict", "sanitized")):
            if not link.is_symlink():
                link.symlink_to("../wasm/web/engine.wasm")


@pytest.fixture
def browser():
    from .harness.browser import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def speech():
    import soundfile

    return soundfile.read(SPEECH)[0]


@pytest.fixture(scope="session")
def short(speech):
    """Not a whole number of frames or blocks, and exact in 16 bits."""
    return np.array(speech[4000:23211])


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the tests marked `full`")


def pytest_configure(config):
    support.quick = config.getoption("quick")


def is_quick_path(path):
    return any(path.is_relative_to(quick) for quick in QUICK_PATHS)


def pytest_ignore_collect(collection_path, config):
    if config.getoption("quick") and collection_path.match("test_*.py"):
        return not is_quick_path(collection_path)
    return None


def is_quick(item):
    sanitized = hasattr(item, "callspec") and item.callspec.params.get("speechd") == "sanitized"
    needs_more = FULL_FIXTURES & set(item.fixturenames) or item.get_closest_marker("full")
    return is_quick_path(item.path) and not sanitized and not needs_more


def runs_in_real_time(item):
    return "rig" in item.fixturenames or item.get_closest_marker("real_time")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests in real time go first, one at a time on one worker, while others use the idle time."""
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
        items[:] = filter(is_quick, items)
    items.sort(key=lambda item: not runs_in_real_time(item))
    for item in items:
        group = "real_time" if runs_in_real_time(item) else item.path.stem
        if group == "test_unit":
            # A program runs all its tests at once, so no second worker should start it.
            group += "_" + item.callspec.params["program"]
        if group not in ("test_fuzz", "test_lint", "test_audio_input"):
            item.add_marker(pytest.mark.xdist_group(group))


def pytest_runtest_setup(item):
    if hasattr(item.config, "workerinput") and not runs_in_real_time(item):
        os.nice(19)


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(key, [])) for key in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
