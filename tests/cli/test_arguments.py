"""How both programs tell options, their values and plain words apart."""

import json
import re
import shlex
import socket
import subprocess

import pytest

from ..support import ROOT


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("--check-config -c a.conf", "codec.codebooks = 5;"),
        ("--config a.conf --check-config --", "codec.codebooks = 5;"),
        ("--codebooks=6 --check-config --config=a.conf", "codec.codebooks = 6;"),
        ("--set=codec.codebooks=7 --check-config", "codec.codebooks = 7;"),
        ("--voice --file --check-config", 'voice.name = "--file";'),
        ("--voice -- --check-config", 'voice.name = "--";'),
        ("--voice= --check-config", 'voice.name = "";'),
        ("--file -h --nonsense", "Usage"),
    ],
)
def test_spellings_of_options(speechd, monkeypatch, arguments, shown):
    monkeypatch.setenv("POSIXLY_CORRECT", "1")
    (speechd.folder / "a.conf").write_text("codec.codebooks = 5;")
    assert shown in speechd.run(*shlex.split(arguments)).decode()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--info a.wav", "a.wav: "),
        ("a.wav --file b.wav --seed 1", "a.wav: "),
        ("--file -- --seed b.wav", "--seed: "),
        ("--file -- -- b.wav", "--: "),
        ("--say '-5 degrees' no/a.wav", "no/a.wav"),
        ("--say '- an item' no/a.wav --rate 90", "no/a.wav"),
    ],
)
def test_words_find_their_places(speechd, arguments, cause):
    speechd.run(*shlex.split(arguments), status=1)
    assert cause in speechd.said


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--vers", "unknown option --vers; did you mean --version?"),
        ("--c a.conf", "unknown option --c"),
        ("-config a.conf", "unknown option -config"),
        ("-x", "unknown option -x"),
        ("--=", "unknown option --"),
        ("--file --ask=yes", "--ask takes no value"),
        ("--info=a.wav", "--info takes no value after ="),
        ("--check-config -c=a.conf", "-c takes no value after ="),
        ("--check-config -c", "-c needs a value"),
    ],
)
def test_only_whole_names_are_options(speechd, arguments, cause):
    speechd.run(*arguments.split(), status=2)
    assert cause in speechd.said and speechd.said.count("\n") == 2


@pytest.mark.parametrize(
    ("arguments", "sent"),
    [
        ("--json STATUS -c /dev/null", {"command": "status"}),
        ("-- status --json", {"command": "status"}),
        ("say -h", {"command": "say", "text": "-h"}),
        ("say -c /dev/null -Cool", {"command": "say", "text": "-Cool"}),
        ("say -- --Wav --rate=50", {"command": "say", "text": "--Wav", "rate": 50}),
        ("--voice=Ann say stop", {"command": "say", "text": "stop", "voice": "Ann"}),
    ],
)
def test_spellings_for_speechctl(speechd, monkeypatch, arguments, sent):
    monkeypatch.chdir(speechd.folder)
    command = [speechd.build / "speechctl", "-c", "/dev/null", "--set", "control.socket=mock"]
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.bind("mock")
        daemon.listen()
        daemon.settimeout(20)
        with subprocess.Popen([*command, *arguments.split()]) as client, daemon.accept()[0] as line:
            request = json.loads(line.makefile().readline())
            line.sendall(b"{}\n")
    assert client.returncode == 0 and request == sent


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--JSON", "did you mean --json?"),
        ("-C", "unknown option -C"),
        ("-c=/dev/null", "-c takes no value after ="),
    ],
)
def test_speechctl_refuses_other_spellings(speechd, argument, cause):
    command = [speechd.build / "speechctl", argument, "keygen"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and cause in done.stderr


def test_the_help_has_every_option_of_the_manual(fast):
    items = re.findall(r"^\.It Fl .*", (ROOT / "man/speechd.1").read_text(), re.MULTILINE)
    documented = {f"-{name}" for item in items for name in re.findall(r"Fl (\S+)", item)}
    shown = {word.strip(",") for word in fast.run("--help").decode().split()}
    assert len(documented) > 40 and documented - shown == set()
