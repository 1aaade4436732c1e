"""Scenes for the music classifier: speech, music, tones and noise, in turn and together."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from numpy.random import choice, normal, randint, random, uniform
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage, signal

from .corpus import Source
from .singing import sing

Floats = NDArray[np.float32]
Corpora = list[list[Floats]]
RATE, FRAME = 16000, 1280
EXCERPT_SECONDS, FOLDER_SECONDS = 12, 5400
MUSIC, OVERLAP, EITHER = 0, 1, -1


def load_clips(folder: Path) -> list[Floats]:
    """Random excerpts, so that a large folder costs no more than a small one."""
    paths = Source(folder, 1).files()
    clips: list[Floats] = []
    seconds = 0.0
    for index in np.tile(np.random.permutation(len(paths)), 6):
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


def _signal(size: int) -> Floats:
    """One beep, key of a telephone, or stretch of a siren."""
    time, kind = np.arange(size) / RATE, random()
    if kind < 0.25:
        pair = choice([697, 770, 852, 941, 350, 440]), choice([1209, 1336, 1477, 1633, 480, 620])
        return _at(0, sum(np.sin(2 * np.pi * hertz * time) for hertz in pair))
    sweep = signal.sawtooth(time * 2 ** uniform(0, 5), random()) * uniform(0.1, 0.5) * (kind > 0.75)
    hertz = 2 ** (uniform(7.3, 11.9) + sweep)
    orders = range(1, min(choice([2, 2, 4, 12]), int(7800 / hertz.max()) + 1), choice([1, 2]))
    phase = (2 * np.pi / RATE * hertz).cumsum()
    wave = sum((np.sin(k * phase) / k for k in orders if k > 1), np.sin(phase))
    return _at(0, wave * np.exp(-choice([0, 0, 0, 4]) * time))


def _laugh(speech: Floats) -> Floats:
    """A high, breathy voice, in about five bursts a second."""
    raised = signal.resample_poly(np.tile(speech, 2), 10, randint(11, 20))[: len(speech)]
    bursts = np.sin(np.arange(len(speech)) * uniform(11, 20) / RATE) ** (2 * randint(1, 4))
    return _at(0, bursts * (raised + _at(uniform(-25, -8), normal(size=len(speech)))))


def _speaking(audio: Floats) -> NDArray[np.bool_]:
    """For each sample, with pauses of up to a second bridged."""
    loud = audio.reshape(-1, FRAME).std(1) > 0.25 * audio.std()
    return np.repeat(ndimage.grey_closing(loud, 13), FRAME)


def _spans(size: int, shortest: float, longest: float) -> list[slice]:
    """One to three, of so many seconds."""
    starts = randint(size, size=randint(1, 4))
    lengths = RATE * shortest * (longest / shortest) ** random(len(starts))
    return [slice(a, min(a + int(b) + 2, size)) for a, b in zip(starts, lengths, strict=True)]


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

    def _background(self, size: int, labels: Floats, decibels: float) -> Floats:
        kind = random()
        if kind >= 0.2:
            return _at(decibels, _hiss(size) if kind < 0.45 else _draw(self.noise, size))
        labels[(labels[:, OVERLAP] == 0) & (decibels > -4), OVERLAP] = EITHER
        crowd = np.sum([_draw(self.speech, size) for _ in range(randint(4, 8))], 0)
        return _at(decibels, _in_room(crowd) if random() < 0.5 else crowd)

    def _talker(self, size: int) -> Floats:
        audio = _at(0, _draw(self.speech, size, choice([0.1, 0.5, 2]), choice([0.1, 0.3])))
        for span in _spans(size, 0.5, 3) if random() < 0.1 else []:
            audio[span] = _laugh(audio[span])
        return audio

    def _interrupt(self, audio: Floats, labels: Floats) -> None:
        """Adds a second talker. One who is far quieter is only noise."""
        size, both = len(audio), _speaking(audio)
        decibels = uniform(-7, 7) if random() < 0.85 else uniform(-25, -13)
        other, heard = _at(decibels, _draw(self.speech, size, 0.1)), np.zeros(size, bool)
        for span in _spans(size, 0.8, 8) if random() < 0.5 else [slice(size)]:
            heard[span] = True
        audio += other * heard
        both &= heard & _speaking(other) & (decibels > -10)
        labels[:, OVERLAP] = both

    def _beep(self, audio: Floats, labels: Floats) -> None:
        for span in _spans(len(audio), 0.2, 2):
            audio[span] *= choice([0, 0, 0.1, 1])
            audio[span] += _at(uniform(-8, 10), _signal(span.stop - span.start))
            labels[span, MUSIC] = 1

    def _talk(self, labels: Floats) -> Floats:
        size = len(labels)
        audio = self._talker(size)
        if random() < 0.4:
            self._interrupt(audio, labels)
        if random() < 0.15:
            self._beep(audio, labels)
        audio = _at(0, _in_room(audio) if random() < 0.3 else audio)
        if random() < 0.55:
            audio += self._background(size, labels, uniform(-30, -5 if labels.max() > 0 else 3))
        return audio + _at(uniform(-40, -20), _draw(self.music, size)) if random() < 0.05 else audio

    def _song(self, size: int) -> Floats:
        rng = np.random.default_rng(randint(2**31))
        voices = (sing(_draw(self.speech, size), rng) for _ in range(choice([1, 1, 1, 1, 3])))
        audio = sum(voices, np.zeros(size, np.float32))
        return _in_room(audio) if random() < 0.4 else audio

    def _play(self, labels: Floats) -> Floats:
        size, kind = len(labels), random()
        if kind < 0.12:
            audio = _at(0, _tones(size))
        elif kind < 0.22:
            on, off = (int(RATE * 2 ** uniform(-3.8, top)) for top in (1, -1))
            keys = [np.pad(_signal(on), (0, off)) for _ in range(choice([1, 2, 6]))]
            audio = _at(0, np.resize(np.concatenate(keys), size))
        else:
            audio = _at(0, self._song(size) if kind < 0.55 else _draw(self.music, size, spread=0.6))
        if random() < 0.15:
            audio += _at(uniform(-10, 0), _draw(self.music, size, spread=1))
        if kind > 0.55 and random() < 0.3:
            audio += _at(uniform(-10, 4), _in_room(_draw(self.speech, size, spread=0.5)))
        sounding = ndimage.grey_closing(audio.reshape(-1, FRAME).std(1) > 0.03, 9)
        labels[:, MUSIC] = np.where(np.repeat(sounding, FRAME), 1, EITHER)
        return audio + _at(uniform(-40, -12), _hiss(size)) if random() < 0.3 else audio

    def _rest(self, labels: Floats) -> Floats:
        return self._background(len(labels), labels, choice([-90, uniform(-50, 0)]))

    def make(self, frames: int) -> tuple[Floats, Floats]:
        """Returns audio, and for each sample whether it is MUSIC, and whether voices OVERLAP."""
        audio, labels = np.zeros(frames * FRAME, np.float32), np.zeros((frames * FRAME, 2), "f4")
        cuts = sorted({0, frames, *randint(frames, size=choice([0, 1, 2, 3]))})
        for start, end in itertools.pairwise(cuts):
            kind, part = choice(3, p=[0.66, 0.28, 0.06]), slice(start * FRAME, end * FRAME)
            piece = (self._talk, self._play, self._rest)[kind](labels[part])
            audio[part] = piece * 10 ** uniform(-0.4, 0.4)
        if random() < 0.3:
            band = [uniform(50, 400), uniform(3000, 7000)]
            audio = signal.sosfilt(signal.butter(4, band, "band", fs=RATE, output="sos"), audio)
        audio = signal.lfilter([1, uniform(-0.7, 0.7)], [1], audio) * 10 ** uniform(-2.3, -0.7)
        return audio.clip(-1, 1).astype(np.float32), labels
