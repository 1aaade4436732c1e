"""Options and settings."""

import numpy as np
import pytest

from ..support import ROOT, saved


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--codebook 8", "did you mean --codebooks"),
        ("--file --codebooks 2", "from 3 to 16"),
        ("--file --format npy --codebooks 3", "from 4 to 16"),
        ("--file --codebooks 8x", "from 1 to 16"),
        ("--file --codebooks 4294967304", "4294967304"),
        ("--file --codebooks", "needs a value"),
        ("--file --format wma", "wav, flac"),
        ("--file --loss 101", "0 to 100"),
        ("--file --loss nan", "0 to 100"),
        ("--file - a.spch --loss 5", "decoding"),
        ("--file --seed -1", "whole number"),
        ("--file --raw s16le:16000", "TYPE:RATE:CHANNELS"),
        ("--file --raw s12:16000:1", "s16le"),
        ("--file --cpu sse", "avx2"),
        ("--file --threads 0", "from 1"),
        ("--file a b c", "too many"),
        ("--file --info", "cannot be combined"),
        ("--info", "needs a file"),
        ("a.wav", "--file"),
        ("--loss 5", "needs --file"),
        ("--set codebooks=8", "did you mean codec.codebooks"),
        ("--set mode", "KEY=VALUE"),
    ],
)
def test_wrong_calls(speechd, arguments, cause):
    assert speechd.run(*arguments.split(), status=2) == b""
    assert cause in speechd.said


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--file missing.wav", "No such file"),
        ("--info .", "directory"),
        ("--file - no/a.wav", "No such file"),
        ("--file --model nothing", "model nothing"),
        ("-c missing --check-config", "No such file"),
    ],
)
def test_failures(speechd, arguments, cause):
    speechd.run(*arguments.split(), status=1)
    assert cause in speechd.said


def test_the_manual_has_every_option_and_setting(fast):
    manuals = "".join(path.read_text() for path in (ROOT / "man").iterdir())
    options = {
        word.strip(",") for word in fast.run("--help").decode().split() if word.startswith("--")
    }
    assert not [option for option in options if f"Fl {option[1:]}" not in manuals]
    keys = [line.split()[0] for line in fast.run("--check-config").decode().splitlines()]
    assert not [key for key in keys if f"Ic {key}" not in manuals]


def settings(speechd, text, *options, status=0):
    (speechd.folder / "a.conf").write_bytes(text)
    return speechd.run("-c", "a.conf", "--check-config", *options, status=status).decode()


@pytest.mark.parametrize(
    "text",
    [
        b"codec = { codebooks = 8; };\n",
        b"codec: {codebooks: 8}",
        b"codec.codebooks = 8",
        b"\xef\xbb\xbfcodec = {\r\n  codebooks = 8.0;\r\n};\r\n# the end",
        b'# old Mac\rcodec.codebooks = 0x8; /* @include "x" */ // 99999999999',
        b"codec.codebooks\xc2\xa0= 8L;",
    ],
)
def test_settings_as_people_save_them(speechd, text):
    assert "codec.codebooks = 8;" in settings(speechd, text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            b"\ncodec = {\n codeboks = 8; };",
            "a.conf:3: unknown setting codec.codeboks; did you mean codec.codebooks?",
        ),
        (b'codecs = { model = "x"; };', "did you mean codec.model?"),
        (
            b"codec.codebooks = 4294967304;",
            "a.conf:1: codec.codebooks must be a whole number from 1 to 16, not 4294967304",
        ),
        (b"\ncodec.codebooks = 2;", "a.conf:2: codec.codebooks must be from 3 to 16 for builtin-2"),
        (b"codec.codebooks = 8.5;", "not 8.5"),
        (b"codec.codebooks = 1e999;", "not inf"),
        (b'codec.codebooks = "8";', "not text"),
        (b"audio.input = 3;", "double quotes"),
        (b'mode = "lop";', "must be loop, link, relay, radio, assistant or serve"),
        (b"\n\nmode = loop;\n", "a.conf:3: syntax error"),
        (b"codec = 3;", "is a group"),
        (b"/* open\ncodec.codebooks = 8;", "a.conf:1: this comment is never closed"),
        (b'\n@include "."', "a.conf:2: cannot read .: Is a directory"),
        (b'@include "a.conf"', "include itself"),
        ("mode = 1;".encode("utf-16"), "UTF-16"),
    ],
)
def test_bad_settings_are_named_with_their_line(speechd, text, cause):
    assert settings(speechd, text, status=1) == ""
    assert cause in speechd.said


def test_includes_start_from_their_file_and_keep_their_lines(speechd):
    (speechd.folder / "sub").mkdir()
    (speechd.folder / "sub/one").write_text('\n@include "two"\nprecision = "f32";')
    (speechd.folder / "sub/two").write_text("\n\n\ncodebooks = 5;")
    text = b'codec = {\n@include "sub/one"\n};\n'
    assert "codec.codebooks = 5;" in settings(speechd, text)
    settings(speechd, text + b"nothing = 1;", status=1)
    assert "a.conf:4:" in speechd.said
    (speechd.folder / "sub/two").write_text("\n\n\ncodebooks = 50;")
    settings(speechd, text, status=1)
    assert "sub/two:4:" in speechd.said


def test_the_command_line_beats_the_file_and_the_result_loads(speechd):
    options = [
        "--set",
        "codec.codebooks = 6",
        "--set",
        'audio.input=My "USB" \\ mic',
        "--set",
        'audio.output="hw:1,0"',
    ]
    printed = settings(speechd, b"codec.codebooks = 8;", *options)
    assert "codec.codebooks = 6;" in printed and 'audio.output = "hw:1,0";' in printed
    assert settings(speechd, printed.encode()) == printed


def test_the_sample_settings_are_the_defaults(fast):
    sample = (ROOT / "etc/speechd.conf").read_text()
    uncommented = sample.replace("// ", "")
    assert uncommented.count(" = ") - uncommented.count(" = {") == fast.run("--check-config").count(
        b"\n"
    )
    assert (
        settings(fast, sample.encode())
        == settings(fast, uncommented.encode())
        == settings(fast, b"")
    )


def test_a_settings_file_does_not_change_what_stored_codes_mean(fast, short):
    (fast.folder / "a.conf").write_text('codec = { codebooks = 4; model = "elsewhere"; };')
    for form in ("spch", "npy"):
        stored = fast.pipe(saved(short), form)
        assert np.array_equal(fast.audio(stored, "-c", "a.conf")[0], fast.audio(stored)[0])
