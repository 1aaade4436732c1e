"""Rooms, relays, and an intercom's habits."""

import contextlib
import signal
import time
import urllib.error
import urllib.request

import numpy as np
import pytest
import soundfile

from ..harness.audio import RATE, intelligibility
from ..harness.browser import Page, chromium, until
from ..harness.call import free_port, running_call
from ..harness.caller import LEAVE, NAME, RING, meeting, members
from ..harness.rig import Daemon, aligned, settings, wait_for
from ..support import PATIENT, ROOT, band_level

pytestmark = pytest.mark.real_time

SANITIZED = ROOT / "build/sanitized"
NO_TONES = "--set", "link.tones=false"


def frame(level):
    return np.array([16 * 30 + level, *[341] * 15], np.int16)


def loudest(audio, window=RATE // 10):
    """In dB of full scale."""
    windows = audio[: len(audio) // window * window].reshape(-1, window)
    return 10 * np.log10((windows**2).mean(1).max() + 1e-12)


def test_each_member_hears_the_others_and_not_itself(speech):
    with meeting(*PATIENT, *NO_TONES) as room:
        ends = room.host("link"), room.guest("Kitchen"), room.guest("Shed")
        for end in ends:
            end.wait_for_audio()
        wait_for(lambda: set(members(ends[1])) == {"Host", "Shed"})
        assert members(ends[0]) == {"Host": False, "Kitchen": False, "Shed": False}
        said = speech[: 4 * RATE]
        for talker in 0, 1:
            with contextlib.ExitStack() as stack:
                tracks = [stack.enter_context(end.rig.recording()) for end in ends]
                with ends[talker].rig.say(said):
                    wait_for(lambda t=talker: members(ends[2])[("Host", "Kitchen")[t]])
            assert loudest(tracks.pop(talker)[1]) < -60
            for _, heard in tracks:
                start = max(np.flatnonzero(abs(heard) > 0.02)[0] - RATE // 2, 0)
                assert intelligibility(*aligned(said, heard[start:])) > 0.85


def test_a_relay_seats_sixteen_and_passes_on_the_loudest_three():
    with meeting(build=SANITIZED) as room:
        relay, callers = room.host("relay"), [room.caller(f"N{i}") for i in range(17)]
        assert all(caller.join() for caller in callers[:16])
        late = callers.pop()
        assert not late.join() and late.refusal == 2
        assert list(members(relay)) == [f"N{i}" for i in range(16)]
        for turn in range(12):
            for number, caller in enumerate(callers):
                caller.say(frame(number), quiet=number < 8)
            time.sleep(0.08)
            if turn == 5:
                [caller.talkers() for caller in callers]
        callers[0].poll()
        assert {size for topic, _, size in callers[0].briefs if topic < 16} == {68}
        assert callers[0].talkers() == {13, 14, 15} and callers[14].talkers() == {12, 13, 15}
        assert sum(members(relay).values()) == 8
        callers[3].brief(LEAVE)
        wait_for(lambda: "N3" not in members(relay))
        late.refusal = 0
        assert late.join() and relay.stop() == 0


def test_recordings_and_reflections_get_nobody_into_a_room():
    with meeting(build=SANITIZED) as room:
        relay, (talker, listener, thief) = room.host("relay"), map(room.caller, "ABC")
        assert talker.join() and listener.join()
        talker.say(frame(9))
        talker.brief(RING, b"\0")
        wait_for(listener.talkers)
        talker.brief(LEAVE)
        wait_for(lambda: "A" not in members(relay))
        for sender in thief, talker, listener:
            for packet in talker.sent:
                sender.socket.send(packet)
                time.sleep(0.06)
        with contextlib.suppress(BlockingIOError):
            while True:
                thief.socket.send(thief.socket.recv(1024))
        assert list(members(relay)) == ["B"]
        listener.brief(NAME, b"-rf \x1b[2J\xff" + 20 * "é".encode())
        wait_for(lambda: "B" not in members(relay))
        (name,) = members(relay)
        assert name.startswith("?rf") and name.isprintable() and len(name.encode()) <= 24


def test_a_refused_caller_is_told_why(tmp_path):
    with meeting() as room:
        room.start(room.rig(False), "link", {"listen": f"127.0.0.1:{room.port}"})
        first = room.guest("First", rig=room.rig(False))
        wait_for(lambda: first.status()["link"]["connected"])
        (key := tmp_path / "key").touch(0o600)
        key.write_text(64 * "a")
        for cause, more in (
            ("someone else", ()),
            ("different keys", settings(link={"key_file": key})),
        ):
            other = room.guest("Other", *more, rig=room.rig(False))
            wait_for(lambda o=other, c=cause: c in (o.status()["link"]["problem"] or ""))
            assert "refused by" in other.log() and not other.status()["link"]["connected"]
            other.close()
        assert first.status()["link"]["packets"]["lost"] == 0


def test_hooks_hear_of_everything_and_a_ring_sounds(tmp_path):
    (script := tmp_path / "hook").write_text('#!/bin/sh\necho "$1|$2|$3" >>"$0.log"\n')
    script.chmod(0o755)
    log, name = tmp_path / "hook.log", "$(id); x"
    with meeting(*NO_TONES, build=SANITIZED) as room:
        host = room.host("link", *settings(hooks={"command": f"{script} 'a b'"}))
        host.wait_for_audio()
        assert "nobody is there" in host.control("ring").stderr
        guest = room.guest(name)
        guest.wait_for_audio()
        wait_for(lambda: members(guest))
        for ringer, rung in (guest, host), (host, guest):
            with rung.rig.recording() as tracks:
                assert ringer.control("ring").returncode == 0
            assert (
                band_level(tracks[1], RATE, 850, 910) > band_level(tracks[1], RATE, 1000, 3000) + 20
            )
            assert loudest(tracks[1]) > -18
        assert guest.control("say", "--far", "Dinner is ready.").returncode == 0
        wait_for(lambda: "quiet" in log.read_text())
        assert guest.stop() == 0
        wait_for(lambda: "leave" in log.read_text())
        assert host.stop() == 0
    events = "join", "ring", "talk", "quiet", "leave"
    assert log.read_text().splitlines() == [f"a b|{event}|{name}" for event in events]


def test_a_lost_peer_is_heard():
    with running_call() as call:
        with call.rigs[1].recording() as tracks:
            call.ends[1].close()
            wait_for(lambda: not call.ends[0].status()["link"]["connected"])
        assert loudest(tracks[1]) > -30


def test_a_mute_outlasts_a_crash_and_lets_only_an_announcement_through(speech):
    with running_call(*PATIENT, *NO_TONES) as call:
        call.ends[0].control("mute")
        call.ends[0].stop(signal.SIGKILL)
        call.restart(0)
        call.wait_until_connected()
        assert loudest(call.rigs[0].round_trip(speech[: 2 * RATE])[1]) < -70
        with call.rigs[0].recording() as tracks:
            assert call.ends[0].control("say", "--far", "This is the shed.").returncode == 0
        assert loudest(tracks[1]) > -25 and call.ends[0].status()["muted"]
        call.ends[0].control("unmute")
        call.restart(0)
        assert not call.ends[0].status()["muted"]
        call.restart(0, "--set", "audio.start_muted=true")
        assert call.ends[0].status()["muted"]


def test_volume_and_levelling(rig, speech):
    said = speech[: 3 * RATE]
    with contextlib.closing(Daemon(rig, *PATIENT, "--set", "audio.volume=25")) as daemon:
        daemon.wait_for_audio()
        soft = loudest(rig.round_trip(said)[1])
        assert daemon.control("volume", 100).returncode == 0 == daemon.control("reload").returncode
        assert loudest(rig.round_trip(said)[1]) - soft == pytest.approx(12, abs=1.5)
        assert "0 to 400" in daemon.control("volume", 401).stderr
    with contextlib.closing(Daemon(rig, *PATIENT, "--set", "audio.levelling=true")) as daemon:
        daemon.wait_for_audio()
        heard = rig.round_trip(speech * 0.005 / speech.std())[1]
        assert -30 < 20 * np.log10(heard[-5 * RATE : -2 * RATE].std()) < -20


@pytest.mark.parametrize("hertz", [520, 1000, 3100])
def test_alarms_and_faint_cries_arrive_at_their_level(hertz):
    time_ = np.arange(4 * RATE) / RATE
    beeps = np.sin(2 * np.pi * hertz * time_) * (time_ % 1 > 0.5)
    floor = np.random.default_rng(0).normal(0, 3e-4, 5 * RATE)
    with running_call(*PATIENT) as call:
        said, heard = call.rigs[0].round_trip(floor + np.pad(0.008 * beeps, (RATE, 0)))
    assert 20 * np.log10(np.linalg.norm(heard) / np.linalg.norm(said)) == pytest.approx(0, abs=3)


def refusal(url, **headers):
    with pytest.raises(urllib.error.HTTPError) as caught:
        urllib.request.urlopen(urllib.request.Request(f"{url}/v1/room", headers=headers))
    return caught.value.code


def test_a_phone_talks_and_listens_from_its_browser(engine, speech, tmp_path):
    soundfile.write(tmp_path / "said.wav", speech, RATE)
    url = f"http://127.0.0.1:{free_port(kind=1)}"
    with (
        meeting(*PATIENT, *NO_TONES, build=SANITIZED) as room,
        chromium(f"use-file-for-fake-audio-capture={tmp_path}/said.wav") as browser,
    ):
        host = room.host("link", *settings(http={"listen": url[7:], "key_file": room.key}))
        host.wait_for_audio()
        key = room.key.read_text().strip()
        assert refusal(url) == 401 and refusal(url, Authorization=f"Bearer {key}") == 400
        assert refusal(url, Authorization=f"Bearer {key}", Origin="http://localhost:1") == 403
        page = Page(browser, url, tmp_path)
        browser.execute_script(TAP_SPEAKER)
        until(page["key"].is_displayed)
        page["key"].send_keys(key)
        until(page["join"].is_displayed)
        page["join"].click()
        until(lambda: page["members"].text == "Host" and "Phone" in members(host))
        with host.rig.recording() as silent:
            time.sleep(1)
        with host.rig.recording() as pressed:
            browser.execute_script("arguments[0].onpointerdown()", page["talk"])
            wait_for(lambda: members(host)["Phone"])
            page.check_layouts("room")
            time.sleep(10)
            browser.execute_script("arguments[0].onpointerup()", page["talk"])
        assert loudest(silent[1]) < -70
        assert best_likeness(speech[RATE : 3 * RATE], pressed[1]) > 0.7
        browser.execute_script("played.length = 0")
        host.rig.say(speech).wait()
        played = np.array(browser.execute_script("return played"))
        assert best_likeness(speech[RATE : 3 * RATE], played) > 0.7
        page["join"].click()
        wait_for(lambda: "Phone" not in members(host))
        assert host.stop() == 0


# Keeps every third sample of what the page plays.
TAP_SPEAKER = """
window.played = [];
const connect = AudioNode.prototype.connect;
AudioWorkletNode.prototype.connect = function (speaker) {
  const tap = this.context.createScriptProcessor(16384, 1, 1);
  let count = 0;
  tap.onaudioprocess = ({inputBuffer}) =>
    played.push(...inputBuffer.getChannelData(0).filter(() => count++ % 3 === 0));
  return connect.call(this, tap).connect(speaker);
};"""


def best_likeness(words, heard):
    """The fake microphone loops its file, so the words are sought by their envelope."""
    part, whole = (
        np.sqrt(abs(x[: len(x) // 40 * 40]).reshape(-1, 40).mean(1)) for x in (words, heard)
    )
    start = 40 * np.correlate(whole - whole.mean(), part - part.mean()).argmax()
    return intelligibility(words, heard[start : start + len(words)])


def test_a_room_has_no_data_races(short, tmp_path):
    hook = settings(hooks={"command": "true"})
    with meeting(*PATIENT, *hook, build=ROOT / "build/threads") as room:
        host, guest = room.host("link"), room.guest("Guest")
        guest.wait_for_audio()
        wait_for(lambda: members(guest))
        with host.rig.say(short):
            for command in ["say", "--far", "Hello."], ["ring"], ["reload"], ["volume", 50]:
                assert [end.control(*command).returncode for end in (host, guest)] == [0, 0]
        assert [guest.stop(), host.stop()] == [0, 0]
        assert "ThreadSanitizer" not in host.log() + guest.log()
