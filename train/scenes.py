"""Labelled mixtures for the speech detector: talkers near and far, among noise and music.

The labels come from the energy of each talker's dry recording, with short pauses bridged.
"""

import functools

import numpy as np
from scipy import fft, ndimage, signal

from . import sounds
from .augment import band_limit, remove_rumble, room, varied_spectrum, with_rms
from .corpus import Source, read_pieces
from .framing import FRAME, HOP, HOPS, RATE
from .pitch import Floats

SCENE_FRAMES = 192
SCENE = SCENE_FRAMES * FRAME
# Pauses up to the first length count as speech, and up to the second as partly speech.
BRIDGED_HOPS, HESITATION_HOPS, HESITATION_LABEL = 31, 131, 0.25

_cached_pieces = functools.lru_cache(512)(read_pieces)


def _gain(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


def _loud_hops(dry: Floats) -> Floats:
    power = np.square(dry[: len(dry) // HOP * HOP]).reshape(-1, HOP).mean(1)
    decibels = 10 * np.log10(ndimage.uniform_filter1d(power, 3).clip(1e-14))
    floor, peak = np.percentile(decibels, [5, 95])
    loud: Floats = (decibels > np.clip(floor + 12, peak - 30, peak - 15)).astype(np.float32)
    return loud


def _bridged(labels: Floats, hops: int) -> Floats:
    bridged: Floats = ndimage.grey_closing(labels, hops)
    return bridged


def _add(track: Floats, piece: Floats, start: int) -> None:
    track[start : start + len(piece)] += piece[: max(0, len(track) - start)]


class Scenes:
    def __init__(self, speech: list[Source], noise: list[Source]) -> None:
        self.speech = [source.files() for source in speech]
        self.noise = [source.files() for source in noise]
        self.rng = np.random.default_rng(0)

    def _recording(self, speech: bool) -> Floats:
        """A varied piece of a random file. Each folder is as likely as any other."""
        rng, folders = self.rng, self.speech if speech else self.noise
        for _ in range(1000):
            files = folders[rng.integers(len(folders))]
            pieces, rate = _cached_pieces(files[rng.integers(len(files))])
            if pieces:
                spectrum, length = varied_spectrum(
                    pieces[rng.integers(len(pieces))], rate, 0.25 if speech else 0.7, rng
                )
                return with_rms(remove_rumble(fft.irfft(spectrum)[:length]), 1)
        raise SystemExit("the folders hold too little readable audio")

    def _in_room(self, audio: Floats, chance: float) -> Floats:
        if self.rng.random() >= chance:
            return audio
        echoing = signal.fftconvolve(audio, room(self.rng, self.rng.uniform(-15, 8)))
        return with_rms(echoing, float(audio.std()))

    def _talk(self, weakest_db: float) -> tuple[Floats, Floats]:
        """Turns from a word to a sentence long, and a label for each hop."""
        rng, audio, labels = (
            self.rng,
            np.zeros(SCENE, np.float32),
            np.zeros(SCENE // HOP, np.float32),
        )
        hop = int(rng.exponential(250)) if rng.random() < 0.8 else 0
        while hop < len(labels):
            dry = self._recording(speech=True)
            loud = _loud_hops(dry)
            hops = min(int(30 * 25 ** rng.random()), len(loud))
            first = int(rng.integers(len(loud) - hops + 1))
            turn = dry[first * HOP : (first + hops) * HOP] * signal.windows.tukey(
                hops * HOP, 4 / hops
            ).astype(np.float32)
            _add(
                audio, self._in_room(turn, 0.5) * _gain(weakest_db * rng.random() ** 1.5), hop * HOP
            )
            _add(labels, loud[first : first + hops], hop)
            hop += hops + int(rng.exponential(60 if rng.random() < 0.55 else 400))
        hesitations = HESITATION_LABEL * _bridged(labels, HESITATION_HOPS)
        return audio, np.maximum(_bridged(labels, BRIDGED_HOPS), hesitations)

    def _background(self, level_db: float) -> Floats:
        rng = self.rng
        audio = sounds.ambience(SCENE, rng)
        if self.noise and rng.random() < 0.6:
            bed = np.concatenate([self._recording(speech=False) for _ in range(2)])
            audio = audio * _gain(-rng.uniform(0, 40)) + np.resize(bed, SCENE)
        return with_rms(audio, float(_gain(level_db)))

    def _events(self, least_db: float) -> Floats:
        rng, audio = self.rng, np.zeros(SCENE, np.float32)
        for _ in range(rng.geometric(0.2) - 1):
            recorded = self.noise and rng.random() < 0.2
            sound = (
                self._recording(speech=False)[: rng.integers(RATE // 4, 4 * RATE)]
                if recorded
                else sounds.event(rng)
            )
            _add(audio, sound * _gain(rng.uniform(least_db - 5, 0)), int(rng.integers(SCENE)))
        return self._in_room(audio, 0.5)[:SCENE]

    def draw(self) -> tuple[Floats, Floats]:
        """Returns audio, and for each frame how surely it holds speech."""
        rng = self.rng
        snr_db = rng.uniform(-3, 15) if rng.random() < 0.4 else rng.uniform(15, 55)
        audio, labels = self._talk(weakest_db=-np.clip(snr_db - 3, 0, 30))
        if rng.random() < 0.1:
            audio[:], labels[:] = 0, 0
        if rng.random() < 0.96:
            audio += self._background(-snr_db) + self._events(-max(snr_db, 5))
        if rng.random() < 0.12:
            audio = fft.irfft(fft.rfft(audio) * band_limit(SCENE // 2 + 1, rng))
        speaking = np.sort(labels.reshape(-1, HOPS))[:, -2]
        return remove_rumble(audio * _gain(rng.uniform(-62, -16))), speaking
