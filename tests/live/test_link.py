"""Calls between two daemons, through a relay on loopback."""

import time
from contextlib import ExitStack, closing

import numpy as np
import pytest

from ..harness import networks
from ..harness.audio import intelligibility, shifted
from ..harness.call import echo_decibels, free_port, running_call, write_key
from ..harness.rig import (
    Daemon,
    Rig,
    aligned,
    realigned,
    running_rig,
    settings,
    wait_for,
    with_room_noise,
)
from ..support import FRAME, PATIENT, ROOT, renamed_model, spoiled

pytestmark = pytest.mark.real_time


def clarity(call, audio, end=0):
    return intelligibility(*aligned(*call.rigs[end].round_trip(audio)))


def packets(call, end=1):
    return call.ends[end].status()["link"]["packets"]


def has_ipv6():
    try:
        return free_port("::1")
    except OSError:
        return False


@pytest.mark.parametrize(("host", "keyed"), [("127.0.0.1", False), ("::1", True)])
def test_both_ends_talk_at_once(speech, host, keyed):
    if host == "::1" and not has_ipv6():
        pytest.skip("this machine has no IPv6 loopback")
    with running_call(*PATIENT, host=host, keyed=keyed, build=ROOT / "build/sanitized") as call:
        with call.rigs[1].recording() as other, call.rigs[1].say(np.roll(speech, 50000)):
            assert clarity(call, speech) > 0.8
        assert intelligibility(*aligned(*other)) > 0.8
        assert max(map(len, call.relay.seen[0])) == (110 if keyed else 82)
        assert all(packet[0] == 0x80 and packet[1] & 0x7F == 96 for packet in call.relay.seen[0])
        assert [end.stop() for end in call.ends] == [0, 0]


def test_speech_gets_through_loss_jitter_and_duplicates(speech):
    with running_call(*PATIENT) as call:
        lose, shake = networks.random_loss(0.2), networks.jitter(0.06, 0.2)
        call.relay.networks[0] = lambda packet: shake(packet) if lose(packet) else []
        assert intelligibility(*realigned(*call.rigs[0].round_trip(np.tile(speech, 2)))) > 0.78
        counts = packets(call)
        assert 0.1 < counts["lost"] / counts["received"] < 0.5 and counts["replayed"] > 5


def test_pauses_send_little_yet_sound_alive_and_clip_no_word(short):
    noise = np.random.default_rng(0).normal(0, 0.003, 16000 * 8 + len(short))
    with running_call(*PATIENT) as call, call.rigs[0].say(np.tile(noise, 3)) as room:
        # Noise that starts in a call stands out, and is sent. This is there from the start.
        call.restart(0)
        call.wait_until_connected()
        time.sleep(3)
        before = len(call.relay.seen[0])
        said, heard = aligned(*call.rigs[0].round_trip(np.pad(short, 16000 * 4)))
        assert len(call.relay.seen[0]) - before < len(short) / FRAME + 35
        room.kill()
    start = np.correlate(said, short[:4000]).argmax() - 64000
    said, heard = (shifted(track, start, len(noise)) for track in (said, heard))
    for part in (slice(52000, 62000), slice(-30000, -2000)):
        assert 0.4 < heard[part].std() / said[part].std() < 2
    for word in (slice(64000, 64000 + 3200), slice(-64000 - 3200, -64000)):
        assert heard[word].std() > 0.6 * said[word].std()


def test_either_end_may_restart_and_recordings_are_dropped(short):
    with running_call(*PATIENT) as call:
        assert clarity(call, short) > 0.75
        recording = list(call.relay.seen[0])
        for end in (0, 1):
            call.restart(end)
            call.wait_until_connected()
            assert clarity(call, short, end) > 0.75 and clarity(call, short, 1 - end) > 0.75

            before = packets(call)
            with call.rigs[0].recording() as tracks:
                for packet in recording:
                    call.relay.deliver(1, packet)
                    call.relay.deliver(1, spoiled(packet, 30, 1))
                    time.sleep(0.02)
            after = packets(call)
            assert np.abs(tracks[1]).max() < 0.01
            assert after["replayed"] - before["replayed"] >= len(short) // FRAME
            assert after["rejected"] - before["rejected"] == len(recording)
        nonces = [packet[2:4] + packet[8:26] for seen in call.relay.seen for packet in seen]
        assert len(set(nonces)) == len(nonces)


def test_a_call_comes_back_after_an_outage_and_through_a_reload(short):
    with running_call(*PATIENT) as call:
        call.relay.networks[:] = [networks.random_loss(1)] * 2
        wait_for(lambda: not call.ends[1].status()["link"]["connected"])
        call.relay.networks[:] = [networks.random_loss(0)] * 2
        assert call.ends[0].control("reload").returncode == 0
        wait_for(lambda: all(end.status()["link"]["connected"] for end in call.ends))
        assert clarity(call, short) > 0.75
        assert len({packet[8:12] for packet in call.relay.seen[0]}) == 1


def test_mismatches_are_reported(tmp_path, short):
    with running_call(*PATIENT) as call:

        def expect(problem):
            wait_for(lambda: problem in (call.ends[1].status()["link"]["problem"] or ""))

        call.restart(0, "--codebooks", 8)
        expect("the peer sends 8, and this end 16")
        assert "codebook mismatch" in call.ends[1].log() and clarity(call, short) > 0.7
        call.relay.deliver(1, spoiled(call.relay.seen[0][-1], 12, 1))
        expect("version mismatch")
        call.restart(0, "--model", renamed_model(tmp_path / "twin"))
        expect("model mismatch")
        call.restart(0, *settings(link={"key_file": write_key(tmp_path / "key")}))
        expect("different keys")
        call.restart(0, *settings(link={"key_file": ""}))
        expect("not encrypted")
        assert all(f"{kind} mismatch" in call.ends[1].log() for kind in ("version", "model"))
        assert call.ends[1].log().count("warning") <= 7


def test_one_end_may_only_listen_and_the_other_only_call(rig):
    key, address = write_key(rig.folder / "key"), f"localhost:{free_port()}"
    with (
        running_rig() as other,
        closing(
            Daemon(rig, "--set", "mode=link", *settings(link={"listen": address, "key_file": key}))
        ) as server,
        closing(
            Daemon(other, "--set", "mode=link", *settings(link={"peer": address, "key_file": key}))
        ) as caller,
    ):
        wait_for(
            lambda: server.status()["link"]["connected"] and caller.status()["link"]["connected"]
        )
        assert server.status()["link"]["peer"].startswith("127.0.0.1:")


def test_a_second_caller_is_refused_until_the_first_is_gone(tmp_path):
    key, address = write_key(tmp_path / "key"), f"127.0.0.1:{free_port()}"
    with ExitStack() as stack:

        def start(role):
            rig = stack.enter_context(closing(Rig()))
            options = settings(link={role: address, "key_file": key})
            return stack.enter_context(closing(Daemon(rig, "--set", "mode=link", *options)))

        def link(daemon):
            return daemon.status()["link"]

        server, first = start("listen"), start("peer")
        wait_for(lambda: link(server)["connected"] and link(first)["connected"])
        peer, second = link(server)["peer"], start("peer")
        wait_for(lambda: link(server)["packets"]["rejected"] > 7)
        assert "refused a second caller" in link(server)["problem"]
        assert server.log().count("refused a second caller") == 1
        assert link(server)["peer"] == peer and link(first)["packets"]["lost"] == 0
        assert link(first)["connected"] and not link(second)["connected"]
        first.close()
        wait_for(lambda: link(second)["connected"] and link(server)["peer"] != peer)


def test_the_wait_for_repeats_follows_the_loss(speech):
    with running_call(*PATIENT) as call, call.rigs[0].say(speech):

        def waiting_ms():
            return call.ends[1].status()["link"]["buffer_ms"]

        wait_for(lambda: packets(call)["received"] > 12 and waiting_ms() < 80)
        call.relay.networks[0] = networks.random_loss(0.3)
        wait_for(lambda: waiting_ms() > 160)


def test_bundled_frames_suit_a_thin_link(speech):
    with running_call(*PATIENT, *settings(link={"packet_ms": 480, "skip_pauses": "false"})) as call:
        before = len(call.relay.seen[0])
        assert intelligibility(*realigned(*call.rigs[0].round_trip(speech))) > 0.8
        sent = call.relay.seen[0][before:]
    first, last = (int.from_bytes(packet[4:8], "big") for packet in (sent[0], sent[-1]))
    assert 8 * sum(len(packet) + 28 for packet in sent[1:]) / ((last - first) / 16000) < 4500


def test_each_end_plays_the_model_that_a_packet_names(tmp_path, short):
    with running_call(*PATIENT, "--model", renamed_model(tmp_path / "twin")) as call:
        assert clarity(call, short) > 0.75
        assert call.ends[1].status()["link"]["peer_model"] == "builtin-x"
        call.restart(0, "--model", "builtin-1")
        wait_for(lambda: call.ends[1].status()["link"]["peer_model"] == "builtin-1")
        assert clarity(call, short) > 0.75 and packets(call)["rejected"] == 0


def test_the_two_built_in_models_talk_to_each_other(short):
    with running_call(*PATIENT, "--codebooks", 3) as call:
        with call.rigs[0].say(short):
            wait_for(lambda: packets(call)["received"] > 8)
        assert call.ends[1].status()["link"]["peer_codebooks"] == 3
        assert packets(call)["rejected"] == 0
        call.restart(0, "--codebooks", 16)
        call.restart(1, "--model", "builtin-1", "--codebooks", 16)
        wait_for(lambda: call.ends[0].status()["link"]["peer_model"] == "builtin-1")
        assert clarity(call, short) > 0.75
        assert call.ends[1].status()["link"]["peer_model"] == "builtin-2"


def test_a_call_runs_on_moss_nano(short, tiny_codec):
    with running_call(*PATIENT, "--model", tiny_codec, "--codebooks", 2) as call:
        before = len(call.relay.seen[0])
        assert call.rigs[0].round_trip(np.pad(short, (0, 48000)))[1].std() > 0.01
        assert len(short) / FRAME <= len(call.relay.seen[0]) - before < len(short) / FRAME + 30
        assert call.ends[1].status()["link"]["peer_codebooks"] == 2
        assert packets(call)["lost"] == packets(call)["rejected"] == 0


@pytest.mark.parametrize("room", [{}, {"delay": 0.28, "drift_ppm": 100}], ids=["near", "far"])
def test_the_echo_is_cancelled(speech, room):
    audio = with_room_noise(np.tile(speech, 2))
    buffers = settings(audio={"margin_ms": 150, "latency_ms": 60})
    assert echo_decibels(audio, *buffers, **room) < -20


def test_a_call_has_no_data_races(short, tmp_path):
    environment = {"TSAN_OPTIONS": f"log_path={tmp_path}/race suppressions={ROOT}/tests/tsan.supp"}
    with running_call(*PATIENT, build=ROOT / "build/threads", environment=environment) as call:
        assert call.rigs[0].round_trip(short)[1].any()
        assert call.ends[0].control("reload").returncode == 0
        assert [end.stop() for end in call.ends] == [0, 0]
    assert not [path.read_text() for path in tmp_path.iterdir()]


def check(speechd, status=0, **link):
    """--check-config opens no socket, so any address will do."""
    speechd.run("--check-config", "--set", "mode=link", *settings(link=link), status=status)
    return speechd.said


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        ({}, "needs link.listen"),
        ({"listen": "0.0.0.0:5004"}, "needs link.key_file"),
        ({"listen": "[::]:5004", "peer": "127.0.0.1:5005"}, "needs link.key_file"),
        ({"peer": "192.0.2.1:5004"}, "needs link.key_file"),
        ({"peer": "127.0.0.1"}, "HOST:PORT"),
        ({"peer": "::1:5004"}, "[IPv6]:PORT"),
        ({"peer": "127.0.0.1:70000"}, "65535"),
        ({"peer": ":5004"}, "needs a host"),
        ({"listen": "127.0.0.1:5004", "peer": "[::1]:5005"}, "both be IPv4"),
        ({"peer": "127.0.0.1:5004", "key_file": "missing"}, "No such file"),
        ({"peer": "127.0.0.1:5004", "key_file": "/dev/null"}, "64 hexadecimal"),
    ],
)
def test_bad_link_settings(speechd, link, cause):
    assert cause in check(speechd, 1, **link)


def test_a_key_or_an_outright_word_allows_other_hosts(speechd):
    key = write_key(speechd.folder / "key")
    key.write_bytes(b"\xef\xbb\xbf" + key.read_bytes().upper().replace(b"\n", b" \r\n"))
    assert check(speechd, listen=":5004", peer="[2001:db8::1]:5004", key_file=key) == ""
    assert check(speechd, peer="192.0.2.1:5004", insecure="true") == ""
    key.chmod(0o644)
    assert "every user can read" in check(speechd, listen=":5004", key_file=key)
