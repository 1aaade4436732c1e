"""Voice by radio: through two Dire Wolf modems, and with packets that are lost or damaged."""

import contextlib
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import soundfile

from tests.harness.audio import RATE, Audio, delay_of, intelligibility, read_audio, shifted
from tests.harness.radio import (
    StandInTnc,
    contact,
    framed,
    station,
    transmit,
    unframed,
    without_lag,
)
from tests.harness.rig import realigned, running_rig, settings, wait_for, with_room_noise

from . import judges
from .codecs import codec2
from .measure import Setup, convert, print_table, run

SECONDS, PACKET_SECONDS, PATTERNS = 120, 1.04, 5
CODING = "--no-denoise", "--set", "radio.parity=0"
CALLSIGN = "--set", "radio.callsign=N0CALL"


def _packets(setup: Setup, speech: Audio, *options: object) -> list[bytes]:
    source, stream = setup.work / "said.wav", setup.work / "said.kiss"
    soundfile.write(source, speech, RATE, "FLOAT")
    run(convert(source, stream, *options, *setup.options))
    return unframed(stream.read_bytes())


def _ours(setup: Setup, packets: list[bytes], lost: set[int], length: int) -> Audio:
    stream, result = setup.work / "heard.kiss", setup.work / "heard.wav"
    stream.write_bytes(framed(*(p for index, p in enumerate(packets) if index not in lost)))
    run(convert(stream, result, "--sample-format", "f32", *setup.options))
    return shifted(read_audio(result), 0, length)


def _silenced(audio: Audio, lost: set[int]) -> Audio:
    """Codec 2 has no concealment, so a lost packet leaves silence in its place."""
    packet_of_sample = np.arange(len(audio)) // round(PACKET_SECONDS * RATE)
    return np.where(np.isin(packet_of_sample, list(lost)), 0, audio)


def _loss_row(
    setup: Setup, percent: int, speech: Audio, packets: list[bytes], theirs: Audio
) -> list[str]:
    marks = []
    for seed in range(PATTERNS if percent else 1):
        order = np.random.default_rng(seed).permutation(np.arange(1, len(packets)))
        lost = set(order[: round(len(packets) * percent / 100)].tolist())
        heard = _ours(setup, packets, lost, len(speech)), _silenced(theirs, lost)
        marks.append([intelligibility(speech, audio) for audio in heard])
    return [f"{percent}%", *(f"{mark:.3f}" for mark in np.mean(marks, 0))]


def _contact_row(setup: Setup, speech: Audio, from_file: Audio) -> list[object]:
    said, heard, counts = contact(speech, *CODING, *setup.options)
    heard, delays = without_lag(said, heard)
    return [
        f"{counts['received']}, {counts['lost']}",
        f"{delays[0]:.2f}, {delays[-1]:.2f}, {max(delays):.2f}",
        f"{intelligibility(*realigned(said, heard)):.3f}",
        f"{intelligibility(speech, from_file):.3f}",
    ]


def radio(setup: Setup) -> None:
    speech = with_room_noise(np.resize(np.concatenate(setup.clips[::3]), SECONDS * RATE + 1))
    packets = _packets(setup, speech, *CODING, *CALLSIGN)
    print_table(
        ["Packets heard, lost", "Mouth to ear, s: first, last, most", "STOI", "From a file"],
        [_contact_row(setup, speech, _ours(setup, packets, set(), len(speech)))],
    )
    theirs = codec2(setup.work, "700C").code(speech).heard
    rows = (_loss_row(setup, percent, speech, packets, theirs) for percent in (0, 5, 20))
    print_table(["Packets lost", "speechd", "Codec 2 700C"], rows)


def _sent_live(setup: Setup, speech: Audio, *options: object) -> list[bytes]:
    limit = settings(radio={"limit_s": 3600}, audio={"latency_ms": 100})
    with (
        contextlib.closing(StandInTnc()) as tnc,
        running_rig() as rig,
        station(rig, tnc.port, *limit, *options, *setup.options) as talker,
    ):
        wait_for(lambda: talker.status()["radio"]["connected"])
        transmit(talker, speech)
        time.sleep(4)
        assert talker.status()["radio"]["packets"]["dropped"] == 0
        return tnc.packets


def _flipped(packets: list[bytes], chance: float) -> list[bytes]:
    rng = np.random.default_rng(0)
    errors = (np.packbits(rng.random(8 * len(packet)) < chance) for packet in packets)
    return [bytes(np.frombuffer(p, np.uint8) ^ e) for p, e in zip(packets, errors, strict=True)]


def _lost(count: int, chance: float, seed: int = 0) -> set[int]:
    return set(np.flatnonzero(np.random.default_rng(seed).random(count) < chance).tolist())


def _words(setup: Setup, packets: list[bytes], chance: float = 0) -> str:
    """The first packet always arrives, or the clips' places would be unknown."""
    speech = np.concatenate(setup.clips)
    heard = _ours(setup, packets, _lost(len(packets), chance) - {0}, len(speech) + RATE)
    heard = shifted(heard, delay_of(speech[: 20 * RATE], heard[: 21 * RATE], RATE), len(speech))
    pieces = np.split(heard, np.cumsum([len(clip) for clip in setup.clips[:-1]]))
    trials = list(map(judges.Trial, setup.clips, pieces, setup.transcripts))
    return judges.cell([judges.WORDS], trials)


def radio_words(setup: Setup) -> None:
    """All clips as one transmission of a daemon with default settings, and as plain codes."""
    speech = np.concatenate(setup.clips)
    with ThreadPoolExecutor() as pool:
        slow, lora = pool.map(lambda more: _sent_live(setup, speech, *more), (CALLSIGN, ()))
    plain = _packets(setup, speech, "--set", "radio.plain_codes=true")
    rows = [
        ["1200 baud", _words(setup, slow), _words(setup, slow, 0.2), ""],
        [
            "LoRa at SF7",
            _words(setup, lora),
            _words(setup, lora, 0.2),
            _words(setup, _flipped(lora, 1e-3)),
        ],
        [
            "The same with plain codes",
            _words(setup, plain),
            "",
            _words(setup, _flipped(plain, 1e-3)),
        ],
    ]
    print_table(["Word errors", "Clean", "20% of packets lost", "0.1% of bits wrong"], rows)


def _whole_messages(setup: Setup, *options: object, tries: int = 400) -> list[object]:
    packets = _packets(setup, np.concatenate(setup.clips)[: 30 * RATE], *options)

    def codes(lost: set[int]) -> bytes:
        stream = framed(*(packet for index, packet in enumerate(packets) if index not in lost))
        command = convert("-", "-", "--input-format", "kiss", "--format", "kiss", *options)
        return subprocess.run(list(map(str, command)), input=stream, capture_output=True).stdout

    whole = codes(set())
    assert whole
    arrived = sum(codes(_lost(len(packets), 0.2, seed)) == whole for seed in range(tries))
    return [len(packets), f"{arrived / tries:.1%}"]


def messages(setup: Setup) -> None:
    rows = [["1200 baud", *_whole_messages(setup, *CALLSIGN)], ["LoRa", *_whole_messages(setup)]]
    print_table(["A message of 30 s", "Packets", "Whole at 20% loss"], rows)
