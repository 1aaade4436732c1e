"""The assistant and the servers under ThreadSanitizer, with real models.

That build is too slow for real time, so these tests check what is said but not when.
"""

import json
from concurrent.futures import ThreadPoolExecutor

from ..harness.assistant import LONG_TEXT, running_assistant, spoken
from ..harness.rig import end_process, wait_for
from ..harness.server import mixed_requests
from ..support import PATIENT, ROOT, installed, saved, serving

QUESTION = "What is the largest planet?"
PATIENCE = 300


def assert_no_races(daemon):
    assert "ThreadSanitizer" not in daemon.log(), daemon.log()


def wyoming_exchange(server, last, *events):
    """Sends (type, data, payload) events, and returns the data of the reply of type `last`."""
    with server.wyoming() as client, client.makefile("rb") as replies:
        client.settimeout(PATIENCE)
        for kind, data, payload in events:
            header = {"type": kind, "data": data, "payload_length": len(payload)}
            client.sendall(json.dumps(header).encode() + b"\n" + payload)
        while True:
            header = json.loads(replies.readline())
            data = replies.read(header.get("data_length", 0))
            replies.read(header.get("payload_length", 0))
            assert header["type"] != "error", data
            if header["type"] == last:
                return json.loads(data or "{}")


def test_both_servers_share_the_recogniser_and_the_voice():
    wav, form = saved(spoken(QUESTION)), {"rate": 16000, "width": 2, "channels": 1}
    hear = ("audio-start", form, b""), ("audio-chunk", form, wav[44:]), ("audio-stop", {}, b"")
    speak = "synthesize", {"text": "One sentence. And another."}, b""
    options = "--model", installed("whisper-tiny"), "--language", "en"
    with serving(*options, build="threads") as server, ThreadPoolExecutor(8) as pool:
        requests = mixed_requests(server, wav)
        heard = pool.submit(wyoming_exchange, server, "transcript", *hear)
        said = [pool.submit(wyoming_exchange, server, "audio-stop", speak) for _ in range(2)]
        replies = [pool.submit(server.request, *request) for request in requests]
        while not all(job.done() for job in (heard, *said, *replies)):
            assert server.describe() and server.request("/metrics")[0] == 200 and server.status()
        assert "planet" in heard.result()["text"].lower()
        assert [job.exception() for job in said] == [None, None]
        assert [reply.result()[0] for reply in replies] == [200] * len(requests)
        assert_no_races(server)


def test_the_assistant_answers_is_stopped_and_reloads(rig):
    installed("whisper-tiny"), installed("smollm2-135m")
    options = *PATIENT, "--language", "en"
    with running_assistant(rig, *options, build=ROOT / "build/threads", seconds=PATIENCE) as daemon:

        def wait_until(key, condition):
            wait_for(lambda: condition(daemon.status()["assistant"][key]), PATIENCE)

        rig.say(spoken(QUESTION)).wait()
        wait_until("state", lambda state: state == "speaking")
        assert daemon.control("stop").returncode == 0
        wait_until("state", lambda state: state == "listening")
        assert daemon.status()["assistant"]["turns"] == 1

        with rig.spawn(daemon.build / "speechctl", "-c", "/dev/null", "say", LONG_TEXT) as saying:
            wait_until("state", lambda state: state == "speaking")
            assert daemon.control("reload").returncode == 0
            end_process(saying)
        assert daemon.stop() == 0, daemon.log()
        assert_no_races(daemon)
