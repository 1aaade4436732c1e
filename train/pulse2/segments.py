"""Training audio: folders joined into long recordings, and varied segments drawn from those."""

import multiprocessing
import random
from pathlib import Path

import numpy as np
import torch
from scipy import fft, signal
from torch import Tensor

from .. import augment, pitch, sounds
from ..augment import SPEECH_RMS, with_rms
from ..corpus import Source, read_pieces
from ..framing import FRAME, HOPS, MARGIN, RATE
from ..pitch import Floats
from ..singing import sing

SEGMENT_FRAMES = 128
SEGMENT = SEGMENT_FRAMES * FRAME
WINDOW = 320


def _window_powers(audio: Floats) -> Floats:
    windows = audio[: len(audio) // WINDOW * WINDOW].reshape(-1, WINDOW)
    powers: Floats = np.diff(windows).var(1) + 1e-14
    return powers


def _trimmed(audio: Floats, powers: Floats) -> Floats:
    """Without long silence at either end, and faded so that joins do not click."""
    loud = np.flatnonzero(powers > np.percentile(powers, 95) * 10**-2.5)
    audio = audio[max(0, loud[0] - 12) * WINDOW : (loud[-1] + 14) * WINDOW]
    return with_rms(audio * signal.windows.tukey(len(audio), WINDOW / len(audio)), SPEECH_RMS)


def _join_files(source: Source, stem: Path) -> None:
    """Writes STEM.clean and STEM.rough, by whether a recording's background is 30 dB down."""
    paths, partial = source.files(), stem.with_suffix(".tmp")
    random.Random(0).shuffle(paths)
    with partial.open("wb") as clean, stem.with_suffix(".rough").open("wb") as rough:
        for pieces, rate in map(read_pieces, paths):
            for piece in pieces:
                audio = signal.resample_poly(piece - piece.mean(), RATE, rate)
                powers = _window_powers(audio)
                background, speech = np.percentile(powers, [5, 90])
                out = clean if speech > 1e3 * background else rough
                out.write(_trimmed(audio, powers).astype(np.float16).tobytes())
    partial.replace(stem.with_suffix(".clean"))


class Recordings:
    """Each folder is drawn from by its weight, and its clean recordings twice as often."""

    def __init__(self, sources: list[Source], folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.audio, chances = [], []
        for index, source in enumerate(sources):
            stem = folder / str(index)
            if not stem.with_suffix(".clean").exists():
                _join_files(source, stem)
            paths = {stem.with_suffix(".clean"): 2, stem.with_suffix(".rough"): 1}
            sizes = {p: p.stat().st_size * share for p, share in paths.items() if p.stat().st_size}
            if not sizes:
                raise SystemExit(f"no readable audio under {source.folder}")
            self.audio += [np.memmap(path, np.float16, "r") for path in sizes]
            chances += [source.weight * size / sum(sizes.values()) for size in sizes.values()]
        self.chances = np.array(chances) / max(sum(chances), 1)

    def draw(self, octaves: float, narrow: float, rng: np.random.Generator) -> Floats:
        """A segment up to `octaves` off its speed, and band-limited with the chance `narrow`."""
        audio = self.audio[rng.choice(len(self.audio), p=self.chances)]
        places = rng.integers(len(audio)) + np.arange(int(SEGMENT * 2**octaves) + 4000)
        taken = np.take(audio, places, mode="wrap").astype(np.float32)
        spectrum, _ = augment.varied_spectrum(taken, RATE, octaves, rng)
        if rng.random() < narrow:
            spectrum *= augment.band_limit(len(spectrum), rng)
        return with_rms(fft.irfft(spectrum)[:SEGMENT], SPEECH_RMS)


class Segments:
    """Mostly one talker; sometimes with noise, echo, clipping or a second voice."""

    def __init__(self, speech: Recordings, noise: Recordings, rng: np.random.Generator) -> None:
        self.speech, self.noise, self.rng = speech, noise, rng

    def _decibels(self, low: float, high: float) -> float:
        return float(10 ** (self.rng.uniform(low, high) / 20))

    def _talker(self) -> Floats:
        octaves = self.rng.choice([0.12, 0.3, 0.8], p=[0.52, 0.4, 0.08])
        talk = self.speech.draw(octaves, 0.08, self.rng)
        return sing(talk, self.rng) if self.rng.random() < 0.01 else talk

    def _background(self) -> Floats:
        rng, kind = self.rng, self.rng.random()
        if kind < 0.1:
            return with_rms(np.sum([self._talker() for _ in range(5)], 0), SPEECH_RMS)
        if kind < 0.4 or not self.noise.audio:
            noise = sounds.ambience(SEGMENT, rng).astype(np.float32)
        else:
            noise = with_rms(self.noise.draw(0.6, 0, rng), 1)
        while rng.random() < 0.4:
            start = int(rng.integers(SEGMENT))
            event = sounds.event(rng)[: SEGMENT - start]
            noise[start : start + len(event)] += rng.uniform(0.3, 2) * event
        return with_rms(noise, SPEECH_RMS)

    def _echo(self, dry: Floats) -> Floats:
        seconds, decay = np.arange(3 * RATE // 4) / RATE, 0.15 + 0.85 * self.rng.random() ** 2
        response = self.rng.standard_normal(len(seconds)) * np.exp(-6.9 * seconds / decay)
        response[:48] = 0
        response = (response / np.linalg.norm(response)).astype(np.float32)
        echo: Floats = signal.fftconvolve(dry, response)[:SEGMENT]
        return echo

    def _scene(self) -> Floats:
        chance = self.rng.random
        if chance() < 0.02:
            return self._background()
        if chance() < 0.06:
            room = self._decibels(-55, -15) * self._background()
            return SPEECH_RMS * sounds.alarm(SEGMENT, self.rng) + room
        audio = self._talker()
        if chance() < 0.03:
            audio = audio + self._decibels(-15, 0) * self._talker()
        if chance() < 0.1:
            audio = audio + self._decibels(-18, -2) * self._echo(audio)
        if chance() < 0.3:
            gain = self._decibels(-25, -4) if chance() < 0.4 else self._decibels(-55, -25)
            audio = audio + gain * self._background()
        if chance() < 0.03:
            limit = SPEECH_RMS * self.rng.uniform(0.7, 3)
            audio = with_rms(audio.clip(-limit, limit), SPEECH_RMS)
        return augment.gate(audio) if chance() < 0.05 else audio

    def draw(self) -> tuple[Floats, Floats]:
        """Audio [SEGMENT] and pitch [SEGMENT_FRAMES, HOPS]."""
        audio = augment.remove_rumble(self._scene())
        return audio, pitch.track(audio)[0]


_maker: Segments  # of a worker process


def _start_worker(speech: Recordings, noise: Recordings) -> None:
    global _maker
    _maker = Segments(speech, noise, np.random.default_rng())


def _make_two() -> list[tuple[Floats, Floats]]:
    return [(audio.astype(np.float16), track) for audio, track in (_maker.draw(), _maker.draw())]


class Pool:
    """A ring of segments on the device, which batches are cut from. Other processes make them."""

    def __init__(self, speech: Recordings, noise: Recordings, size: int) -> None:
        self.audio = torch.zeros(size, SEGMENT, dtype=torch.float16)
        self.pitch = torch.zeros(size, SEGMENT_FRAMES, HOPS)
        count, self.made = torch.get_num_threads(), 0
        # Forked, so that the workers share the recordings.
        self.workers = multiprocessing.get_context("fork").Pool(
            count, _start_worker, (speech, noise)
        )
        self.jobs = [self.workers.apply_async(_make_two) for _ in range(count)]
        while self.made < size:
            self.jobs[0].wait()
            self.refresh()

    def refresh(self) -> None:
        """Replaces the oldest segments by those that are ready, up to two for each thread."""
        for job in [job for job in self.jobs if job.ready()]:
            self.jobs.remove(job)
            self.jobs.append(self.workers.apply_async(_make_two))
            for audio, track in job.get():
                place, self.made = self.made % len(self.audio), self.made + 1
                self.audio[place].copy_(torch.from_numpy(audio))
                self.pitch[place].copy_(torch.from_numpy(track))

    def draw(self, clips: int, frames: int) -> tuple[Tensor, Tensor]:
        """Audio with its margins, and its pitch."""
        rows = torch.randint(len(self.audio), (clips,))
        starts = torch.randint(1, SEGMENT_FRAMES - frames - 1, (clips,))
        spans = self.audio[:, FRAME - MARGIN :].unfold(1, frames * FRAME + 2 * MARGIN, FRAME)
        track = self.pitch.unfold(1, frames, 1)[rows, starts].mT.contiguous()
        return spans[rows, starts - 1].float(), track
