"""The daemon's delay and dropouts, on the virtual devices of rig.py."""

from contextlib import closing

import numpy as np

from .measure import RATE, Audio, Setup, intelligibility, print_table
from .rig import Daemon, aligned, delays_ms, dropouts, running_rig, with_room_noise

SECONDS = 60


def _row(name: str, speech: Audio, options: list[str]) -> list[object]:
    with running_rig() as rig, closing(Daemon(rig, *options)) as daemon:
        daemon.wait_for_audio()
        said, heard = rig.round_trip(speech)
    delays = delays_ms(said, heard)
    return [
        name,
        f"{min(delays):.0f} to {max(delays):.0f}",
        dropouts(said, heard),
        f"{intelligibility(*aligned(said, heard)):.3f}",
    ]


def live(setup: Setup) -> None:
    speech = with_room_noise(np.resize(np.concatenate(setup.clips), SECONDS * RATE))
    devices = {
        "16 kHz mono": [],
        "48 kHz stereo": ["--set", "audio.rate=48000", "--set", "audio.channels=2"],
    }
    rows = (_row(name, speech, setup.options + settings) for name, settings in devices.items())
    print_table(["Devices", "Microphone to speaker, ms", f"Dropouts in {SECONDS} s", "STOI"], rows)
