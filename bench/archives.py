"""The classifier, two channels, and seeking in a long stream."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from tests.harness import BUILD
from tests.harness.audio import RATE, Audio, read_audio

from .judges import WORDS, Trial, cell
from .measure import Setup, audio_files, convert, print_table, read_folder, run
from .surroundings import low_noise, room_echo

EXCERPT_SECONDS, FRAME = 30, 1280


def _seconds_of_music(setup: Setup, audio: Audio) -> float:
    soundfile.write(source := setup.work / "in.wav", audio, RATE, "FLOAT")
    command = [str(word) for word in convert(source, setup.work / "out.npy")]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return float(found[1]) if (found := re.search(r"has ([\d.]+) s of", said)) else 0.0


def _level(audio: Audio) -> Audio:
    scaled: Audio = 0.05 * audio / (audio.std() + 1e-9)
    return scaled


def _excerpt(path: Path) -> Audio:
    audio = read_audio(path)
    return audio[max(len(audio) - EXCERPT_SECONDS * RATE, 0) // 2 :][: EXCERPT_SECONDS * RATE]


def _overlaps(clips: list[Audio]) -> list[tuple[Audio, Audio]]:
    """Each clip of the first half with one of the second, which is another speaker's."""
    pairs = zip(clips, clips[len(clips) // 2 :], strict=False)
    return [(_level(a[: len(b)]), _level(b[: len(a)])) for a, b in pairs]


def _beeps_found(setup: Setup, hertz: tuple[int, ...], seconds: float) -> float:
    """The share of the beeps' seconds that keep their waveform, with one between each two clips."""
    time = np.arange(int(seconds * RATE)) / RATE
    beep = _level(np.sum([np.sin(2 * np.pi * each * time) for each in hertz], 0))
    parts = [np.concatenate([_level(clip), beep]) for clip in setup.clips]
    heard = _coded(setup, np.concatenate(parts))[1]
    errors = [heard[end - len(beep) : end] - beep for end in np.cumsum([len(x) for x in parts])]
    return float(np.mean(np.reshape(errors, (-1, 160)).std(1) < beep.std() / 2))


def _sound_kept(setup: Setup, folder: Path) -> list[str]:
    """Of the frames within 30 dB of their recording's loudest, those that keep their waveform."""
    kept = []
    for audio in map(_excerpt, audio_files(folder)):
        whole = len(audio) // FRAME * FRAME
        levels, errors = (
            x[:whole].reshape(-1, FRAME).std(1) for x in (audio, _coded(setup, audio)[1] - audio)
        )
        kept += list((errors < 0.7 * levels)[levels > levels.max() / 30])
    return [folder.name, f"{len(kept) * FRAME / RATE:.0f}", f"{np.mean(kept):.1%}"]


def _conditions(setup: Setup) -> Iterator[tuple[str, list[Audio]]]:
    speech, rng = np.concatenate([_level(clip) for clip in setup.clips]), np.random.default_rng(0)
    for decibels in 0, 6:
        mixes = [a + 10 ** (-decibels / 20) * b for a, b in _overlaps(setup.clips)]
        yield f"Two talkers, {decibels} dB apart", mixes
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

    print_table(["Music", "Seconds of sound", "Kept"], (_sound_kept(setup, x) for x in setup.music))
    print_table(["Audio", "Seconds", "Kept as Opus"], (row(*each) for each in _conditions(setup)))
    tones = {"440 Hz": (440,), "1 kHz": (1000,), "DTMF 5": (770, 1336), "3.1 kHz": (3100,)}
    print_table(
        ["Beeps among speech", "0.25 s", "1 s"],
        (
            [name, *(f"{_beeps_found(setup, hertz, s):.1%}" for s in (0.25, 1))]
            for name, hertz in tones.items()
        ),
    )


def _coded(setup: Setup, audio: Audio, *options: str) -> tuple[int, Audio]:
    """The stream's size, and its audio."""
    source, stream, result = (setup.work / name for name in ("in.wav", "in.spch", "out.wav"))
    soundfile.write(source, audio, RATE, "FLOAT")
    run(convert(source, stream, *options))
    run(convert(stream, result))
    return stream.stat().st_size, soundfile.read(result)[0]


def channels(setup: Setup) -> None:
    """Two talkers overlap from their first words, and the shorter clip is padded with silence."""
    half, clips = len(setup.clips) // 2, setup.clips
    pairs = [
        np.column_stack([np.pad(x, (0, max(len(a), len(b)) - len(x))) for x in (a, b)])
        for a, b in zip(clips[:half], clips[half:], strict=False)
    ]

    def row(name: str, size: float, heard: list[Audio]) -> list[str]:
        trials = [
            Trial(c, x[: len(c)], w)
            for c, x, w in zip(clips, heard, setup.transcripts, strict=False)
        ]
        return [name, f"{size:.0f}", cell([WORDS], trials)]

    def rows() -> Iterator[list[str]]:
        sizes, alone = zip(
            *(_coded(setup, x[:, side]) for side in (0, 1) for x in pairs), strict=True
        )
        yield row(
            "Each talker alone, the larger stream",
            np.reshape(sizes, (2, -1)).max(0).sum(),
            list(alone),
        )
        sizes, both = zip(*(_coded(setup, pair) for pair in pairs), strict=True)
        yield row("One on each channel", sum(sizes), [x[:, side] for side in (0, 1) for x in both])

    print_table(["Coded", "Bytes", "Word errors"], rows())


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
