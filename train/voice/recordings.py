"""Turns recordings with transcripts into codes, tokens and durations."""

import io
import itertools
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pocketsphinx
import soundfile
import torch
from numpy.typing import NDArray
from scipy.signal import resample_poly

from ..corpus import AUDIO_SUFFIXES
from ..framing import FRAME, HOP, HOPS, RATE
from .examples import Example
from .lexicon import Lexicon, look_up
from .phonemes import END, NAMES, PAUSE, START, STRESSED, Sounds, is_vowel, parse, word_tokens

Samples = NDArray[np.int16]
LOUDNESS = 0.08
# In hops. A shorter silence between words is taken for part of a consonant.
SHORTEST_PAUSE, LEAD, TAIL = 7, 8, 16
CODED_TOGETHER = 50


def transcribed(folder: Path) -> list[tuple[Path, str]]:
    """A transcript is NAME.txt beside NAME.wav, or a line of LibriSpeech's *.trans.txt."""
    lines = (line for p in folder.rglob("*.trans.txt") for line in p.read_text().splitlines())
    texts = dict(line.partition(" ")[::2] for line in lines)
    found = []
    for path in sorted(p for p in folder.rglob("*") if p.suffix.lower() in AUDIO_SUFFIXES):
        beside = path.with_suffix(".txt")
        if text := beside.read_text() if beside.exists() else texts.get(path.stem):
            found.append((path, text))
    return found


def _read(path: Path) -> Samples:
    """Normalises the loudness, and pads with silence, since many recordings are tightly cut."""
    audio, rate = soundfile.read(path, dtype="float32", always_2d=True)
    mono = resample_poly(audio.mean(1), RATE, rate)
    mono = np.pad(mono, (FRAME, -len(mono) % FRAME + FRAME))
    power = np.square(mono).reshape(-1, 2 * HOP).mean(1)
    gain = LOUDNESS / np.sqrt(power[power >= 0.1 * power.mean()].mean() + 1e-12)
    dither = np.random.default_rng(0).normal(0, 1e-4, len(mono))  # the aligner needs some
    samples: Samples = (32767 * (gain * mono + dither).clip(-1, 1)).astype(np.int16)
    return samples


class Aligner:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.known: dict[str, Sounds] = {}
        # Fewer Gaussians, chosen every other frame, halve the time and move edges by 5 ms.
        self.decoder = pocketsphinx.Decoder(
            lm=None, dict=None, bestpath=False, topn=2, ds=2, loglevel="FATAL"
        )
        spare = Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict")).read_text()
        self.spare = dict(line.split(" ", 1) for line in spare.lower().splitlines())

    def _readings(self, word: str) -> list[Sounds]:
        """The fallback, PocketSphinx's dictionary, has no stress, so the first vowel gets it."""
        if (readings := look_up(self.lexicon, word)) or word not in self.spare:
            return readings
        sounds = parse(self.spare[word])
        first = next((i for i, sound in enumerate(sounds) if is_vowel(sound)), -1)
        weak = dict(zip(parse("ah"), parse("ax"), strict=True))
        return [tuple(s + STRESSED if i == first else weak.get(s, s) for i, s in enumerate(sounds))]

    def _learn(self, word: str) -> bool:
        for index, sounds in enumerate([] if word in self.known else self._readings(word)):
            name = f"{word}({index + 1})" if index else word
            phones = " ".join(NAMES[sound % STRESSED] for sound in sounds)
            self.decoder.add_word(name, phones.replace("ax", "ah").upper(), False)
            self.known[name] = sounds
        return word in self.known

    def _decode(self, samples: Samples) -> None:
        self.decoder.start_utt()
        self.decoder.process_raw(samples.tobytes(), full_utt=True)
        self.decoder.end_utt()

    def align(self, samples: Samples, text: str) -> list[tuple[Sounds, list[int]]]:
        """Each word's sounds, and the hops of their edges. Empty if the text does not fit."""
        words = re.findall(r"[^\W_]+(?:'[a-z]+)*", text.lower().replace("\u2019", "'"))
        if not words or not all(map(self._learn, words)):
            return []
        try:
            self.decoder.set_align_text(" ".join(words))
            self._decode(samples)
            self.decoder.set_alignment()
            self._decode(samples)
        except RuntimeError:
            return []
        # PocketSphinx's windows are centred almost a hop later than ours.
        found = [
            (self.known[w.name], [p.start + 1 for p in w] + [w.start + w.duration + 1])
            for w in self.decoder.get_alignment()
            if w.name in self.known
        ]
        return found if len(found) == len(words) else []


def _timeline(words: list[tuple[Sounds, list[int]]], hops: int) -> tuple[list[int], list[int]]:
    """Tokens, and the hops of their edges."""
    # The aligner may count the silence that was added as part of the first or last sound.
    first, last = words[0][1], words[-1][1]
    first[0] = min(max(first[0], HOPS), first[1] - 1)
    last[-1] = max(min(last[-1], hops - 3 * HOPS // 2), last[-2] + 1)
    tokens, edges = [START], [max(first[0] - LEAD, 0), first[0]]
    for (sounds, own), after in itertools.zip_longest(words, words[1:]):
        pause = after is None or after[1][0] - own[-1] >= SHORTEST_PAUSE
        tokens += word_tokens(sounds, pause)
        edges += own[1:]
        if pause:
            tokens.append(PAUSE if after else END)
            edges.append(after[1][0] if after else min(own[-1] + TAIL, hops))
    return tokens, edges


def _encode(clips: list[Samples], speechd: Path) -> tuple[torch.Tensor, ...]:
    command = [str(speechd), "--file", "-", "-", "--raw", f"s16le:{RATE}:1", "--format", "npy"]
    done = subprocess.run(
        command, input=np.concatenate(clips).tobytes(), stdout=subprocess.PIPE, check=True
    )
    codes = torch.from_numpy(np.load(io.BytesIO(done.stdout)).astype(np.int16))
    return torch.split(codes, [len(clip) // FRAME for clip in clips])


def prepare(
    recordings: list[tuple[Path, str]], aligner: Aligner, speechd: Path
) -> Iterator[Example]:
    """Leaves out recordings with digits or unknown words, or that differ from their text."""
    for first in range(0, len(recordings), CODED_TOGETHER):
        kept = []
        for path, text in recordings[first : first + CODED_TOGETHER]:
            try:
                samples = _read(path)
            except soundfile.SoundFileError as error:
                print(f"skipping {path}: {error}", file=sys.stderr)
                continue
            if words := aligner.align(samples, text):
                kept.append((samples, text, *_timeline(words, len(samples) // HOP)))
            else:
                reason = "its text has digits or an unknown word, or is not what is said"
                print(f"skipping {path}: {reason}", file=sys.stderr)
        coded = _encode([samples for samples, *_ in kept], speechd) if kept else ()
        for codes, (_, text, tokens, edges) in zip(coded, kept, strict=True):
            yield Example(text.strip(), codes.clone(), tokens, edges)
