"""Whisper's word errors, word times and speed, beside faster-whisper on the same files."""

import difflib
import json
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from tests.harness import hub
from tests.harness.assistant import trimmed
from tests.harness.audio import RATE, Audio
from tests.harness.server import Server, running_server
from tests.harness.transcripts import word_errors, words

from .measure import Setup, convert, print_table, run

TINY, BASE, PEER = "whisper-tiny", "whisper-base", "faster-whisper"
TURN_GAP = RATE // 5
# Clips are sorted by talker, so with up to this many of each, the talker changes at every turn.
STRIDE = 4


@dataclass(frozen=True)
class Recording:
    path: Path
    said: str


@dataclass(frozen=True)
class Side:
    recognise: Callable[[Path], str]
    clock: Callable[[], float]  # of processor time


class FasterWhisper:
    """Greedy, in int8, and told the language. Its other settings are the defaults."""

    def __init__(self, folder: Path, work: Path) -> None:
        from ctranslate2.converters import TransformersConverter
        from faster_whisper import WhisperModel

        converted = work / f"converted-{folder.name}"
        TransformersConverter(str(folder)).convert(str(converted), quantization="int8")
        shutil.copy(folder / "tokenizer.json", converted)
        self.model = WhisperModel(str(converted), compute_type="int8", cpu_threads=1)

    def segments(self, path: Path, **options: object) -> list[Any]:
        audio = soundfile.read(path, dtype="float32")[0]
        return list(self.model.transcribe(audio, beam_size=1, language="en", **options)[0])

    def text(self, path: Path) -> str:
        return "".join(segment.text for segment in self.segments(path))


def _write(path: Path, audio: Audio, said: str) -> Recording:
    soundfile.write(path, np.clip(audio, -1, 1), RATE)
    return Recording(path, said)


def _conversation(setup: Setup) -> Recording:
    order = sorted(range(len(setup.clips)), key=lambda index: index % STRIDE)
    turns = [np.pad(trimmed(setup.clips[index]), (0, TURN_GAP)) for index in order]
    said = " ".join(setup.transcripts[index] for index in order)
    return _write(setup.work / "conversation.wav", np.concatenate(turns), said)


def _speechd(server: Server, codebooks: int = 0) -> Side:
    def recognise(path: Path) -> str:
        if codebooks:
            run(convert(path, path.with_suffix(".spch"), "--codebooks", codebooks))
        return server.transcribe((path.with_suffix(".spch") if codebooks else path).read_bytes())

    return Side(recognise, server.processor_seconds)


def _rows(sides: dict[str, Side], recordings: list[Recording]) -> Iterator[list[str]]:
    """The sides take turns, recording by recording."""
    errors, seconds = dict.fromkeys(sides, 0), dict.fromkeys(sides, 0.0)
    for recording in recordings:
        for name, side in sides.items():
            began = side.clock()
            heard = side.recognise(recording.path)
            seconds[name] += side.clock() - began
            errors[name] += word_errors(words(recording.said), words(heard))
    count = sum(len(words(recording.said)) for recording in recordings)
    length = sum(soundfile.info(recording.path).duration for recording in recordings)
    for name in sides:
        ratio = f"{seconds[name] / seconds[PEER]:.2f}" if PEER in sides else ""
        yield [name, f"{errors[name] / count:.1%}", f"{length / seconds[name]:.1f}", ratio]


def _model_rows(
    name: str, clips: list[Recording], conversation: Recording, peer: FasterWhisper
) -> Iterator[list[str]]:
    with running_server("--model", _folder(name), "--threads", 1) as server:
        sides = {"speechd": _speechd(server), PEER: Side(peer.text, time.process_time)}
        coded = {"speechd, after the codec": _speechd(server, 16)} if name == BASE else {}
        yield from ([name, "conversation", *row] for row in _rows(sides, [conversation]))
        yield from ([name, "clips", *row] for row in _rows(sides | coded, clips))


def _word_time_rows(path: Path, peer: FasterWhisper) -> Iterator[list[object]]:
    result = path.with_suffix(".json")
    run(convert(path, result, "--word-times", "--model", _folder(TINY), "--threads", 1))
    ours = json.loads(result.read_text())["words"]
    theirs = [word for part in peer.segments(path, word_timestamps=True) for word in part.words]
    matcher = difflib.SequenceMatcher(
        a=[tuple(words(word["word"])) for word in ours],
        b=[tuple(words(word.word)) for word in theirs],
        autojunk=False,
    )
    pairs = [
        (ours[a + i], theirs[b + i])
        for a, b, size in matcher.get_matching_blocks()
        for i in range(size)
    ]
    for edge in "start", "end":
        apart = [abs(own[edge] - getattr(other, edge)) for own, other in pairs]
        yield [edge, len(pairs), *(f"{x:.2f}" for x in np.percentile(apart, [50, 90]))]


def _folder(name: str) -> Path:
    folder = hub.find(name)
    assert folder, f"{name} could not be fetched"
    return folder


def recognition(setup: Setup) -> None:
    if not all(setup.transcripts):
        print("Skipped: it needs a line 'NAME WORDS' for each clip in a .txt file beside them.\n")
        return
    clips = [
        _write(setup.work / f"{index}.wav", clip, said)
        for index, (clip, said) in enumerate(zip(setup.clips, setup.transcripts, strict=True))
    ]
    conversation = _conversation(setup)
    peers = {name: FasterWhisper(_folder(name), setup.work) for name in (TINY, BASE)}
    print_table(
        ["Model", "Audio", "Program", "Word errors", "Times real time", f"Time against {PEER}"],
        (
            row
            for name, peer in peers.items()
            for row in _model_rows(name, clips, conversation, peer)
        ),
    )
    print_table(
        ["Edge of a word", "Words in both", f"Seconds from {PEER}'s, median", "90th percentile"],
        _word_time_rows(conversation.path, peers[TINY]),
    )
