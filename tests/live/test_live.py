"""The daemon on a real PulseAudio server."""

import signal
from contextlib import closing

import numpy as np
import pytest
import soundfile

from ..harness.audio import intelligibility
from ..harness.rig import Daemon, aligned, dropouts, with_room_noise
from ..support import PATIENT


@pytest.mark.parametrize(
    "devices", ["", "--set audio.rate=44100 --set audio.channels=2 --set audio.input=HEAD"]
)
def test_the_speaker_plays_the_microphone_through_the_codec(rig, speech, devices):
    with closing(Daemon(rig, *PATIENT, *devices.split())) as daemon:
        daemon.wait_for_audio()
        said, heard = rig.round_trip(with_room_noise(speech))
        assert 0.8 < intelligibility(*aligned(said, heard)) < 0.99
        assert dropouts(said, heard) == 0
        assert ('"headset" (44100 Hz, 2 ch)' in daemon.log()) == bool(devices)
        assert daemon.stop(signal.SIGINT if devices else signal.SIGTERM) == 0


@pytest.mark.parametrize(
    ("options", "rate"),
    [("", 48000), ("--sound reference", 16000), ("--set audio.rate=16000", 16000)],
)
def test_the_speaker_is_opened_for_the_band_that_is_made(rig, options, rate):
    with closing(Daemon(rig, *PATIENT, *options.split())) as daemon:
        daemon.wait_for_audio()
        assert f'(16000 Hz, 2 ch) to "default" ({rate} Hz, 1 ch)' in daemon.log()


def test_a_microphone_whose_channels_cancel_is_heard(rig, speech):
    sink = "sink_name=pair", "rate=16000", "channels=2", "norewinds=1"
    assert rig.spawn("pactl", "load-module", "module-null-sink", *sink).wait() == 0
    rig.environment["PULSE_SOURCE"] = "pair.monitor"
    soundfile.write(rig.folder / "pair.wav", np.outer(speech, [1, -1]), 16000)
    with closing(Daemon(rig, *PATIENT)) as daemon:
        daemon.wait_for_audio()
        with rig.recording() as tracks:
            rig.spawn("paplay", "-d", "pair", "--latency-msec=500", rig.folder / "pair.wav").wait()
    assert np.linalg.norm(tracks[1]) == pytest.approx(np.linalg.norm(speech), rel=0.3)


def test_devices_are_listed(rig, speechd):
    assert b"headset\tALSA" in speechd.run("--list-devices", env=rig.environment)
    assert speechd.said == ""


def test_having_no_devices_is_an_error_and_no_crash(rig, speechd):
    (rig.folder / "alsa.conf").write_text("")
    speechd.run("--list-devices", env=rig.environment, status=1)
    assert "no audio devices" in speechd.said
