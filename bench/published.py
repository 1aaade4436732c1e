"""The published models' speed and memory. The two sides take turns, and each figure is a median."""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from statistics import fmean

import numpy as np
import soundfile
import tokenizers
import torch

from tests.harness import BUILD, hub, synthetic
from tests.harness.audio import RATE

from . import onnx_decoder
from .measure import Command, Setup, convert, print_table, run

ROUNDS, FULL_WINDOW_FRAMES, TIMED_FRAMES = 7, 130, 20
THREADS = (1, 2)
SENTENCES = (
    "The train to the coast leaves at noon.",
    "Please close the window before it rains.",
    "Your parcel will arrive some time tomorrow.",
)


@contextlib.contextmanager
def _timer(job: str, *options: object) -> Iterator[Callable[[str], list[float]]]:
    command = [str(word) for word in (BUILD / "bench/timer", job, "-c", os.devnull, *options)]
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet, text=True) as process:

        def once(line: str) -> list[float]:
            assert process.stdin and process.stdout
            print(line, file=process.stdin, flush=True)
            return [float(word) for word in process.stdout.readline().split()]

        yield once


def _peak_megabytes(setup: Setup, command: Command) -> float:
    run(["time", "-f", "%M", "-o", setup.work / "peak", *command])
    return int((setup.work / "peak").read_text()) * 1024 / 1e6


def _speechd(*arguments: object) -> Command:
    return [BUILD / "speechd", "-c", os.devnull, *arguments]


def _decoder_row(
    setup: Setup, peer: onnx_decoder.Decoder, precision: str, threads: int
) -> list[object]:
    options = ("--model", setup.work / "nano", "--precision", precision, "--threads", threads)
    latents = synthetic.uniform("latents", FULL_WINDOW_FRAMES, 768) - np.float32(0.5)
    np.save(setup.work / "in.npy", latents)
    run(
        _speechd(
            "--network", "decoder", setup.work / "in.npy", setup.work / "out.npy", *options[:2]
        )
    )
    exact, theirs = (
        np.load(setup.work / "out.npy"),
        np.concatenate([peer.step(x)[0] for x in latents]),
    )
    agreement = 10 * np.log10(np.sum(exact**2) / np.sum((exact - theirs) ** 2))
    times = list[list[float]]()
    with _timer("decoder", *options) as ours:
        for _ in range(ROUNDS):
            time.sleep(0.2)  # until the peer's threads stop spinning
            times.append([ours("")[0], fmean(peer.step(x)[1] for x in latents[:TIMED_FRAMES])])
    own, other = 1000 * np.median(times, 0)
    ratio = np.median([b / a for a, b in times])
    return [precision, threads, f"{own:.1f}", f"{other:.1f}", f"{ratio:.2f}", f"{agreement:.0f}"]


def moss_codec(setup: Setup) -> None:
    folder = synthetic.write_codec(setup.work / "nano")
    print_table(
        [
            "Precision",
            "Threads",
            "speechd, ms",
            "ONNX Runtime, ms",
            "Times as fast",
            "Peer against fp32, dB",
        ],
        (
            _decoder_row(setup, onnx_decoder.Decoder(path, threads), precision, threads)
            for precision, path in onnx_decoder.export(folder).items()
            for threads in THREADS
        ),
    )
    soundfile.write(setup.work / "in.wav", np.resize(np.concatenate(setup.clips), 30 * RATE), RATE)

    def round_trip(precision: str) -> list[object]:
        began = time.monotonic()
        options = ("--model", folder, "--precision", precision, "--threads", 2)
        peak = _peak_megabytes(
            setup, convert(setup.work / "in.wav", setup.work / "out.wav", *options)
        )
        return [precision, f"{30 / (time.monotonic() - began):.1f}", f"{peak:.0f}"]

    print_table(
        ["Round trip", "Times real time", "Peak MB"], map(round_trip, ["auto", "int8", "f32"])
    )


def moss_tts(setup: Setup) -> None:
    models = (
        *("--set", f"voice.model={synthetic.write_voice(setup.work / 'tts')}"),
        *("--set", f"codec.model={synthetic.write_codec(setup.work / 'nano')}"),
        *("--set", f"store.folder={setup.work}", "--voice", "saved"),
    )
    soundfile.write(setup.work / "in.wav", np.resize(np.concatenate(setup.clips), 8 * RATE), RATE)
    run(_speechd("--save-voice", "saved", setup.work / "in.wav", *models))

    def row(threads: int) -> list[object]:
        with _timer("speech", *models, "--threads", threads) as speak:
            first, whole, audio = np.array([speak(text) for text in SENTENCES * 2]).T
        command = _speechd("--say", SENTENCES[0], "--format", "raw", *models, "--threads", threads)
        starts = []
        for _ in range(3):
            began = time.monotonic()
            with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
                assert process.stdout and process.stdout.read(1)
                starts.append(time.monotonic() - began)
                process.kill()
        waits = (f"{1000 * x:.0f}" for x in (np.median(first[1:]), first[0], np.median(starts)))
        return [
            threads,
            f"{np.median(audio / whole):.1f}",
            *waits,
            f"{_peak_megabytes(setup, command):.0f}",
        ]

    columns = ["First audio, ms", "With a new voice", "From starting the program"]
    print_table(["Threads", "Times real time", *columns, "Peak MB"], map(row, THREADS))


def _perplexity(setup: Setup, ids: list[int], *options: object) -> float:
    np.save(setup.work / "in.npy", ids)
    run(_speechd("--network", "lm", setup.work / "in.npy", setup.work / "out.npy", *options))
    logits = torch.from_numpy(np.load(setup.work / "out.npy"))
    return float(torch.nn.functional.cross_entropy(logits[:-1], torch.tensor(ids[1:])).exp())


def language(setup: Setup) -> None:
    from . import llama_cpp

    folder, peer = hub.find("smollm2-135m"), setup.work / "peer.gguf"
    assert folder, "smollm2-135m could not be fetched"
    llama_cpp.convert(folder, peer)

    def rows(threads: int) -> Iterator[list[object]]:
        with _timer("language", "--model", folder, "--threads", threads) as ours:
            ours("")
            peers = [llama_cpp.Peer(peer, threads, flash) for flash in (False, True)]
            times = [[ours(""), *(p.seconds_per_token() for p in peers)] for _ in range(ROUNDS)]
        speeds = 1 / np.median(times, 0)
        for work, own, other in zip(
            ["Prompt", "Generation"], speeds[0], speeds[1:].max(0), strict=True
        ):
            yield [work, threads, f"{own:.0f}", f"{other:.0f}", f"{own / other:.2f}"]

    print_table(
        ["Work", "Threads", "speechd, tokens/s", "llama.cpp", "Times as fast"],
        (row for threads in THREADS for row in rows(threads)),
    )
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))

    def perplexities(name: str) -> list[object]:
        ids = tokenizer.encode((BUILD.parent / name).read_text()).ids[:2048]
        exact, rough = (
            _perplexity(setup, ids, "--model", folder, "--precision", p) for p in ("f32", "int8")
        )
        return [name, len(ids), f"{exact:.2f}", f"{rough:.2f}", f"{rough / exact - 1:+.1%}"]

    texts = ["docs/link.md", "docs/service.md"]
    print_table(["Text", "Tokens", "Perplexity, f32", "int8", "Change"], map(perplexities, texts))
