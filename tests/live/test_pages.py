"""The daemon's page, and the static page with its WebAssembly module, in Chromium."""

import base64
import shutil
import time

import numpy as np
import pytest
import soundfile

from ..harness.browser import WEB, in_module, serving_folder
from ..harness.rig import wait_for
from ..support import ROOT, SPEECH, check, decibels, saved, spoiled

CONFORMANCE = ROOT / "tests/conformance"
SECONDS = soundfile.info(SPEECH).duration
HOME_KEY = "\ue011"
PHONE = {"width": 360, "height": 900, "deviceScaleFactor": 1, "mobile": True}


def until(condition, seconds=120):
    """Each question costs the browser milliseconds, so they are spaced out."""
    wait_for(lambda: time.sleep(0.2) or condition(), seconds)


class Page:
    def __init__(self, browser, url, folder):
        self.browser, self.folder = browser, folder
        browser.execute_cdp_cmd(
            "Page.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)}
        )
        browser.get(url)

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def wait_for_message(self, words, unlike=None):
        until(lambda: words in (text := self["message"].text) and text != unlike)
        return self["message"].text

    def duration(self, name):
        until(lambda: self[name].get_property("duration"))
        return self[name].get_property("duration")

    def save_stream(self):
        self["stream"].click()
        until((self.folder / "clip.spch").exists)
        return self.folder / "clip.spch"

    def check_layouts(self, name):
        """Leaves screenshots in build/."""
        self.browser.save_screenshot(ROOT / f"build/{name}.png")
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
        self.browser.save_screenshot(ROOT / f"build/{name}-phone.png")
        width = self.browser.execute_script("return document.documentElement.scrollWidth")
        assert width == PHONE["width"]
        self.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


@pytest.fixture(scope="module")
def static_url():
    check("scripts/build-web")
    with serving_folder(WEB) as url:
        yield url


def code_a_sample_and_a_recording(page):
    """Returns the sample's stream, at 4 codebooks."""
    page["sample"].click()
    full = page.wait_for_message("as stored")
    assert page.duration("after") == pytest.approx(SECONDS, abs=0.01)
    page["codebooks"].send_keys(HOME_KEY)
    page.wait_for_message("as stored", unlike=full)
    assert page["rate"].text == "500 bit/s"
    stream = page.save_stream()
    page["file"].send_keys(__file__)
    page.wait_for_message("cannot read that")
    page["record"].click()
    until(lambda: page["record"].text == "Stop")
    time.sleep(1.5)
    page["record"].click()
    page.wait_for_message("as stored")
    return stream


def test_the_daemons_page_codes_speaks_and_opens_what_it_saves(server, browser, tmp_path):
    page = Page(browser, server.url, tmp_path)
    stream = code_a_sample_and_a_recording(page)
    page["file"].send_keys(str(shutil.copy(stream, tmp_path / "misnamed.bin")))
    page.wait_for_message(f"A stream of {stream.stat().st_size} bytes")
    assert page.duration("after") == pytest.approx(SECONDS, abs=0.01)
    until(lambda: page["picture"].get_property("naturalWidth") > 500)
    page["say"].click()
    assert page.duration("spoken") > 1
    assert "serve" in page["status"].text
    page.check_layouts("page")
    assert browser.get_log("browser") == []
    page["transcribe"].click()
    page.wait_for_message("--fetch")


def test_the_daemons_page_transcribes(whisper_server, browser, tmp_path):
    page = Page(browser, whisper_server.url, tmp_path)
    page["file"].send_keys(str(SPEECH))
    page.wait_for_message("as stored")
    page["transcribe"].click()
    until(lambda: "leisure to consider" in page["transcript"].text, 300)


def test_the_static_page_codes_and_saves(static_url, browser, fast):
    page = Page(browser, static_url, fast.folder)
    stream = code_a_sample_and_a_recording(page).read_bytes()
    facts = fast.facts(stream)
    assert (facts["codebooks"], facts["rate"], facts["frames"]) == ("4", "48000 Hz", "89")
    page["codebooks"].send_keys("\ue010")  # the End key
    page["file"].send_keys(str(SPEECH))
    page.wait_for_message(f"{SECONDS:.1f} s in 1")
    page.check_layouts("web")
    assert browser.get_log("browser") == []


def test_the_static_page_plays_and_seeks_a_long_stream(static_url, browser, fast):
    page = Page(browser, static_url, fast.folder)
    stream = fast.pipe(SPEECH.read_bytes(), "spch", "--codebooks", 4)
    (fast.folder / "long.spch").write_bytes(stream * 600 + spoiled(stream, 150))
    page["file"].send_keys(str(fast.folder / "long.spch"))
    assert "damaged" in page.wait_for_message(f"{601 * SECONDS:.1f} s in")
    page["play"].click()
    until(lambda: page["position"].get_property("valueAsNumber") > 1)
    assert page["play"].text == "Pause" and page["time"].text.endswith(" / 1:11:07")
    seek = "arguments[0].value = arguments[0].max - 2; arguments[0].oninput()"
    browser.execute_script(seek, page["position"])
    until(lambda: page["play"].text == "Play")
    heard, whole = page["time"].text.split(" / ")
    assert heard == whole and browser.get_log("browser") == []


def floats(text):
    return np.frombuffer(base64.b64decode(text), np.float32)


def test_the_module_reads_the_conformance_streams(static_url, browser, fast):
    browser.get(static_url)
    paths = sorted(CONFORMANCE.glob("*.spch"))
    assert len(paths) >= 7
    for path in paths:
        script = """const stream = codec.open(bytes), codes = stream.codes().map(x => [...x]);
                    return [codes, base64(stream.read()), stream.warnings.length]"""
        codes, audio, warnings = in_module(browser, script, path.read_bytes())
        assert codes == np.load(path.with_suffix(".npy")).tolist(), path.name
        if path.stem in ("full", "four", "packed", "gap", "wide"):
            expected = fast.audio(path.read_bytes())[0]
            assert decibels(expected.reshape(len(expected), -1)[:, 0], floats(audio)) > 40
            assert bool(warnings) == bool(fast.said)


def test_the_module_encodes_seeks_and_refuses(static_url, browser, fast, speech):
    browser.get(static_url)
    script = """const stream = codec.open(codec.encode(new Float32Array(bytes.buffer), 16000));
                const codes = stream.codes().map(x => [...x]), whole = stream.read();
                stream.seek(4.03);
                return [codes, base64(whole), base64(stream.read(0.5)), stream.read().length]"""
    codes, whole, part, rest = in_module(browser, script, speech.astype(np.float32).tobytes())
    assert np.mean(fast.codes(saved(speech), "--model", "builtin-2") == codes) > 0.95
    assert (len(floats(whole)), rest) == (len(speech), len(speech) - 72480)
    # The synthesiser's phase and noise start anew, so only the loudness can agree.
    levels = [x.reshape(-1, 400).std(1) for x in (floats(whole)[64480:72480], floats(part))]
    assert decibels(*levels) > 15
    for script, cause in [
        ("codec.open(bytes)", "before its first frame"),
        ("codec.encode(Float32Array.of(NaN), 16000)", "NaN"),
        ("codec.encode(new Int16Array(9), 16000)", "Float32Array"),
        ("codec.encoder(16000, {codebooks: 2})", "from 3 to 16"),
        ("const e = codec.encoder(8000); e.finish(); e.finish()", "closed"),
    ]:
        assert cause in in_module(browser, script, b"not a stream")["error"]
