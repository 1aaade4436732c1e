"""Settings that are appended, paths from the home folder, the log's level, and root's store."""

import os
import re
import textwrap

import pytest

from ..support import ROOT, saved

SAMPLE = (ROOT / "etc/speechd.conf").read_text()
GROUPS = "|".join(["mode", *re.findall(r"^(\w+) = \{", SAMPLE, re.MULTILINE)])


def checked(program, text, *options, **more):
    (program.folder / "a.conf").write_text(text)
    return program.run("-c", "a.conf", "--check-config", *options, **more).decode()


def snippets():
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        for block in page.read_text().split("```")[1::2]:
            text = textwrap.dedent(block.partition("\n")[2])
            if re.match(rf"({GROUPS})(\.\w+)? = .*[;{{]", text):
                yield page.name, text


def test_every_snippet_in_the_docs_works_when_appended(fast):
    found = list(snippets())
    assert "link.md" in dict(found)
    # Without a mode or a server, no host, key or program that they name is tried.
    idle = ["--set", "mode=loop", "--set", "http.listen=", "--set", "wyoming.listen="]
    for page, text in found:
        assert checked(fast, SAMPLE + text, *idle) == checked(fast, text, *idle), page
    all_of_them = checked(fast, SAMPLE + "".join(text for _, text in found), *idle)
    assert 'link.listen = ":5004";' in all_of_them


def test_groups_merge_and_the_last_value_counts(speechd):
    text = (
        "link = { redundancy = 1; insecure = TRUE; }; link = { redundancy = 3; redundancy = 4; };"
    )
    printed = checked(speechd, text)
    assert "link.redundancy = 4;" in printed and "link.insecure = true;" in printed
    checked(speechd, "codec.codebooks = 8;" * 20000, status=1)
    assert "more than 10000 settings" in speechd.said


def test_a_tilde_is_the_home_folder(speechd, monkeypatch, short):
    home = speechd.folder / "my home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    (home / "more.conf").write_text('link.key_file = "~/key"; assistant.prompt = "~/as it is";')
    (home / "model").symlink_to(ROOT / "models/builtin")
    text = '@include "~/more.conf"\nstore.folder = "~root/s"; voice.name = "~no one/~";'
    printed = checked(speechd, text, "--model=~/model")
    for line in (
        f'link.key_file = "{home}/key";',
        f'codec.model = "{home}/model";',
        f'store.folder = "{os.path.expanduser("~root")}/s";',
        'assistant.prompt = "~/as it is";',
        'voice.name = "~no one/~";',
    ):
        assert line in printed
    assert f"{home}/key" in speechd.run("--config=~/more.conf", "--check-config").decode()
    (home / "said.wav").write_bytes(saved(short))
    (home / "cat").symlink_to("/bin/cat")
    for command in "~/cat ~/said.wav", '["~/cat", "~/said.wav"]':
        assert len(speechd.run("--say", "Hi", "--set", f"voice.command={command}")) > len(short)


def test_quiet_drops_notes_but_not_warnings_or_errors(speechd):
    speechd.run("--fetch", "builtin")
    assert "nothing to fetch" in speechd.said
    for quiet in ["--quiet"], ["-q"], ["--set", "log.level=error"]:
        speechd.run("--fetch", "builtin", *quiet)
        assert speechd.said == ""
        speechd.run("--file", "missing.wav", *quiet, status=1)
        assert "No such file" in speechd.said
    (speechd.folder / "key").write_text("00" * 32)
    (speechd.folder / "key").chmod(0o644)
    link = 'mode = "link"; link = { listen = "127.0.0.1:5004"; key_file = "key"; };'
    checked(speechd, link, "--quiet")
    assert "every user can read" in speechd.said
    checked(speechd, link + 'log.level = "error";')
    assert speechd.said == ""


@pytest.mark.parametrize("group", ["http", "voice"])
def test_any_key_that_others_can_read_is_warned_of(speechd, group):
    (speechd.folder / "key").write_text("some-key")
    text = f'http.listen = "127.0.0.1:8000"; voice.url = "localhost"; {group}.key_file = "key";'
    for mode, warned in (0o644, True), (0o640, False):
        (speechd.folder / "key").chmod(mode)
        checked(speechd, text)
        assert ("every user can read" in speechd.said) == warned


@pytest.mark.parametrize(
    ("key", "form"),
    [
        ("voice.url", "https://{}@host/v1"),
        ("assistant.url", "{}@host:80"),
        ("assistant.url", "http://host/v1?b={0}&api_key={0}"),
        ("voice.command", "tts --api-key {} -v anna"),
        ("voice.command", "env TTS_TOKEN={} tts"),
        ("voice.command", "curl -H 'Authorization: Bearer {0}' -u {0} http://host/"),
    ],
)
def test_secrets_are_printed_only_for_debugging(speechd, key, form):
    secret = form.format("w0rd" if "?" in form else "me:p@ss/w0rd")
    assert f'{key} = "{form.format("*")}";' in checked(speechd, f'{key} = "{secret}";')
    assert secret in checked(speechd, f'{key} = "{secret}"; log.level = "debug";')


def test_the_system_service_is_told_to_fetch_as_root(speechd, monkeypatch):
    monkeypatch.setenv("RUNTIME_DIRECTORY", "/run/speechd")
    speechd.run("--check-config", "--model", "moss-nano", status=1)
    assert "run: sudo speechd --fetch moss-nano" in speechd.said


def test_the_system_unit_waits_for_the_sound_module():
    unit = (ROOT / "etc/system/speechd.service.in").read_text()
    for key in "Wants", "After":
        assert re.search(rf"^{key}=.*modprobe@snd\.service", unit, re.MULTILINE)
