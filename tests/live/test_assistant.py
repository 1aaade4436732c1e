"""The daemon's own voice: the assistant, speechctl say, and Speech Dispatcher."""

import contextlib
import io
import os
import re
import shutil
import subprocess
import time

import numpy as np
import pytest
import soundfile

from ..harness.assistant import AUDIBLE, LONG_TEXT, running_assistant, spoken, wait_for_state
from ..harness.rig import Daemon, end_process, wait_for
from ..support import PATIENT, ROOT, installed, listening_voice, saved, serving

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


@pytest.mark.parametrize("mode", ["loop", "serve"])
def test_spd_say_speaks_through_the_module(rig, mode):
    settings = rig.folder / ".config/speech-dispatcher"
    (settings / "modules").mkdir(parents=True)
    shutil.copy(ROOT / "etc/speechd-generic.conf", settings / "modules")
    (settings / "speechd.conf").write_text('AudioOutputMethod "pulse"\n')
    address = rig.folder / "dispatcher.sock"
    rig.environment |= {
        "PATH": f"{STRICT}:{os.environ['PATH']}",
        "SPEECHD_ADDRESS": f"unix_socket:{address}",
        "XDG_CONFIG_HOME": str(settings.parent),
    }
    text = "-It's $(touch made) \"Größe\" in Dr. Lee's 0.12.1"
    foreign = {"ru": "Да", "de-AT": "Süß", "cmn": "好"}
    options = "--set", f"mode={mode}", *listening_voice(rig.folder)
    with contextlib.closing(Daemon(rig, *PATIENT, *options, build=STRICT)) as daemon:
        daemon.wait_for_audio() if mode == "loop" else daemon.status()
        dispatcher = rig.spawn("speech-dispatcher", "--run-single", "--socket-path", address)
        try:
            wait_for(address.exists)
            with rig.recording() as tracks:
                assert rig.spawn("spd-say", "-w", "-o", "speechd-generic", "--", text).wait(30) == 0
                for language, word in foreign.items():
                    say = "spd-say", "-w", "-o", "speechd-generic", "-l", language, word
                    assert rig.spawn(*say).wait(30) == 0
        finally:
            dispatcher.terminate()
            dispatcher.wait(10)
    assert (rig.folder / "heard").read_text().splitlines() == [text, *foreign.values()]
    assert heard_seconds(tracks[1]) > 0.5
