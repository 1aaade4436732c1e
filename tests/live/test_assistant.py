"""The daemon's own voice: the assistant and speechctl say."""

import contextlib
import io
import os
import re
import subprocess
import time

import numpy as np
import pytest
import soundfile

from ..harness.assistant import AUDIBLE, LONG_TEXT, running_assistant, spoken, wait_for_state
from ..harness.rig import Daemon, end_process, wait_for
from ..support import PATIENT, ROOT, installed, saved, serving

STRICT = ROOT / "build/strict"
QUESTION = "What is the largest planet?"


@pytest.fixture
def models():
    return "--model", installed("whisper-base"), "--model", installed("smollm2-135m")


def heard_seconds(track):
    return np.ptp(np.flatnonzero(np.abs(track) > AUDIBLE)) / 16000


def test_a_question_in_a_file_is_answered(speechd, models):
    (speechd.folder / "q.wav").write_bytes(saved(spoken(QUESTION)))
    speechd.run("--ask", "--file", "q.wav", "answer.wav", *models)
    assert re.search("answered: .*Jupiter", speechd.said)
    assert soundfile.info(speechd.folder / "answer.wav").duration > 0.5


def test_silence_gets_no_answer(fast, models):
    wav = fast.run("--ask", "--file", *models, given=saved(np.zeros(32000)))
    assert len(soundfile.read(io.BytesIO(wav))[0]) == 0
    assert "no speech" in fast.said


def test_the_assistant_answers_and_stops_for_a_person_but_not_for_itself(rig, models, speech):
    rig.environment["PULSE_SOURCE"] = "open_mic"
    with running_assistant(rig, *PATIENT, *models, build=STRICT) as daemon:

        def state():
            return daemon.status()["assistant"]

        with rig.recording() as tracks:
            rig.say(spoken(QUESTION)).wait()
            wait_for_state(daemon, "speaking")
            wait_for_state(daemon, "listening")
            time.sleep(2)
        assert heard_seconds(tracks[1]) > 0.5
        assert "Jupiter" in state()["answer"]
        assert (state()["state"], state()["turns"], state()["interruptions"]) == ("listening", 1, 0)

        rig.spawn("pactl", "set-sink-volume", "spk", "40%").wait()
        assert daemon.control("reload").returncode == 0
        with rig.spawn(STRICT / "speechctl", "-c", os.devnull, "say", LONG_TEXT) as saying:
            wait_for_state(daemon, "speaking")
            time.sleep(4)
            rig.say(0.9 * speech[:48000] / np.abs(speech[:48000]).max()).wait()
            assert saying.wait(2) == 0
        assert state()["interruptions"] == 1
        assert daemon.status()["dropouts"] == 0
        assert daemon.stop() == 0


@pytest.mark.parametrize("build", ["sanitized", "threads"])
def test_say_plays_until_it_is_stopped_or_its_client_dies(rig, build):
    with contextlib.closing(Daemon(rig, *PATIENT, build=ROOT / "build" / build)) as daemon:
        daemon.wait_for_audio()
        for end in (lambda _: daemon.control("stop"), end_process):
            command = daemon.build / "speechctl", "-c", os.devnull, "say", LONG_TEXT
            with rig.recording() as tracks, rig.spawn(*command) as saying:
                wait_for(lambda: daemon.status()["audio"]["output"]["level_db"] > -40)
                end(saying)
                time.sleep(1.5)
            assert 0 < heard_seconds(tracks[1]) < len(tracks[1]) / 16000 - 1
            assert np.abs(tracks[1][-16000:]).max() < AUDIBLE
        assert daemon.stop() == 0, daemon.log()


def test_without_a_device_say_gives_audio_or_the_reason():
    with serving() as server:
        assert "--wav" in server.control("say", "Hello").stderr
        command = server.build / "speechctl", "-c", os.devnull, "say", "--wav", "-"
        wav = subprocess.check_output(command, input=b"Hello.", env=server.rig.environment)
        assert 0.3 < len(soundfile.read(io.BytesIO(wav))[0]) / 22050 < 2
