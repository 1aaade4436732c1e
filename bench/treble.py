"""The level of the band that the codes do not carry, against the original's."""

import sys
from collections.abc import Iterator

import numpy as np
import soundfile
from scipy import signal

from tests.harness.audio import Audio, read_audio

from .codecs import Codec, ours
from .measure import Setup, audio_files, print_table, run

FULL_RATE, TELEPHONE_RATE = 48000, 8000
LOW_HERTZ, HIGH_HERTZ = 9000, 14000


def _decibels(power: float) -> float:
    return float(10 * np.log10(power + 1e-20))


def treble_level(audio: Audio) -> float:
    """In dB of full scale, over the whole clip."""
    hertz, density = signal.welch(audio, FULL_RATE, nperseg=1024)
    return _decibels(density[(hertz >= LOW_HERTZ) & (hertz < HIGH_HERTZ)].sum() * hertz[1])


def _heard(codec: Codec, clip: Audio) -> Audio:
    soundfile.write(codec.source, clip, FULL_RATE, "FLOAT")
    run(codec.encode)
    run(codec.with_floats().decode)
    return read_audio(codec.result, FULL_RATE)


def _errors(codec: Codec, clips: list[Audio]) -> list[str]:
    errors = np.array([treble_level(_heard(codec, clip)) - treble_level(clip) for clip in clips])
    return [f"{errors.mean():+.1f}", f"{np.abs(errors).mean():.1f}"]


def _after_a_telephone(codec: Codec, clips: list[Audio]) -> str:
    """The treble against the whole sound, where there should be none."""
    step, window = FULL_RATE // TELEPHONE_RATE, ("kaiser", 12)
    narrow = (signal.resample_poly(clip, 1, step, window=window) for clip in clips)
    heard = (_heard(codec, signal.resample_poly(clip, step, 1, window=window)) for clip in narrow)
    return (
        f"{np.mean([treble_level(audio) - _decibels(float(audio.var())) for audio in heard]):.0f}"
    )


def treble(setup: Setup) -> None:
    def rows() -> Iterator[list[object]]:
        for folder in setup.full_band:
            clips = [read_audio(path, FULL_RATE) for path in audio_files(folder)]
            for codec in (ours(setup, model, n) for model in setup.models for n in (16, 8)):
                yield [
                    folder.name,
                    codec.name,
                    *_errors(codec, clips),
                    _after_a_telephone(codec, clips),
                ]

    if not setup.full_band:
        print("This part needs --full-band.", file=sys.stderr)
        return
    columns = ["Speech", "Codec", "Mean error, dB", "Mean size of error", "From a telephone, dB"]
    print_table(columns, rows())
