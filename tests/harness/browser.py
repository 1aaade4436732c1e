"""Headless Chromium, and the WebAssembly module in it."""

import base64
import contextlib
import functools
import threading
from collections.abc import Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from selenium import webdriver

from . import ROOT

WEB = ROOT / "build/wasm/web"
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


def chromium() -> webdriver.Chrome:
    """With a made-up microphone, and no way to any other host."""
    options = webdriver.ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    for flag in FLAGS:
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
