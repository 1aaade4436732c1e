"""The page, from the daemon and as a static site, and the WebAssembly module, in Chromium."""

import base64
import platform
import shutil
import time
import urllib.request

import numpy as np
import pytest
import soundfile

from ..harness.browser import PHONE, WEB, Page, in_module, serving_folder, until
from ..support import ROOT, SPEECH, check, decibels, ffmpeg, saved, spoiled

CONFORMANCE = ROOT / "tests/conformance"
SECONDS = soundfile.info(SPEECH).duration
HOME_KEY = "\ue011"


@pytest.fixture(scope="module")
def static_url(engine):
    with serving_folder(WEB) as url:
        yield url


def code_a_sample_and_a_recording(page):
    """Returns the sample's stream, at 3 codebooks."""
    page["sample"].click()
    full = page.wait_for_message("as stored")
    assert page.duration("after") == pytest.approx(SECONDS, abs=0.01)
    page["codebooks"].send_keys(HOME_KEY)
    page.wait_for_message("as stored", unlike=full)
    assert page["rate"].text == "375 bit/s"
    stream = page.save_stream()
    page["file"].send_keys(__file__)
    page.wait_for_message("cannot read that")
    page["record"].click()
    until(lambda: page["record"].text == "Stop")
    time.sleep(1.5)
    page["record"].click()
    page.wait_for_message("as stored")
    return stream


def test_the_daemons_page_codes_speaks_and_opens_what_it_saves(engine, server, browser, tmp_path):
    page = Page(browser, server.url, tmp_path)
    stream = code_a_sample_and_a_recording(page)
    page["file"].send_keys(str(shutil.copy(stream, tmp_path / "misnamed.bin")))
    page.wait_for_message(f"{SECONDS:.1f} s in {stream.stat().st_size} bytes")
    page.play_until(1)
    page["say"].click()
    assert page.duration("spoken") > 1
    assert "serve" in page["status"].text
    page.check_layouts("page")
    assert browser.get_log("browser") == []
    page["sample"].click()
    until(page["transcribe"].is_displayed)
    page["transcribe"].click()
    page.wait_for_message("--fetch")


def test_the_daemon_serves_every_file_of_the_site(engine, server):
    files = [path for path in WEB.rglob("*") if path.is_file()]
    own = "index.html", "site.json", "speechcodec.wasm"
    for path in (path for path in files if path.name not in own):
        with urllib.request.urlopen(f"{server.url}/{path.relative_to(WEB)}") as reply:
            assert reply.read() == path.read_bytes(), path.name


def test_the_daemons_page_transcribes(engine, whisper_server, browser, tmp_path):
    page = Page(browser, whisper_server.url, tmp_path)
    page["file"].send_keys(str(SPEECH))
    page.wait_for_message("as stored")
    page["transcribe"].click()
    until(lambda: "leisure to consider" in page["transcript"].text, 300)


def test_the_static_page_codes_and_saves(static_url, browser, fast):
    page = Page(browser, static_url, fast.folder)
    stream = code_a_sample_and_a_recording(page).read_bytes()
    facts = fast.facts(stream)
    assert (facts["codebooks"], facts["rate"], facts["frames"]) == ("3", "48000 Hz", "89")
    page["codebooks"].send_keys("\ue010")  # the End key
    page["file"].send_keys(str(SPEECH))
    page.wait_for_message(f"{SECONDS:.1f} s in 1")
    page.check_layouts("web")
    assert browser.get_log("browser") == []


def test_ten_hours_play_and_seek_in_a_small_window(static_url, browser, fast):
    page = Page(browser, static_url, fast.folder)
    stream = fast.pipe(SPEECH.read_bytes(), "spch", "--codebooks", 4)
    (fast.folder / "long.spch").write_bytes(stream * 5100 + spoiled(stream, 150))
    page["file"].send_keys(str(fast.folder / "long.spch"))
    assert "damaged" in page.wait_for_message(f"{5100 * SECONDS:.1f} s in")
    page.play_until(1)
    assert page.part("play").text == "Pause" and page.part("time").text.endswith(" / 10:03:30")
    page.in_player("audio.currentTime = 18000; audio.playbackRate = 12")
    until(lambda: page.in_player("return audio.currentTime") > 18070)
    start, end = page.in_player("return [audio.buffered.start(0), audio.buffered.end(0)]")
    assert start > 18010 and end - start < 70
    page.in_player("audio.currentTime = audio.duration - 2")
    until(lambda: page.part("play").text == "Play")
    heard, whole = page.part("time").text.split(" / ")
    assert heard == whole and browser.get_log("browser") == []


def audiobook(fast, speech):
    cover = (
        "-f lavfi -i testsrc=s=300x300:d=0.04 -map 0 -map 1 -c:v png -disposition:v attached_pic"
    )
    tags = "TITLE=<b>Sense</b> and Sensibility", "ARTIST=Jane Austen", "CHAPTER1=0", "CHAPTER2=9"
    options = [word for tag in (*tags, "CHAPTER2NAME=Norland") for word in ("--tag", tag)]
    source = ffmpeg(np.tile(speech, 3), f"{cover} -f flac", fast.folder)
    (path := fast.folder / "book.spch").write_bytes(fast.pipe(source, "spch", *options))
    return path


def test_a_phone_installs_it_and_resumes_offline(engine, browser, fast, speech):
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
    with serving_folder(WEB) as url:
        page = Page(browser, url, fast.folder)
        page["file"].send_keys(str(audiobook(fast, speech)))
        page.wait_for_message("as stored")
        assert browser.execute_cdp_cmd("Page.getInstallabilityErrors", {}) == {
            "installabilityErrors": []
        }
        page.part("chapters").find_elements("css selector", "button")[1].click()
        page.part("speed").send_keys("2")
        page.play_until(10)
        page.part("play").click()
    browser.execute_cdp_cmd("Network.clearBrowserCache", {})
    browser.refresh()
    until(lambda: page["player"].is_displayed() and page.in_player("return audio.currentTime") > 10)
    page.play_until(page.in_player("return audio.currentTime") + 1)
    assert page.part("title").text == "<b>Sense</b> and Sensibility" in page["streams"].text
    assert page.part("cover").get_property("naturalWidth") == 300
    assert page.in_player("return [audio.playbackRate, audio.preservesPitch]") == [2, True]
    locked = "const {artist, artwork} = navigator.mediaSession.metadata; return [artist, artwork]"
    artist, artwork = page.in_player(locked)
    assert artist == "Jane Austen" and len(artwork) == 1
    kept = page.in_player(
        "return caches.open('speechcodec').then(c => c.keys()).then(k => k.map(r => r.url))"
    )
    weights = sorted(name.split("models/")[1] for name in kept if "models/" in name)
    assert weights == ["builtin-2/model.safetensors", "builtin-2/natural.safetensors"]
    page.check_layouts("player")


def test_a_site_embeds_the_player_with_one_tag(engine, browser, fast):
    (fast.folder / "player").symlink_to(WEB)
    shutil.copy(CONFORMANCE / "full.spch", fast.folder)
    tag = '<script type="module" src="player/player.js" data-stream="full.spch"></script>'
    (fast.folder / "index.html").write_text(f'<link rel="icon" href="data:,"><p>A talk</p>{tag}')
    with serving_folder(fast.folder) as url:
        page = Page(browser, url, fast.folder)
        until(lambda: page.in_player("return audio?.readyState"))
        page.play_until(1)
    assert browser.get_log("browser") == []


WORKER_AUDIO = """
return import("/background.js").then(async ({Background}) => {
  const worker = new Background("decoding-worker.js");
  const {header} = await worker.call("open", new Blob([bytes])), parts = [header];
  await worker.call("seek", START);
  for (let piece; (piece = (await worker.call("read", 1)).bytes);) parts.push(piece);
  return base64(new Uint8Array(await new Blob(parts).arrayBuffer()));
})"""


@pytest.mark.parametrize("start", [0, 3.5])
def test_the_player_gives_the_programs_music_and_channels(static_url, browser, fast, speech, start):
    """Two talkers and a chord in builtin-1, whose phase is exact, and then a stream with Opus."""
    chord = sum(0.1 * np.sin(np.arange(48000) * step) for step in (0.17, 0.22, 0.26))
    audio = np.column_stack([np.r_[speech[:48000], chord], np.r_[speech[-48000:], -chord / 2]])
    stream = fast.pipe(saved(audio), "spch", "--model", "builtin-1")
    stream += (CONFORMANCE / "archive.spch").read_bytes()
    browser.get(static_url)
    movie = in_module(browser, WORKER_AUDIO.replace("START", str(start)), stream)
    (fast.folder / "heard.mp4").write_bytes(base64.b64decode(movie))
    check(
        "ffmpeg",
        "-err_detect",
        "crccheck+explode",
        "-xerror",
        "-i",
        fast.folder / "heard.mp4",
        fast.folder / "heard.wav",
    )
    expected = fast.audio(stream, "--output-rate", 48000, "--start", start)[0]
    assert decibels(expected, soundfile.read(fast.folder / "heard.wav")[0]) > 30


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
    assert (
        np.mean(fast.codes(saved(speech), "--model", "builtin-2")[:, :3] == np.array(codes)[:, :3])
        > 0.95
    )
    if platform.machine() == "x86_64":
        # The later codes follow the rounding, and only these kernels round as WebAssembly does.
        assert (
            np.mean(fast.codes(saved(speech), "--model", "builtin-2", "--cpu", "sse4") == codes)
            > 0.99
        )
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
