"""The built-in voice beside Piper, flite and espeak-ng, on sentences that none was trained on."""

import contextlib
import json
import os
import subprocess
import threading
import time
import urllib.request
import wave
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from tests.harness import BUILD, hub, piper
from tests.harness.audio import RATE, Audio, read_audio
from tests.harness.dispatcher import running_dispatcher
from tests.harness.rig import Daemon, Rig, running_rig
from tests.harness.server import Server, running_server
from tests.harness.transcripts import word_errors, words

from . import judges
from .measure import Command, Setup, print_table, run

SENTENCES = Path(__file__).with_name("sentences.txt").read_text().splitlines()
TIMED_SENTENCES = 20
BUILTIN = "--set", "voice.model=builtin"

# Writes a text's audio to a file, and returns the processor time that it took.
Speak = Callable[[str, Path], float]


def _say(*arguments: object) -> Command:
    return [BUILD / "speechd", "-c", os.devnull, *BUILTIN, "--say", *arguments]


def _piper() -> Speak:
    import onnxruntime
    from piper import PiperVoice

    path, options = piper.fetch_voice(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    loaded = PiperVoice.load(path)
    loaded.session = onnxruntime.InferenceSession(path, options)

    def speak(text: str, output: Path) -> float:
        began = time.process_time()
        with wave.open(str(output), "wb") as file:
            loaded.synthesize_wav(text, file)
        return time.process_time() - began

    return speak


def _voices() -> dict[str, Speak]:
    return {
        "speechd": lambda text, path: run(_say(text, path)),
        "Piper ljspeech-medium": _piper(),
        "flite slt": lambda text, path: run(["flite", "-voice", "slt", "-t", text, "-o", path]),
        "espeak-ng": lambda text, path: run(["espeak-ng", "-w", path, text]),
    }


def marks(server: Server, sentences: list[str], files: list[Path]) -> list[str]:
    """Word errors, and the judges of naturalness."""
    said = [words(sentence) for sentence in sentences]
    heard = [words(server.transcribe(file.read_bytes())) for file in files]
    errors = sum(map(word_errors, said, heard)) / sum(map(len, said))
    clips: list[Audio] = [read_audio(file) for file in files]
    trials = [judges.Trial(clip, clip) for clip in clips]
    return [f"{errors:.1%}", *(judges.cell([judge], trials) for judge in judges.NATURALNESS)]


def _times_real_time(speak: Speak, path: Path) -> float:
    seconds = speak(" ".join(SENTENCES[:TIMED_SENTENCES]), path)
    return float(soundfile.info(path).duration / seconds)


def _quality_rows(work: Path) -> Iterator[list[str]]:
    voices, whisper = _voices(), hub.find("whisper-base")
    assert whisper, "whisper-base could not be fetched"
    rounds = [[_times_real_time(v, work / "all.wav") for v in voices.values()] for _ in range(3)]
    speeds = np.median(rounds, 0)
    files = [work / f"{index}.wav" for index in range(len(SENTENCES))]
    with running_server("--model", whisper, "--language", "en", "--threads", 1) as server:
        for (name, speak), speed in zip(voices.items(), speeds, strict=True):
            for sentence, file in zip(SENTENCES, files, strict=True):
                speak(sentence, file)
            yield [
                name,
                *marks(server, SENTENCES, files),
                f"{speed:.0f}",
                f"{speed / speeds[1]:.1f}",
            ]


def _first_audio_from_start(sentence: str) -> float:
    began, command = time.monotonic(), map(str, _say(sentence, "--format", "raw"))
    with subprocess.Popen(list(command), stdout=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.read(RATE // 25)
        seconds = time.monotonic() - began
        process.communicate()
    return seconds


def _first_audio_from_daemon(server: Server, sentence: str) -> float:
    body = json.dumps({"input": sentence, "response_format": "pcm"}).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    began = time.monotonic()
    with opener.open(f"{server.url}/v1/audio/speech", body) as reply:
        assert reply.read(RATE // 25)
        seconds = time.monotonic() - began
        reply.read()
    return seconds


@contextlib.contextmanager
def _sound_times(rig: Rig) -> Iterator[list[float]]:
    """Gets the time at which each 2 ms of sound comes back from the speaker."""
    times: list[float] = []
    command = [
        "parec",
        "-d",
        "spk.monitor",
        "--raw",
        "--format=s16le",
        "--channels=1",
        "--latency-msec=5",
    ]

    def listen() -> None:
        while recorder.stdout and (block := recorder.stdout.read(RATE // 250)):
            if np.abs(np.frombuffer(block, "<i2")).max() > 8:
                times.append(time.monotonic())

    recorder = subprocess.Popen(
        [*command, f"--rate={RATE}"], stdout=subprocess.PIPE, env=rig.environment
    )
    threading.Thread(target=listen).start()
    try:
        yield times
    finally:
        recorder.terminate()
        recorder.wait()


def _screen_reader_waits() -> tuple[list[float], list[float]]:
    """From a message to its sound, and from cancelling it to silence."""
    starts, stops = [], []
    with (
        running_rig() as rig,
        contextlib.closing(Daemon(rig, *BUILTIN, "--set", "mode=serve")) as daemon,
    ):
        daemon.status()
        with running_dispatcher(rig) as client, _sound_times(rig) as times:
            client.say("Ready")
            for trial in range(TIMED_SENTENCES):
                time.sleep(0.5)
                times.clear()
                began = time.monotonic()
                client.begin("we all know how many more are on the way " * (1 + trial % 2 * 20))
                time.sleep(0.6 + trial / 50)
                cancelled = time.monotonic()
                client.send("CANCEL self")
                time.sleep(0.5)
                starts.append(times[0] - began)
                stops.append(times[-1] - cancelled)
    return starts, stops


def _cost_rows(work: Path) -> Iterator[list[str]]:
    def spread(seconds: list[float]) -> str:
        return "{:.0f} ms ({:.0f} to {:.0f})".format(*1000 * np.percentile(seconds, [50, 0, 100]))

    timed = SENTENCES[:TIMED_SENTENCES]
    with running_server(*BUILTIN) as server:
        waits = [_first_audio_from_daemon(server, sentence) for sentence in timed]
    yield ["First audio, from a request to the daemon", spread(waits)]
    yield ["First audio, from starting the program", spread([*map(_first_audio_from_start, timed)])]
    starts, stops = _screen_reader_waits()
    yield ["Sound at the speaker, from a message to Speech Dispatcher", spread(starts)]
    yield ["Silence, from cancelling that message", spread(stops)]
    run(["time", "-f", "%M", "-o", work / "peak", *_say(" ".join(SENTENCES), work / "all.wav")])
    yield ["Peak memory", f"{int((work / 'peak').read_text()) / 1000:.0f} MB"]


def voice(setup: Setup) -> None:
    titles = [judge.title for judge in judges.NATURALNESS]
    print_table(
        ["Voice", "Word errors", *titles, "Times real time", "Speed against Piper"],
        _quality_rows(setup.work),
    )
    print_table(["What", "speechd"], _cost_rows(setup.work))
