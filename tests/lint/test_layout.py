"""Holds the includes to the order of the folders, which docs/architecture.md describes."""

import re

from ..harness import ROOT

# A part may include itself and the layers before its own. Parts of one layer are independent.
LAYERS = [
    ["dsp/"],
    ["dsp/kernels/"],
    ["dsp/signal/"],
    ["dsp/vocoder/"],
    ["models/base/"],
    ["models/weights/"],
    ["models/nn/"],
    ["models/tokenizers/"],
    ["models/vocoder/"],
    [
        "models/pulse1/",
        "models/pulse2/",
        "models/voice/",
        "models/moss/",
        "models/classifier",
        "models/whisper",
        "models/language_model",
    ],
    ["models/import/"],
    ["src/container/"],
    ["src/codec/"],
    ["src/base/"],
    ["src/settings/"],
    ["src/formats/"],
    ["src/store/"],
    ["src/speech/"],
    ["src/convert/"],
    ["src/live/"],
    ["src/servers/"],
    ["src/daemon/"],
    ["src/cli/"],
]
RANKS = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}
# The built-in voice speaks builtin-1's codes.
EXCEPTIONS = {("models/voice/", "models/pulse1/")}
# What the program may use of the library. The second gives it the built-in weights.
INTERFACE = {"src/codec/speechcodec.h", "src/codec/builtins.h"}


def part_of(path):
    return max((part for part in RANKS if path.startswith(part)), key=len, default=None)


def may_include(source, header):
    own, other = part_of(source), part_of(header)
    if not own or not other or ".." in header:
        return False
    if other == "src/codec/" and own != other and header not in INTERFACE:
        return False
    return own == other or RANKS[other] < RANKS[own] or (own, other) in EXCEPTIONS


def sources():
    paths = (path for top in ("dsp", "models", "src") for path in (ROOT / top).rglob("*.[ch]"))
    return sorted(str(path.relative_to(ROOT)) for path in paths)


def test_includes_follow_the_order_of_the_folders():
    includes = [
        (source, header)
        for source in sources()
        for header in re.findall(r'^ *# *include "(.*)"', (ROOT / source).read_text(), re.MULTILINE)
    ]
    assert len(includes) > 500
    assert [pair for pair in includes if not may_include(*pair)] == []


def test_no_wait_is_timed_by_the_wall_clock():
    waits = re.compile(r"CLOCK_REALTIME|_timed(wait|join|lock)")
    assert [source for source in sources() if waits.search((ROOT / source).read_text())] == []


def test_the_order_refuses_what_it_should():
    assert may_include("models/voice/a.c", "models/pulse1/b.h")
    assert not may_include("models/pulse1/a.c", "models/voice/b.h")
    assert not may_include("models/moss/a.c", "models/pulse1/b.h")
    assert not may_include("dsp/signal/a.c", "dsp/vocoder/b.h")
    assert not may_include("src/store/a.c", "src/codec/internal.h")
    assert not may_include("src/elsewhere/a.c", "src/base/b.h")
