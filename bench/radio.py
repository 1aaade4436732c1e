"""Voice at 1200 baud: through two Dire Wolf modems, and beside Codec 2 when packets are lost."""

import numpy as np
import soundfile

from tests.harness.audio import RATE, Audio, intelligibility, read_audio, shifted
from tests.harness.radio import contact, framed, unframed, without_lag
from tests.harness.rig import realigned, with_room_noise

from .codecs import codec2
from .measure import Setup, convert, print_table, run

SECONDS, PACKET_SECONDS, PATTERNS = 120, 1.04, 5
CODING = "--codebooks", 6, "--no-denoise"
CALLSIGN = "--set", "radio.callsign=N0CALL"


def _packets(setup: Setup, speech: Audio) -> list[bytes]:
    source, stream = setup.work / "said.wav", setup.work / "said.kiss"
    soundfile.write(source, speech, RATE, "FLOAT")
    run(convert(source, stream, *CODING, *CALLSIGN, *setup.options))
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
    packets = _packets(setup, speech)
    print_table(
        ["Packets heard, lost", "Mouth to ear, s: first, last, most", "STOI", "From a file"],
        [_contact_row(setup, speech, _ours(setup, packets, set(), len(speech)))],
    )
    theirs = codec2(setup.work, "700C").code(speech).heard
    rows = (_loss_row(setup, percent, speech, packets, theirs) for percent in (0, 5, 20))
    print_table(["Packets lost", "speechd, 6 codebooks", "Codec 2 700C"], rows)
