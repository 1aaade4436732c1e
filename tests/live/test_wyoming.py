import json
import re
import time

import pytest
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import Event, read_event, write_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping
from wyoming.tts import (
    Synthesize,
    SynthesizeChunk,
    SynthesizeStart,
    SynthesizeStop,
    SynthesizeVoice,
)

from ..harness.rig import wait_for
from ..support import ffmpeg, installed, listening_voice, serving


class Client:
    def __init__(self, server):
        with server.wyoming() as connection:
            self.stream = connection.makefile("rwb")

    def send(self, *messages):
        for message in messages:
            write_event(message if isinstance(message, Event) else message.event(), self.stream)
        return self

    def until(self, kind):
        events = [read_event(self.stream)]
        while events[-1].type != kind:
            events.append(read_event(self.stream))
        return events


def audio_in(events):
    return b"".join(event.payload for event in events if event.type == "audio-chunk")


def test_the_description_parses(whisper_server):
    client = Client(whisper_server).send(Event("unheard-of", {}, b"abc"), Describe(), Ping("é"))
    info, pong = client.until("pong")
    info = Info.from_event(info)
    assert info.tts[0].supports_synthesize_streaming and info.tts[0].voices[0].languages
    assert info.asr[0].supports_transcript_streaming and "de" in info.asr[0].models[0].languages
    assert pong.data["text"] == "é"


def test_streamed_text_is_spoken_early_and_once(server):
    text = "Version 0.12.1 is here. It works."
    whole = Client(server).send(Synthesize(text)).until("audio-stop")
    assert AudioStart.from_event(whole[0]).width == 2 and len(audio_in(whole)) > 50000
    client = Client(server).send(SynthesizeStart(), *map(SynthesizeChunk, text[:-4]))
    early = client.until("audio-chunk")
    client.send(SynthesizeChunk(text[-4:]), Synthesize(text), SynthesizeStop())
    assert audio_in(early + client.until("synthesize-stopped")) == audio_in(whole)


def test_home_assistants_chunks_become_the_right_sentences(tmp_path):
    def say(*chunks):
        return client.send(*map(SynthesizeChunk, chunks))

    with serving(*listening_voice(tmp_path)) as server:
        client = Client(server).send(SynthesizeStart())
        say("Let me check for", " you.").until("audio-chunk")
        say("It is for Dr.")
        time.sleep(0.8)
        say(" Lee.", "It costs 3.")
        say("5", " at example.", "com!", "Bye").send(SynthesizeStop()).until("synthesize-stopped")
        client.send(SynthesizeStart(), Synthesize("No chunks."), SynthesizeStop())
        client.until("synthesize-stopped")
    assert (tmp_path / "heard").read_text().splitlines() == [
        "Let me check for you.",
        "It is for Dr. Lee.",
        "It costs 3.5 at example.com!",
        "Bye",
        "No chunks.",
    ]


def test_only_the_streams_limit_applies_to_a_chunk(server):
    text = "§" * 32000 + " Hi."  # thrice as long in JSON
    client = Client(server).send(SynthesizeStart())
    for kind in "synthesize-chunk", "synthesize":
        client.stream.write(line(kind, data={"text": text}))
    assert audio_in(client.send(SynthesizeStop()).until("synthesize-stopped"))
    client.send(SynthesizeStart(), SynthesizeChunk("§" * 32769))
    assert "limit of 65536 bytes" in client.until("error")[-1].data["text"]


def test_empty_text_gets_a_start_and_a_stop(server):
    events = Client(server).send(Synthesize("")).until("audio-stop")
    assert [event.type for event in events] == ["audio-start", "audio-stop"]


def test_one_connection_transcribes_audio_of_any_form(whisper_server, speech):
    client = Client(whisper_server)
    for form, options in [((16000, 2, 1), "-f s16le"), ((44100, 3, 2), "-f s24le -ar 44100 -ac 2")]:
        pcm = ffmpeg(speech, options)
        chunks = (AudioChunk(*form, pcm[at : at + 2400]) for at in range(0, len(pcm), 2400))
        client.send(Transcribe(language="en-US"), AudioStart(*form), *chunks, AudioStop())
        start, *pieces, transcript, _ = client.until("transcript-stop")
        text = Transcript.from_event(transcript).text
        assert start.type == "transcript-start" and "consider" in text
        assert pieces[-1].data["text"] == text
    client.send(AudioStart(16000, 2, 1), AudioStop())
    assert client.until("transcript")[-1].data["text"] == ""


def test_chunks_hold_the_text_so_far_and_names_guide_it(fast):
    def say(text):
        return fast.run("--say", text, "--format", "raw", "--output-rate", 16000) + bytes(64000)

    pcm = say("Good morning to you.") + say("Turn on the Zigbee lamp in Shivawn's room.")
    names = ["Zigbee", "Kyiv Lamp", "Siobhan"]
    with serving("--model", installed("whisper-base"), build="strict") as server:
        client = Client(server).send(Transcribe(language="en", transcript_names=names))
        events = client.send(AudioChunk(16000, 2, 1, pcm), AudioStop()).until("transcript")
    first, *_, last, whole = (event.data["text"] for event in events[1:])
    assert last == whole != first and whole.startswith(first) and "Siobhan" in whole


def test_a_language_picks_a_voice_that_speaks_it(fast):
    def wyoming(**voice):
        request = Synthesize("Guten Morgen.", SynthesizeVoice(**voice))
        return audio_in(Client(server).send(request).until("audio-stop"))

    def http(**fields):
        request = {"input": "Guten Morgen.", "response_format": "wav"} | fields
        status, reply = server.request("/v1/audio/speech", json.dumps(request).encode())
        return reply[44:] if status == 200 else (status, json.loads(reply)["error"]["message"])

    german = fast.run("--say", "Guten Morgen.", "--language", "de", "--format", "raw")
    with serving(build="strict") as server:
        assert wyoming(language="de_DE") == wyoming(name="default", language="de") == german
        assert http(language="de") == http(language="German", voice="alloy") == german
        assert wyoming(language="en-US") == http() == http(language="") != german
        for fields, cause in [
            ({"language": "xx"}, "no voice speaks the language xx"),
            ({"language": "de/../en"}, "must be a code"),
            ({"language": "de", "voice": "kathleen"}, "speaks only English"),
        ]:
            status, message = http(**fields)
            assert status == 400 and cause in message


def test_a_clients_words_stay_out_of_the_log():
    failing = "--set", "voice.command=sh -c 'cat >&2; exit 3'"
    for options, note in ((), "U+222E"), (failing, "status 3"):
        with serving(*options, build="strict") as server:
            for text in "It is swordfish ∮ 4711.", "Пароль такой: 4711.":
                server.request("/v1/audio/speech", json.dumps({"input": text}).encode())
            wait_for(lambda: note in server.log())  # noqa: B023
            assert not re.search("swordfish|4711|Пароль", server.log())


def line(kind, **rest):
    return json.dumps({"type": kind} | rest).encode() + b"\n"


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (b"GET / HTTP/1.1\r\n", "no JSON object"),
        (b"x" * 300000, "longer than"),
        (line("ping", payload_length=1 << 40), "payload_length"),
        (line("ping", data_length=-1), "data_length"),
        (line("synthesize", data={"text": "a" * 4097}), "4096"),
        (line("synthesize", data={"text": "Hi", "voice": {"name": "nobody"}}), "nobody"),
        (line("synthesize-chunk", data={"text": "Hi"}), "without synthesize-start"),
        (line("audio-start"), "speechd --fetch whisper-"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_event_gets_an_error_and_a_close(server, sent, cause):
    client = Client(server)
    client.stream.write(sent)
    client.stream.flush()
    assert cause in client.until("error")[-1].data["text"]
    assert read_event(client.stream) is None


def test_too_much_audio_is_refused_from_its_header(whisper_server):
    client, form = Client(whisper_server), {"rate": 8000, "width": 1, "channels": 1}
    client.stream.write(line("audio-chunk", data=form, payload_length=601 * 8000))
    client.stream.flush()
    assert "limit of 600 s" in client.until("error")[-1].data["text"]
