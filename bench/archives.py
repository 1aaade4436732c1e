"""The music classifier, and seeking in a long stream."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from tests.harness import BUILD
from tests.harness.audio import RATE, Audio, read_audio

from .measure import Setup, audio_files, convert, print_table, read_folder, run
from .surroundings import low_noise, room_echo

EXCERPT_SECONDS = 30


def _seconds_of_music(setup: Setup, audio: Audio) -> float:
    soundfile.write(source := setup.work / "in.wav", audio, RATE, "FLOAT")
    command = [str(word) for word in convert(source, setup.work / "out.npy")]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return float(found[1]) if (found := re.search(r"([\d.]+) s of music", said)) else 0.0


def _level(audio: Audio) -> Audio:
    scaled: Audio = 0.05 * audio / (audio.std() + 1e-9)
    return scaled


def _excerpt(path: Path) -> Audio:
    audio = read_audio(path)
    return audio[max(len(audio) - EXCERPT_SECONDS * RATE, 0) // 2 :][: EXCERPT_SECONDS * RATE]


def _conditions(setup: Setup) -> Iterator[tuple[str, list[Audio]]]:
    for folder in setup.music:
        yield f"Music: {folder.name}", [_excerpt(path) for path in audio_files(folder)]
    speech, rng = np.concatenate([_level(clip) for clip in setup.clips]), np.random.default_rng(0)
    yield "Speech", [speech]
    yield "Speech in an echoing room", [0.5 * speech + room_echo(speech, rng)]
    yield "Speech in steady noise, 5 dB SNR", [speech + 0.56 * _level(low_noise(len(speech), rng))]
    for folder in setup.noise:
        noise = np.resize(np.concatenate([_level(x) for x in read_folder(folder)]), len(speech))
        for snr in 10, 0:
            yield f"Speech in {folder.name}, {snr} dB SNR", [speech + 10 ** (-snr / 20) * noise]
    for folder in [*setup.more_speech, *([setup.meetings] if setup.meetings else [])]:
        yield f"Speech: {folder.name}", [np.concatenate(read_folder(folder))]


def music(setup: Setup) -> None:
    def row(name: str, recordings: list[Audio]) -> list[str]:
        seconds = sum(map(len, recordings)) / RATE
        found = sum(_seconds_of_music(setup, audio) for audio in recordings)
        return [name, f"{seconds:.0f}", f"{found / seconds:.1%}"]

    print_table(["Audio", "Seconds", "Called music"], (row(*each) for each in _conditions(setup)))


def seeking(setup: Setup) -> None:
    """Ten hours are one stream of 400 s, joined 90 times: a seek reads every page either way."""
    source, part, whole = (setup.work / name for name in ("in.wav", "part.spch", "whole.spch"))
    soundfile.write(source, np.resize(np.concatenate(setup.clips), 400 * RATE), RATE)
    run(convert(source, part))
    whole.write_bytes(90 * part.read_bytes())
    commands = {
        "A second from 0:00": convert(whole, setup.work / "out.wav", "--duration", 1),
        "A second from 9:59:00": convert(
            whole, setup.work / "out.wav", "--start", "9:59:00", "--duration", 1
        ),
        "`--version`": [BUILD / "speechd", "--version"],
    }
    rows = (
        [name, f"{1000 * min(run(each) for _ in range(5)):.0f}"] for name, each in commands.items()
    )
    print_table(["Command", "Processor time, ms"], rows)
