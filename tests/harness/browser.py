"""Headless Chromium, and the WebAssembly module in it."""

import base64
import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.remote.webelement import WebElement

from . import ROOT
from .rig import wait_for

WEB = ROOT / "build/wasm/web"
PHONE = {"width": 360, "height": 900, "deviceScaleFactor": 1, "mobile": True}
FLAGS = (
    "headless",
    "no-sandbox",
    "disable-dev-shm-usage",
    "no-proxy-server",
    "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "use-fake-device-for-media-stream",
    "use-fake-ui-for-media-stream",
    "window-size=1100,1150",
)
PRELUDE = """
const [given, done] = arguments, bytes = Uint8Array.from(atob(given), c => c.charCodeAt(0));
const base64 = array => btoa(Array.from(new Uint8Array(array.slice().buffer),
                                        byte => String.fromCharCode(byte)).join(""));
window.loading ??= import("/speechcodec.js").then(module => module.load());
loading.then(codec => { BODY }).then(done, error => done({error: error.message}));
"""


def chromium(*flags: str) -> webdriver.Chrome:
    """With a made-up microphone, and no way to any other host."""
    options = webdriver.ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    for flag in *FLAGS, *flags:
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService("/usr/bin/chromedriver"))


@contextlib.contextmanager
def serving_folder(folder: Path) -> Iterator[str]:
    handler = functools.partial(SimpleHTTPRequestHandler, directory=str(folder))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def in_module(browser: webdriver.Chrome, body: str, given: bytes) -> Any:
    """Runs a function's body that sees `codec`, `bytes` and base64(), on a page from WEB."""
    browser.set_script_timeout(120)
    script = PRELUDE.replace("BODY", body)
    return browser.execute_async_script(script, base64.b64encode(given).decode())


def until(condition: Callable[[], object], seconds: float = 120) -> None:
    """Each question costs the browser milliseconds, so they are spaced out."""

    def spaced() -> bool:
        time.sleep(0.2)
        return bool(condition())

    wait_for(spaced, seconds)


class Page:
    def __init__(self, browser: webdriver.Chrome, url: str, folder: Path) -> None:
        self.browser, self.folder = browser, folder
        browser.execute_cdp_cmd(
            "Page.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)}
        )
        browser.get(url)

    def __getitem__(self, name: str) -> WebElement:
        return self.browser.find_element("id", name)

    def wait_for_message(self, words: str, unlike: str = "") -> str:
        until(lambda: words in (text := self["message"].text) and text != unlike)
        return self["message"].text

    def duration(self, name: str) -> Any:
        until(lambda: self[name].get_property("duration"))
        return self[name].get_property("duration")

    def part(self, name: str) -> WebElement:
        """Of the player."""
        player = self.browser.find_element("tag name", "speechcodec-player")
        return player.shadow_root.find_element("css selector", f"#{name}")

    def in_player(self, script: str) -> Any:
        """The script sees the player's media element as `audio`."""
        audio = "const audio = document.querySelector('speechcodec-player')?.audio;"
        return self.browser.execute_script(audio + script)

    def play_until(self, seconds: float) -> None:
        self.part("play").click()
        until(lambda: self.in_player("return audio.currentTime") > seconds)

    def save_stream(self) -> Path:
        self["stream"].click()
        until((self.folder / "clip.spch").exists)
        return self.folder / "clip.spch"

    def check_layouts(self, name: str) -> None:
        """Leaves screenshots in build/."""
        self.browser.save_screenshot(ROOT / f"build/{name}.png")
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
        self.browser.save_screenshot(ROOT / f"build/{name}-phone.png")
        width = self.browser.execute_script("return document.documentElement.scrollWidth")
        assert width == PHONE["width"]
        self.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
