"""The Python package and the WebAssembly module, beside the program."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile

from tests.harness import ROOT

from .measure import Setup, convert, print_table, run

RATE, REPEATS = 16000, 3
IN_PYTHON = """
import sys, time, numpy, speechcodec
audio = numpy.load(sys.argv[1])
start = time.process_time()
codes = speechcodec.encode(audio, 16000)
middle = time.process_time()
speechcodec.decode(codes)
print(middle - start, time.process_time() - middle)
"""
IN_BROWSER = """
const start = performance.now(), {samples, rate} = codec.decode(bytes, RATE);
return samples.length / rate / (performance.now() - start) * 1000;
"""


def _joined_clips(setup: Setup, seconds: int) -> Path:
    audio = np.resize(np.concatenate(setup.clips), seconds * RATE).astype(np.float32)
    np.save(setup.work / "audio.npy", audio)
    soundfile.write(setup.work / "audio.wav", audio, RATE, "FLOAT")
    return setup.work / "audio.wav"


def python(setup: Setup) -> None:
    """Processor time for two minutes of speech, with the model's loading."""
    work, audio = setup.work, _joined_clips(setup, 120)
    build = f"--config-settings=build-dir={ROOT}/build/wheel"
    run([sys.executable, "-m", "pip", "install", "--no-deps", build, "--target", work, ROOT])
    program, package = [], []
    for _ in range(REPEATS):
        steps = (audio, work / "codes.npy"), (work / "codes.npy", work / "heard.wav")
        program.append([run(convert(*step)) for step in steps])
        said = subprocess.check_output([sys.executable, "-c", IN_PYTHON, "audio.npy"], cwd=work)
        package.append([float(word) for word in said.split()])
    times = zip(("Encoding", "Decoding"), np.min(program, 0), np.min(package, 0), strict=True)
    print_table(
        ["Work", "speechd, s", "Python, s", "Ratio"],
        ([name, f"{a:.2f}", f"{b:.2f}", f"{b / a:.2f}"] for name, a, b in times),
    )


def browser(setup: Setup) -> None:
    """Times real time in headless Chromium, by the clock, with the stream's range decoding."""
    from tests.harness.browser import WEB, chromium, in_module, serving_folder

    run([ROOT / "scripts/build-web"])
    seconds, stream = 20, setup.work / "audio.spch"
    run(convert(_joined_clips(setup, seconds), stream))
    with serving_folder(WEB) as url, chromium() as driver:
        driver.get(url)

        def speeds(rate: int) -> list[object]:
            script = IN_BROWSER.replace("RATE", str(rate))
            ours = max(in_module(driver, script, stream.read_bytes()) for _ in range(REPEATS))
            command = convert(stream, setup.work / "heard.wav", "--output-rate", rate)
            return [rate, f"{seconds / run(command):.0f}", f"{ours:.0f}"]

        print_table(["Decoding to, Hz", "speechd", "Chromium"], map(speeds, (16000, 48000)))
