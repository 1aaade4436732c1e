"""The real Speech Dispatcher on a rig, with both of speechd's modules, and a client for it."""

import contextlib
import os
import shutil
import socket
from collections.abc import Iterator
from pathlib import Path

from . import BUILD, ROOT
from .rig import Rig, wait_for

# Another synthesiser, which only writes down its text.
SPARE = """GenericExecuteSynth "echo \\'$DATA\\' >>$HOMEDIR/spare"
AddVoice "en" "MALE1" "spare"
"""


class Dispatcher:
    """Speaks SSIP."""

    def __init__(self, address: Path) -> None:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(30)
            connection.connect(str(address))
            self.stream = connection.makefile("rw", encoding="utf-8", newline="\r\n")
        self.events: list[str] = []  # each one's last line, after any mark's name
        self.set(notification="all on", language="en")

    def _read(self) -> str:
        lines = [self.stream.readline().strip()]
        while lines[-1][3] != " ":
            lines.append(self.stream.readline().strip())
        if lines[-1].startswith("7"):
            self.events.append(lines[-2][4:] if lines[-1].startswith("700") else lines[-1][4:])
        return lines[-1]

    def send(self, command: str) -> None:
        self.stream.write(command + "\n")
        self.stream.flush()
        while (reply := self._read()).startswith("7"):
            pass
        assert reply.startswith("2"), reply

    def set(self, **settings: object) -> None:
        for name, value in settings.items():
            self.send(f"SET self {name} {value}")

    def begin(self, text: str, kind: str = "SPEAK") -> None:
        self.events.clear()
        if kind == "SPEAK":
            self.send(kind)
        self.send(f"{text}\n." if kind == "SPEAK" else f"{kind} {text}")

    def wait(self, event: str) -> None:
        while event not in self.events:
            self._read()

    def say(self, text: str, kind: str = "SPEAK") -> None:
        self.begin(text, kind)
        self.wait("END")


@contextlib.contextmanager
def running_dispatcher(
    rig: Rig, module: str = "speechd", settings: str = "", build: Path = BUILD
) -> Iterator[Dispatcher]:
    """Installs the modules as docs/servers.md says."""
    folder, programs = rig.folder / ".config/speech-dispatcher", rig.folder / ".local/libexec"
    (folder / "modules").mkdir(parents=True)
    (programs / "speech-dispatcher-modules").mkdir(parents=True)
    (programs / "speech-dispatcher-modules/sd_speechd").symlink_to(build / "sd_speechd")
    (rig.folder / ".local/share").mkdir()
    if module == "speechd-generic":
        shutil.copy(ROOT / "etc/speechd-generic.conf", folder / "modules")
    (folder / "modules/spare-generic.conf").write_text(SPARE)
    (folder / "speechd.conf").write_text(
        f'AudioOutputMethod "pulse"\nDefaultVolume 100\nDefaultModule spare-generic\n{settings}'
    )
    address = rig.folder / "dispatcher.sock"
    rig.environment |= {
        "PATH": f"{build}:{os.environ['PATH']}",
        "XDG_CONFIG_HOME": str(folder.parent),
        "XDG_DATA_HOME": str(rig.folder / ".local/share"),
    }
    server = rig.spawn("speech-dispatcher", "--run-single", "--socket-path", address)
    try:
        wait_for(address.exists)
        client = Dispatcher(address)
        with client.stream:
            client.set(output_module=module)
            yield client
    finally:
        server.terminate()
        server.wait(10)
