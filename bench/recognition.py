"""Whisper's word errors and speed, beside transformers and faster-whisper on the same files."""

import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from tests.harness import hub
from tests.harness.audio import RATE, Audio
from tests.harness.server import running_server
from tests.harness.transcripts import transformers_peer, word_errors, words

from .measure import Setup, convert, print_table, run

Recognise = Callable[[int], str]


def _error_rate(said: list[str], heard: list[str]) -> str:
    errors = sum(map(word_errors, map(words, said), map(words, heard)))
    return f"{errors / sum(len(words(text)) for text in said):.1%}"


def _faster_whisper(folder: Path, work: Path) -> Callable[[Audio], str]:
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import WhisperModel

    converted = work / f"converted-{folder.name}"
    TransformersConverter(str(folder)).convert(str(converted), quantization="int8")
    shutil.copy(folder / "tokenizer.json", converted)
    model = WhisperModel(str(converted), compute_type="int8", cpu_threads=2)

    def recognise(audio: Audio) -> str:
        options = {"beam_size": 1, "temperature": 0, "without_timestamps": True, "language": "en"}
        return " ".join(part.text for part in model.transcribe(audio.astype("f"), **options)[0])

    return recognise


def _timed(recognisers: list[Recognise], count: int) -> list[tuple[list[str], float]]:
    """They take turns, clip by clip."""
    texts, seconds = [list[str]() for _ in recognisers], [0.0] * len(recognisers)
    for clip in range(count):
        for index, recognise in enumerate(recognisers):
            began = time.monotonic()
            texts[index].append(recognise(clip))
            seconds[index] += time.monotonic() - began
    return list(zip(texts, seconds, strict=True))


def _rows(setup: Setup, said: list[str], name: str) -> Iterator[list[object]]:
    folder = hub.find(name)
    assert folder, f"{name} could not be fetched"
    length, compared = sum(map(len, setup.clips)) / RATE, name == "whisper-base"
    with running_server("--model", folder, "--threads", 2) as server:

        def ours(suffix: str) -> Recognise:
            return lambda clip: server.transcribe((setup.work / f"{clip}.{suffix}").read_bytes())

        sides = {"speechd": ours("wav")}
        if compared:
            faster, plain = _faster_whisper(folder, setup.work), transformers_peer(folder)
            sides |= {
                "speechd, after the codec": ours("16.spch"),
                "speechd, after 8 codebooks": ours("8.spch"),
                "faster-whisper": lambda clip: faster(setup.clips[clip]),
                "transformers": lambda clip: plain(setup.clips[clip]),
            }
        results = _timed(list(sides.values()), len(said))
    for side, (heard, seconds) in zip(sides, results, strict=True):
        ratio = f"{seconds / results[3][1]:.2f}" if compared else ""
        yield [name, side, _error_rate(said, heard), f"{length / seconds:.1f}", ratio]


def recognition(setup: Setup) -> None:
    if not all(setup.transcripts):
        print("Skipped: it needs a line 'NAME WORDS' for each clip in a .txt file beside them.\n")
        return
    for index, clip in enumerate(setup.clips):
        soundfile.write(path := setup.work / f"{index}.wav", np.clip(clip, -1, 1), RATE)
        for codebooks in 8, 16:
            run(convert(path, setup.work / f"{index}.{codebooks}.spch", "--codebooks", codebooks))
    print_table(
        ["Model", "Program", "Word errors", "Times real time", "Time against faster-whisper"],
        (
            row
            for size in ("tiny", "base", "small")
            for row in _rows(setup, setup.transcripts, f"whisper-{size}")
        ),
    )
