"""assistant.url, against servers on loopback."""

import itertools
import json
import time

import pytest

from ..harness.assistant import wait_for_state
from ..harness.remote import running_remote
from ..harness.rig import Daemon, wait_for
from ..support import PATIENT, check, installed, listening_voice


def event(text, reason=None):
    choice = {"delta": {"content": text}, "finish_reason": reason}
    return b"data: %s\r\n\r\n" % json.dumps({"choices": [choice]}, ensure_ascii=False).encode()


def echo(request):
    reply = (
        b": hello\n\n" + event(None) + event("Süß: ") + event(request["messages"][-1]["content"])
    )
    reply += b"data: [DONE]\n\n"
    return 200, (reply[at : at + 7] for at in range(0, len(reply), 7))


def slowly(*chunks):
    for chunk in itertools.chain(chunks[:-1], itertools.repeat(chunks[-1], 100)):
        yield chunk
        time.sleep(0.2)


def chat(program, url, *options, given=b"Hi\n", status=0):
    options = "--set", f"assistant.url={url}", *options
    return program.run("--chat", *options, given=given, status=status).decode()


def test_a_dialogue_is_kept_and_sent_with_its_key(speechd, monkeypatch):
    (speechd.folder / "key").write_text("sk-1\n")
    options = ["--set", "assistant.key_file=key", "--set", "assistant.prompt=Be brief."]
    with running_remote(echo) as remote, running_remote(echo) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        said = chat(speechd, remote.url, *options, "--model", "a:1b", given=b'"One"\n$(two)\n')
    assert said == 'Süß: "One"\nSüß: $(two)\n' and not proxy.requests
    last = remote.requests[-1]
    assert (last["key"], last["model"], last["stream"]) == ("Bearer sk-1", "a:1b", True)
    assert [tuple(message.values()) for message in last["messages"]] == [
        ("system", "Be brief."),
        ("user", '"One"'),
        ("assistant", 'Süß: "One"'),
        ("user", "$(two)"),
    ]


def test_the_address_may_be_a_host_a_base_or_the_route(fast):
    with running_remote(echo) as remote:
        for ending in "", "/v1/", "/v1/chat/completions":
            chat(fast, remote.url + ending)
        chat(fast, remote.url.removeprefix("http://"))
    assert [request["path"] for request in remote.requests] == ["/v1/chat/completions"] * 4
    chat(fast, "file:///absent", status=1)
    assert "assistant.url must be an address" in fast.said
    chat(fast, remote.url, status=1)
    assert "no reply" in fast.said


def test_a_long_dialogue_forgets_whole_exchanges(speechd):
    with running_remote(lambda _: (200, [event("Yes.", "stop")])) as remote:
        chat(speechd, remote.url, given=(b"a" * 3000 + b"\n") * 5)
    roles = [message["role"] for message in remote.requests[-1]["messages"]]
    assert roles == ["user", "assistant", "user"]


def test_a_whole_reply_is_read_and_an_endless_one_is_cut(speechd):
    whole = json.dumps({"choices": [{"message": {"content": "Yes."}}]}, indent=1).encode()
    with running_remote(lambda _: (200, [whole])) as remote:
        assert chat(speechd, remote.url) == "Yes.\n"
    with running_remote(lambda _: (200, itertools.repeat(event("é" * 99)))) as remote:
        assert chat(speechd, remote.url) == "é" * 8192 + "\n" and "cut off" in speechd.said
        assert remote.hung_up.wait(5)


@pytest.mark.parametrize(
    ("status", "chunks", "cause"),
    [
        (404, [b'{"error": {"message": "no model\\u001b\\nhere"}}'], "HTTP 404: no model  here"),
        (502, [b"Bad gateway"], "HTTP 502: Bad gateway"),
        (200, [event("Half"), None], "cut short"),
        (200, [event("Half")], "cut short"),
        (200, [event("Half"), b'data: {"error": "out of memory"}\n'], "out of memory"),
        (200, [event("Half", "error")], "cut short, for the reason error"),
        (200, [b"<html>"], "no chat completion"),
        (200, None, "1 s"),
    ],
    ids=["refusal", "text", "broken", "unfinished", "event", "aborted", "page", "slow"],
)
def test_a_failing_server_is_named_with_the_cause(speechd, status, chunks, cause):
    with running_remote(lambda _: (status, chunks or slowly(b": ping\n"))) as remote:
        patience = [] if chunks else ["--set", "assistant.timeout_s=1"]
        chat(speechd, remote.url, *patience, status=1)
    assert "the server of assistant.url" in speechd.said and cause in speechd.said


@pytest.mark.parametrize(
    ("pieces", "shown"),
    [
        ([*"<think>\nSo, 1 < 2 </th.</think>\n\nIt is <b> noon <"], "It is <b> noon <"),
        (["Well. <thinking>" + "Hm. " * 9000, "</thinking>Noon."], "Well. Noon."),
        (["They want the time.</think> Noon."], "Noon."),
        (
            [
                [{"type": "thinking", "text": "Hm."}, {"type": "text", "text": "It "}, "is "],
                "noon.",
            ],
            "It is noon.",
        ),
    ],
    ids=["split", "long", "unopened", "parts"],
)
def test_thoughts_are_neither_shown_nor_kept(speechd, pieces, shown):
    with running_remote(lambda _: (200, [*map(event, pieces), event("", "stop")])) as remote:
        assert chat(speechd, remote.url, given=b"Hi\nHi\n") == 2 * f"{shown}\n"
    assert remote.requests[1]["messages"][1]["content"] == shown and speechd.said == ""


@pytest.mark.parametrize(
    ("chunks", "shown", "warning"),
    [
        ([b'{"choices": [{"message": {"content": null, "refusal": "No."}}]}'], "No.", "refused"),
        ([event([{"type": "refusal", "refusal": "No."}], "stop")], "No.", "refused"),
        ([event("It is", "content_filter")], "It is", "content filter"),
        ([event("It is", "length")], "It is", "cut off"),
        ([event("<think>Hm", "length")], "", "inside the model's thoughts"),
        ([event("Hm. "), event("</think>Yes.", "stop")], "Hm. Yes.", "no opening tag"),
    ],
    ids=["refusal", "part", "filter", "length", "thinking", "aloud"],
)
def test_a_reply_that_is_not_whole_is_reported(speechd, chunks, shown, warning):
    with running_remote(lambda _: (200, chunks)) as remote:
        assert chat(speechd, remote.url) == shown + "\n" and warning in speechd.said


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again_when_it_says(fast, status):
    times = []

    def answer(_):
        times.append(time.monotonic())
        return (200, [event("Yes.", "stop")]) if len(times) == 2 else (status, [b"busy"])

    with running_remote(answer) as remote:
        remote.headers["Retry-After"] = "2"
        assert chat(fast, remote.url) == "Yes.\n" and times[1] - times[0] >= 2
        remote.headers["Retry-After"] = "Fri, 31 Dec 2094 23:59:59 GMT"
        chat(fast, remote.url, status=1)
    assert len(times) == 3 and "would pass timeout_s): busy" in fast.said


def test_the_certificate_variables_are_followed(fast, monkeypatch):
    pem = fast.folder / "both.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    name = "subjectAltName=IP:127.0.0.1"
    check("openssl", *request.split(), "-addext", name, "-keyout", pem, "-out", pem)
    variables = "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"
    for variable in variables:
        monkeypatch.delenv(variable, raising=False)
    with running_remote(echo, pem) as remote:
        chat(fast, remote.url, status=1)
        assert "certificate" in fast.said
        for variable in variables:
            monkeypatch.setenv(variable, str(pem))
            assert chat(fast, remote.url) == "Süß: Hi\n"


@pytest.mark.parametrize("status", [200, 401])
def test_an_error_repeats_neither_the_question_nor_the_key(speechd, status):
    (speechd.folder / "key").write_text("sk-Zq81xw")
    refusal = b'{"error": {"message": "Refused: sk-Zq81xw, hunter2, for My PIN is 42"}}'
    with running_remote(lambda _: (status, [refusal])) as remote:
        url, key = remote.url + "?auth=hunter2", ("--set", "assistant.key_file=key")
        chat(speechd, url, *key, given=b"my pin is 42\n", status=1)
    assert speechd.said.endswith("Refused: *-*, *, for * * * *\n")


def test_the_assistant_outlives_a_failure_and_hangs_up_when_stopped(rig, speech):
    answers = iter([(500, [b"broken"]), (200, slowly(event("It is Jupiter. And "), b": ping\n"))])
    options = "--model", installed("whisper-tiny"), *listening_voice(rig.folder), *PATIENT
    with running_remote(lambda _: next(answers)) as remote:
        daemon = Daemon(
            rig, "--set", "mode=assistant", "--set", f"assistant.url={remote.url}", *options
        )
        try:
            daemon.wait_for_audio()
            rig.say(speech[:48000]).wait()
            wait_for(lambda: "HTTP 500: broken" in daemon.log(), 60)
            rig.say(speech[:48000]).wait()
            wait_for_state(daemon, "speaking")
            daemon.control("stop")
            assert remote.hung_up.wait(10) and daemon.stop() == 0
        finally:
            daemon.close()
    assert (rig.folder / "heard").read_text() == "It is Jupiter.\n"
    assert [message["role"] for message in remote.requests[1]["messages"]] == ["system", "user"]
