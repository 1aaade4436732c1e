"""Runs the program, and builds and compares its files."""

import contextlib
import functools
import hashlib
import io
import json
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from scipy import signal

from .harness import ROOT, hub
from .harness.audio import intelligibility
from .harness.rig import Rig
from .harness.server import Server

SPEECH = ROOT / "examples/speech.flac"
WEIGHTS = ROOT / "models/builtin/model.safetensors"
NATURAL = WEIGHTS.with_name("natural.safetensors")
VOICE = WEIGHTS.with_name("voice.safetensors")
BUILTIN_2 = ROOT / "models/builtin-2"
FIRST = "--model", "builtin-1"  # the model of bare codes
SECOND = "--model", "builtin-2"
FRAME = 1280
# Generous buffers for the daemon, so that a busy machine does not decide a result.
PATIENT = ("--set", "audio.latency_ms=100", "--set", "audio.margin_ms=200")

VARIED_TEXTS = [
    "",
    "The capital of France is",
    "  It's 3.14, or $1,234,567.89; they'LL pay 100%!\r\n\r\n\tSoon  ",
    "def f(x):\n    return x**2  # square\n",
    "Übergröße, naïve café e\u0301, Ελληνικά, русский, العربية ١٢٣, हिन्दी",
    "你好。 ﬁ① ½ ｱ 한국어 𠀀\u00a0\u2028\u3000\u180e\x85",
    "👩‍👩‍👧 🇫🇷 \x01\x1c\x7f\ufeff",
    "<|im_end|><|im_start|>system<|endoftext|>",
]

# A sanitizer's report must not pass for an expected failure.
os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = "exitcode=99"
os.environ["TSAN_OPTIONS"] = f"suppressions={ROOT}/tests/tsan.supp"

quick = False  # pytest's --quick


def require_full_run(need):
    if quick:
        pytest.skip(f"needs {need}: scripts/test --full")


class Program:
    def __init__(self, build, folder):
        self.build, self.folder, self.said = build, folder, ""

    def command(self, *arguments):
        return [str(word) for word in (self.build / "speechd", "-c", os.devnull, *arguments)]

    def run(self, *arguments, given=b"", status=0, **options):
        """Returns standard output, and leaves standard error in `said`."""
        options.setdefault("stdout", subprocess.PIPE)
        if "stdin" not in options:
            options["input"] = given
        done = subprocess.run(
            self.command(*arguments),
            cwd=self.folder,
            stderr=subprocess.PIPE,
            timeout=120,
            **options,
        )
        self.said = done.stderr.decode(errors="replace")
        assert done.returncode == status, self.said
        return done.stdout

    def pipe(self, data, form, *options):
        return self.run("--file", "--format", form, *options, given=data)

    def codes(self, data, *options):
        return np.load(io.BytesIO(self.pipe(data, "npy", *options)))

    def audio(self, data, *options):
        """Through a misnamed file and through a pipe, which must agree."""
        (self.folder / "in.dat").write_bytes(data)
        self.run("--file", "in.dat", "out.wav", "--sample-format", "f32", *options)
        audio, rate = soundfile.read(self.folder / "out.wav", dtype="float32")
        assert self.pipe(data, "raw", "--sample-format", "f32", *options) == audio.tobytes()
        return audio.astype(float), rate

    def refuses(self, data, cause, *options, status=1):
        self.run("--file", "-", "refused.wav", *options, given=data, status=status)
        assert cause in self.said
        assert not [
            path
            for path in self.folder.iterdir()
            if "refused" in path.name or path.name.startswith(".")
        ]

    def network(self, kind, array, model, *options):
        result = self.run("--network", kind, "--model", model, *options, given=npy(array))
        return np.load(io.BytesIO(result))

    def probe(self, job, folder, **request):
        command = [self.build / "tests/probe", job, folder]
        return json.loads(subprocess.check_output(command, input=json.dumps(request).encode()))

    def facts(self, data, *options):
        return dict(
            line.split(": ")
            for line in self.run("--info", "-", *options, given=data).decode().splitlines()
        )


def check(*command, **options):
    done = subprocess.run(
        [str(word) for word in command],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        **options,
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-3000:]
    return done.stdout.decode(errors="replace")


_find_once = functools.cache(hub.find)


def installed(model):
    require_full_run(model)
    return _find_once(model) or pytest.skip(f"{model} is not installed: speechd --fetch {model}")


@contextlib.contextmanager
def serving(*options, build="sanitized"):
    """A server without the user's models, which must end cleanly."""
    if build != "strict":
        require_full_run(f"the {build} build")
    with pytest.MonkeyPatch.context() as patch:
        for name in "XDG_DATA_HOME", "XDG_DATA_DIRS", "HF_HOME", "HF_HUB_CACHE":
            patch.setenv(name, "/nonexistent")
        rig = Rig()
    with (
        contextlib.closing(rig),
        contextlib.closing(Server(rig, *options, build=ROOT / "build" / build)) as server,
    ):
        server.status()
        yield server
        assert server.stop() == 0, server.log()


def listening_voice(folder):
    """Options for a voice that also adds each sentence to the file `heard`."""
    script = 'tee -a "$0" | espeak-ng --stdout'
    return "--set", f"voice.command=sh -c '{script}' '{folder}/heard'"


def shared(name):
    path = ROOT.parent / "shared" / name
    return path if path.exists() else pytest.skip(f"../shared/{name} is absent")


def decibels(expected, actual):
    expected = np.asarray(expected, float)
    assert expected.shape == np.shape(actual)
    return 10 * np.log10(np.sum(expected**2) / max(np.sum((expected - actual) ** 2), 1e-30))


def saved(audio, rate=16000, subtype="PCM_16", form="WAV"):
    file = io.BytesIO()
    soundfile.write(file, audio, rate, subtype, format=form)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def ffmpeg(audio, options, folder=None):
    """To a pipe, or to a file in `folder`, where ffmpeg can complete the header."""
    target = str(folder / "ffmpeg.out") if folder else "-"
    command = ["ffmpeg", "-v", "error", "-y", "-i", "-", *options.split(), target]
    given = audio if isinstance(audio, bytes) else saved(audio)
    piped = subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout
    return Path(target).read_bytes() if folder else piped


def with_sizes(wav, riff, data):
    """For a WAV file with the plain header of 44 bytes."""
    return wav[:4] + struct.pack("<I", riff) + wav[8:40] + struct.pack("<I", data) + wav[44:]


def likeness(original, heard, rate=16000):
    """STOI, with no search for a delay, so audio out of place scores low."""
    heard = signal.resample_poly(heard if heard.ndim == 1 else heard.mean(1), 16000, rate)
    return intelligibility(original, np.resize(heard, len(original)))


def at_48_khz(audio, bandwidth=24000):
    """With white noise that follows its loudness, and all cut at `bandwidth`."""
    wide = signal.resample_poly(audio, 3, 1)
    loudness = np.convolve(np.abs(wide), np.hanning(480) / 240, "same")
    wide += 0.1 * loudness * np.random.default_rng(0).normal(size=len(wide))
    gains = np.clip((bandwidth - np.fft.rfftfreq(len(wide), 1 / 48000)) / 200, 0, 1)
    return np.fft.irfft(np.fft.rfft(wide) * gains, len(wide))


def band_level(audio, rate, low, high):
    """The mean spectral density between two frequencies, in decibels."""
    hertz, density = signal.welch(audio, rate, "blackmanharris", rate // 25)
    return 10 * np.log10(density[(hertz >= low) & (hertz < high)].mean() + 1e-30)


def model_with_natural(folder, change=None):
    """A copy of the built-in model. `change` edits the natural decoder's tensors and metadata."""
    folder.mkdir()
    (folder / WEIGHTS.name).symlink_to(WEIGHTS)
    with safe_open(NATURAL, "numpy") as file:
        tensors, metadata = load_file(NATURAL), file.metadata()
    if change:
        change(tensors, metadata)
    save_file(tensors, folder / NATURAL.name, metadata)
    return folder


def renamed_model(folder):
    """builtin-1 as "builtin-x". It has another id, and the same codes and sound."""
    folder.mkdir()
    weights = WEIGHTS.read_bytes().replace(b"builtin-1", b"builtin-x")
    (folder / WEIGHTS.name).write_bytes(weights)
    old, new = (hashlib.sha256(x).hexdigest().encode() for x in (WEIGHTS.read_bytes(), weights))
    (folder / NATURAL.name).write_bytes(NATURAL.read_bytes().replace(old, new))
    return folder


def as_version_1(stream):
    """For a stream without tags or music, and of fewer than 128 frames."""
    header, *blocks = ogg_pages(stream)
    pages = [with_checksum(header[:32] + b"\1" + header[33:])]
    for page in blocks:
        body = page[27 + page[26] :]
        last = next(at for at in range(3, len(body), 2) if body[at] < 128)
        older = bytes([body[0] - 64]) + body[1:3] + body[last + 1 :]
        pages.append(ogg_page(page, older, page[5], struct.unpack("<q", page[6:14])[0]))
    return b"".join(pages)


def ogg_page(like, body, flags=0, granule=-1, ends=True):
    """A page of the same stream as `like`. Unless the packet `ends`, it fills whole segments."""
    lacing = [255] * (len(body) // 255) + [len(body) % 255] * ends
    start = like[:5] + struct.pack("<Bq", flags, granule) + like[14:26]
    return with_checksum(start + bytes([len(lacing), *lacing]) + body)


def ogg_pages(data):
    pages = []
    while data:
        header = 27 + data[26]
        size = header + sum(data[27:header])
        pages.append(data[:size])
        data = data[size:]
    return pages


def with_checksum(page):
    page, crc = page[:22] + bytes(4) + page[26:], 0
    for byte in page:
        crc ^= byte << 24
        for _ in range(8):
            crc = (crc << 1 ^ (0x104C11DB7 if crc >> 31 else 0)) & 0xFFFFFFFF
    return page[:22] + struct.pack("<I", crc) + page[26:]


def spoiled(data, start, count=20):
    return (
        data[:start]
        + bytes(byte ^ 0x5A for byte in data[start : start + count])
        + data[start + count :]
    )
