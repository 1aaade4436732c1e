"""speechd and its peers, each as an encoding command and a decoding one."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from tests.harness.audio import RATE, Audio, delay_of, read_audio, shifted

from .measure import Command, Setup, convert, run
from .systems import Coded


@dataclass(frozen=True)
class Codec:
    name: str
    source: Path
    encode: Command
    stored: Path
    decode: Command
    result: Path
    samples: str = "PCM_16"
    stereo_rate: int = 0  # if set, the source is stereo at this rate, with sound up to its top

    def with_floats(self) -> "Codec":
        """speechd on float files, which add no rounding noise to quiet speech."""
        return replace(self, decode=[*self.decode, "--sample-format", "f32"], samples="FLOAT")

    def _narrow(self) -> bool:
        """Codec 2 takes bare samples at 8 kHz, and does not remove its delay."""
        return self.source.suffix == ".raw"

    def prepare(self, audio: Audio) -> None:
        if self._narrow():
            soundfile.write(
                self.source, signal.resample_poly(audio, 1, 2).clip(-1, 1), RATE // 2, "PCM_16"
            )
        elif self.stereo_rate:
            wide = signal.resample_poly(audio, self.stereo_rate, RATE)
            wide *= 1 + 0.1 * np.random.default_rng(0).normal(size=len(wide))
            soundfile.write(self.source, np.outer(wide, [0.7, 0.5]), self.stereo_rate, self.samples)
        else:
            soundfile.write(self.source, audio, RATE, self.samples)

    def heard(self, original: Audio) -> Audio:
        if not self._narrow():
            return shifted(read_audio(self.result), 0, len(original))
        audio = signal.resample_poly(np.fromfile(self.result, "<i2") / 32768, 2, 1)
        return shifted(audio, delay_of(original, audio, RATE // 10), len(original))

    def round_trip(self, audio: Audio) -> float:
        """Returns the processor time of both commands."""
        self.prepare(audio)
        self.stored.unlink(missing_ok=True)
        self.result.unlink(missing_ok=True)
        return run(self.encode) + run(self.decode)

    def code(self, audio: Audio) -> Coded:
        self.round_trip(audio)
        return Coded(8 * self.stored.stat().st_size, self.heard(audio))


def speechd(
    work: Path, name: str, *options: object, stored: str = "spch", decoding: Command = ()
) -> Codec:
    source, stream, result = work / "in.wav", work / f"coded.{stored}", work / "out.wav"
    kind = ["--input-format", "packets"] if stored == "packets" else []
    decode = convert(stream, result, *kind, *options, *decoding)
    return Codec(name, source, convert(source, stream, *options), stream, decode, result)


def matched_codebooks(model: str) -> tuple[int, ...]:
    """Those that give about 1550, 850, 640 and 440 bit/s."""
    return (16, 8, 6, 4) if model == "builtin-1" else (16, 9, 7, 5)


def ours(
    setup: Setup, model: str, codebooks: int, *decoding: object, stored: str = "spch"
) -> Codec:
    name = f"speechd {Path(model).name}, {codebooks} codebooks"
    options, decoding = (
        ("--model", model, "--codebooks", codebooks),
        ("--sound", setup.sound, *decoding),
    )
    return speechd(setup.work, name, *options, stored=stored, decoding=decoding)


def opus(work: Path, kilobits: int) -> Codec:
    source, stream, result = work / "in.wav", work / "coded.opus", work / "out.wav"
    encode = ["opusenc", "--quiet", "--speech", "--bitrate", kilobits, source, stream]
    return Codec(
        f"Opus, {kilobits} kbit/s",
        source,
        encode,
        stream,
        ["opusdec", "--quiet", stream, result],
        result,
    )


def codec2(work: Path, mode: str) -> Codec:
    source, stream, result = work / "in.raw", work / "coded.bin", work / "out.raw"
    return Codec(
        f"Codec 2, mode {mode}",
        source,
        ["c2enc", mode, source, stream],
        stream,
        ["c2dec", mode, stream, result],
        result,
    )
