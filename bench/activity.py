"""Speech detection beside Silero VAD and WebRTC's, by the area under the ROC curve."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile
from scipy import ndimage, stats

from tests.harness.audio import FRAME, RATE, Audio, read_audio

from .measure import Setup, audio_files, convert, print_table, run
from .surroundings import low_noise, room_echo

Labelled = tuple[Audio, Audio]
Detector = Callable[[Audio], Audio]


def _by_frame(values: Audio, step: int, length: int) -> Audio:
    """The mean over each whole frame of values that each cover `step` samples."""
    per_sample = np.pad(np.repeat(values, step), (0, FRAME), "edge")
    means: Audio = per_sample[: length // FRAME * FRAME].reshape(-1, FRAME).mean(1)
    return means


def _speechd(setup: Setup) -> Detector:
    def detect(audio: Audio) -> Audio:
        source, result = setup.work / "in.wav", setup.work / "out.activity"
        soundfile.write(source, audio, RATE, "FLOAT")
        run(convert(source, result, *setup.options))
        return np.loadtxt(result)[: len(audio) // FRAME, 1]

    return detect


def _silero() -> Detector:
    import torch
    from silero_vad import load_silero_vad

    model = load_silero_vad(onnx=True)
    return lambda audio: _by_frame(
        model.audio_forward(torch.tensor(audio).float(), RATE)[0].numpy(), 512, len(audio)
    )


def _webrtc(audio: Audio) -> Audio:
    """It gives only yes or no, so its score is the share of votes by all four of its modes."""
    import webrtcvad

    pieces = (audio[: len(audio) // 320 * 320].clip(-1, 1) * 32767).astype("<i2").reshape(-1, 320)
    votes = [
        [vad.is_speech(piece.tobytes(), RATE) for piece in pieces]
        for vad in map(webrtcvad.Vad, range(4))
    ]
    return _by_frame(np.mean(votes, 0), 320, len(audio))


def _energy(audio: Audio) -> Audio:
    return _by_frame(audio**2, 1, len(audio))


def area_under_curve(scores: Audio, labels: Audio) -> float:
    speech = labels >= 0.5
    return float((stats.rankdata(scores)[speech].mean() - (speech.sum() + 1) / 2) / (~speech).sum())


def _meetings(folder: Path) -> list[Labelled]:
    turns = [
        line.split() for path in folder.glob("*.rttm") for line in path.read_text().splitlines()
    ]
    result = []
    for path in audio_files(folder):
        audio = read_audio(path)
        speech = np.zeros(len(audio))
        for start, length in ((float(t[3]), float(t[4])) for t in turns if t[1] == path.stem):
            speech[int(start * RATE) : int((start + length) * RATE)] = 1
        result.append((audio, _by_frame(speech, 1, len(audio))))
    return result


def spaced(clips: list[Audio]) -> Labelled:
    """The clips at one level with pauses between, and labels from their clean energy."""
    rng = np.random.default_rng(0)
    audio = np.concatenate(
        [np.pad(0.05 * clip / clip.std(), (int(rng.uniform(2, 7) * RATE), 0)) for clip in clips]
    )
    loud = _by_frame(audio**2, 1, len(audio)) > (0.05 / 10) ** 2
    return audio, ndimage.binary_closing(loud, np.ones(4)).astype(np.float64)


def _mixtures(setup: Setup) -> Iterator[tuple[str, list[Labelled]]]:
    speech, labels = spaced(setup.clips)
    rng = np.random.default_rng(1)
    hiss = 0.05 * low_noise(len(speech), rng)
    distant = 0.5 * speech + room_echo(speech, rng)
    yield "Steady noise, 5 dB SNR", [(speech + 0.56 * hiss, labels)]
    yield "Echoing room, 30 dB quieter, 15 dB SNR", [(0.03 * (distant + 0.2 * hiss), labels)]
    for folder in setup.noise:
        pieces = [read_audio(path) for path in rng.permutation(np.array(sorted(folder.iterdir())))]
        noise = np.resize(
            np.concatenate([0.05 * piece / piece.std() for piece in pieces]), len(speech)
        )
        for snr in (10, 0):
            yield (
                f"{folder.name}, {snr} dB SNR",
                [(speech + 10 ** (-snr / 20) * noise + 0.01 * hiss, labels)],
            )


def activity(setup: Setup) -> None:
    detectors = {
        "speechd": _speechd(setup),
        "Silero VAD": _silero(),
        "WebRTC VAD": _webrtc,
        "Energy": _energy,
    }
    sets = [("Meetings", _meetings(setup.meetings))] if setup.meetings else []

    def row(name: str, recordings: list[Labelled]) -> list[str]:
        labels = np.concatenate([labels for _, labels in recordings])
        scores = (
            np.concatenate([detect(audio) for audio, _ in recordings])
            for detect in detectors.values()
        )
        return [name, *(f"{area_under_curve(each, labels):.3f}" for each in scores)]

    print_table(["Audio", *detectors], (row(*each) for each in [*sets, *_mixtures(setup)]))
