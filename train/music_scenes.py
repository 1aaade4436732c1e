"""Scenes for the music classifier: speech, music, tones and noise in turn, and over one another."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from numpy.random import choice, normal, randint, random, uniform
from numpy.typing import ArrayLike, NDArray
from scipy import signal

Floats = NDArray[np.float32]
Corpora = list[list[Floats]]
RATE, FRAME = 16000, 1280
EXCERPT_SECONDS, FOLDER_SECONDS = 12, 900


def load_clips(folder: Path) -> list[Floats]:
    """Random excerpts, so that a large folder costs no more than a small one."""
    paths = sorted(p for p in folder.rglob("*") if p.suffix in (".flac", ".mp3", ".ogg", ".wav"))
    clips: list[Floats] = []
    seconds = 0.0
    for index in np.tile(np.random.permutation(len(paths)), 8):
        with soundfile.SoundFile(paths[index]) as file:
            rate = file.samplerate
            spare = file.frames - EXCERPT_SECONDS * rate
            if seconds > FOLDER_SECONDS or (spare <= 0 and len(clips) >= len(paths)):
                break
            file.seek(randint(max(spare, 1)))
            audio = file.read(EXCERPT_SECONDS * rate, "float32", always_2d=True).mean(1)
        if len(audio) > rate // 4 and audio.std() > 1e-3:
            clips.append(_at(0, signal.resample_poly(audio, RATE, rate)))
            seconds += len(audio) / rate
    return clips


def _at(decibels: float, audio: ArrayLike) -> Floats:
    return np.asarray(audio, np.float32) * np.float32(
        10 ** (decibels / 20) / (np.std(np.asarray(audio)) + 1e-9)
    )


def _draw(corpora: Corpora, size: int, pause: float = 0, spread: float = 0.25) -> Floats:
    """Clips of one corpus, end to end, at another speed."""
    clips, speed = corpora[randint(len(corpora))], 2 ** uniform(-spread, spread)
    parts: list[Floats] = []
    while sum(map(len, parts)) < size * speed + 2:
        clip = clips[randint(len(clips))]
        parts += [clip[0 if parts else randint(len(clip) // 2) :]]
        parts += [np.zeros(int(uniform(0, pause) * RATE), np.float32)]
    joined = np.concatenate(parts)
    return np.asarray(
        np.interp(np.arange(size) * speed, np.arange(len(joined)), joined), np.float32
    )


def _note(size: int, style: tuple[int, float, float, float]) -> Floats:
    partials, tilt, decay, vibrato = style
    time = np.arange(size, dtype=np.float32) / RATE
    hertz = 110 * 2 ** uniform(0, 4.8 if partials == 1 else 3.3)
    glide = uniform(-1.5, 1.5) / max(time[-1], 1) * (partials == 1 and random() < 0.2)
    phase = np.cumsum(hertz * 2 ** (glide * time + vibrato * np.sin(35 * time))) % RATE
    phase = (2 * np.pi / RATE * phase).astype(np.float32)
    orders = [k for k in range(1, partials + 1) if k * hertz < 7000]
    return sum(np.sin(k * phase) * k**-tilt for k in orders) * np.exp(-decay * time)


def _tones(size: int) -> Floats:
    """Test tones, sweeps, beeps, dialling and plain melodies."""
    style = choice([1, 1, 4, 10]), uniform(0.5, 2), choice([0, 0, 3]), choice([0, 0, 0.025])
    length, gap, voices = 2 ** uniform(-3.3, 3), choice([0, 0, uniform(0.04, 0.4)]), randint(1, 4)
    audio, at = np.zeros(size, np.float32), 0
    while at < size - 2:
        span = min(int(length * choice([1, 1, 2]) * RATE), size - at)
        audio[at : at + span] = sum(_note(span, style) for _ in range(voices))
        at += span + int(gap * RATE)
    return audio


def _hiss(size: int) -> Floats:
    """Coloured noise, now and then with mains hum."""
    audio = _at(0, signal.lfilter([1], [1, -uniform(0, 0.99)], normal(size=size)))
    if random() < 0.3:
        phase = 2 * np.pi * choice([50, 60, 100, 120]) / RATE * np.arange(RATE // 10)
        hum = sum(random() * np.sin(k * phase) / k for k in range(1, 12))
        audio += np.resize(_at(uniform(-5, 15), hum), size)
    return audio


def _in_room(audio: Floats) -> Floats:
    size = int(uniform(0.15, 1.2) * RATE)
    response = _at(uniform(-12, 5), normal(size=size) * np.exp(-7 * np.arange(size) / size))
    response /= np.sqrt(size)
    response[0] = 1
    return np.asarray(signal.fftconvolve(audio, response)[: len(audio)], np.float32)


@dataclass
class Scenes:
    music: Corpora
    speech: Corpora
    noise: Corpora

    def _background(self, size: int) -> Floats:
        kind = random()
        if kind < 0.2:
            talkers = (_draw(self.speech, size) for _ in range(randint(2, 6)))
            return sum(talkers, np.zeros(size, np.float32))
        return _hiss(size) if kind < 0.45 else _draw(self.noise, size)

    def _talk(self, size: int) -> Floats:
        audio = _draw(self.speech, size, choice([0.1, 0.5, 2]))
        audio = _at(0, _in_room(audio) if random() < 0.35 else audio)
        if random() < 0.65:
            audio += _at(uniform(-30, 3), self._background(size))
        return audio + _at(uniform(-40, -20), _draw(self.music, size)) if random() < 0.05 else audio

    def _play(self, size: int) -> Floats:
        audio = _at(0, _tones(size) if random() < 0.15 else _draw(self.music, size, spread=0.6))
        if random() < 0.15:
            audio += _at(uniform(-10, 0), _draw(self.music, size, spread=1))
        if random() < 0.3:
            # Stands in for a singer.
            audio += _at(uniform(-10, 4), _in_room(_draw(self.speech, size, spread=0.5)))
        return audio + _at(uniform(-40, -12), _hiss(size)) if random() < 0.25 else audio

    def _rest(self, size: int) -> Floats:
        return _at(choice([-90, uniform(-50, 0)]), self._background(size))

    def make(self, frames: int) -> tuple[Floats, Floats]:
        """Returns audio, and a label for each sample."""
        audio, labels = np.zeros((2, frames * FRAME), np.float32)
        cuts = sorted({0, frames, *randint(frames, size=choice([0, 1, 2, 3]))})
        for start, end in itertools.pairwise(cuts):
            kind, part = choice(3, p=[0.5, 0.42, 0.08]), slice(start * FRAME, end * FRAME)
            piece = (self._talk, self._play, self._rest)[kind](part.stop - part.start)
            audio[part], labels[part] = piece * 10 ** uniform(-0.4, 0.4), kind == 1
            if kind == 1:
                quiet = piece.reshape(-1, FRAME).std(1) < 0.01
                labels[part][np.repeat(quiet, FRAME)] = -1
        if random() < 0.3:
            band = [uniform(50, 400), uniform(3000, 7000)]
            audio = signal.sosfilt(signal.butter(4, band, "band", fs=RATE, output="sos"), audio)
        audio = signal.lfilter([1, uniform(-0.7, 0.7)], [1], audio) * 10 ** uniform(-2.3, -0.7)
        return audio.clip(-1, 1).astype(np.float32), labels
